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
	CW_FILE_KDUMP, /* makedumpfile's format, flattened or not */
	CW_FILE_TEXT,
	/* These hold other files. */
	CW_FILE_FIRST_WRAPPING,
	CW_FILE_GZIP = CW_FILE_FIRST_WRAPPING,
	CW_FILE_COMPRESSED, /* zstd, xz, lz4 or bzip2 */
	CW_FILE_ARCHIVE,    /* tar or zip */
	CW_FILE_APPORT,
};

enum cw_file_kind cw_file_kind(struct cw_bytes head);
/* For a file that is not wanted: "a script", "text". */
const char *cw_describe_file(struct cw_bytes head);
