/* A minidump's directory, its system, and its copies of /proc files. */
#pragma once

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
