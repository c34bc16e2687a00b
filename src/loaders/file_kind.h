/* Tells from a file's first bytes what it is. */
#pragma once

#include "base/util.h"

enum {
	CW_HEAD_SIZE = 512 /* enough to tell */
};

enum cw_file_kind {
	CW_FILE_OTHER,
	CW_FILE_ELF,
	CW_FILE_MINIDUMP,
};

enum cw_file_kind cw_file_kind(struct cw_bytes head);
/* For a file of neither kind: "a tar archive", "text". */
const char *cw_describe_file(struct cw_bytes head);
