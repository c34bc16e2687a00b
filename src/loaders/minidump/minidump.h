/* The reader of minidumps, in its parts. */
#pragma once

#include "base/cursor.h"
#include "loaders/io/extents.h"

enum cw_minidump_writer {
	CW_WRITER_UNKNOWN, /* perhaps an old Breakpad, which left a signal's code 0 */
	CW_WRITER_RECENT,  /* Crashpad or Mozilla's: a code of 0 means that a process sent it */
	CW_WRITER_LLDB,
};

struct cw_minidump {
	struct cw_dump *dump;
	struct cw_extents *memory;
	uint16_t processor;
	enum cw_minidump_writer writer;
	size_t text_budget; /* any number of records may point at one long string */
};

/* Fills the dump from a source that begins with a minidump's signature. */
bool cw_read_minidump(struct cw_dump *dump, struct cw_extents *memory, struct cw_error *error);

/* Reads one stream, and leaves the cursor failed if it was damaged. */
typedef void cw_stream_parser(struct cw_minidump *minidump, struct cw_cursor *stream);
cw_stream_parser cw_parse_threads, cw_parse_exception, cw_parse_thread_names, cw_parse_modules,
	cw_parse_memory, cw_parse_memory_64, cw_parse_memory_info;

/* For a dump that corewalk did not write, once its streams are read and its memory is sealed. */
void cw_mend_minidump(const struct cw_minidump *minidump);
