/* A minidump's binary streams: threads, the exception, modules and memory. */
#pragma once

#include "base/cursor.h"
#include "loaders/minidump/minidump.h"

/* Reads one stream, and leaves the cursor failed if it was damaged. */
typedef void cw_stream_parser(struct cw_minidump *minidump, struct cw_cursor *stream);
cw_stream_parser cw_parse_threads, cw_parse_exception, cw_parse_thread_names, cw_parse_modules,
	cw_parse_memory, cw_parse_memory_64, cw_parse_memory_info;
