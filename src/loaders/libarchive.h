/* libarchive, which is loaded on demand. */
#pragma once

#include "base/library.h"

#include <archive.h>
#include <archive_entry.h>

// clang-format off
#define CW_LIBARCHIVE_FUNCTIONS(X) \
	X(archive_error_string) X(archive_filter_count) X(archive_filter_name) \
	X(archive_read_new) X(archive_read_free) X(archive_read_open) X(archive_read_open_memory) \
	X(archive_read_next_header) X(archive_read_data) X(archive_read_data_block) \
	X(archive_read_support_filter_zstd) X(archive_read_support_filter_xz) \
	X(archive_read_support_filter_lz4) X(archive_read_support_filter_gzip) \
	X(archive_read_support_filter_bzip2) \
	X(archive_read_support_format_raw) X(archive_read_support_format_empty) \
	X(archive_read_support_format_tar) X(archive_read_support_format_zip_streamable) \
	X(archive_entry_pathname) X(archive_entry_filetype)
// clang-format on

struct cw_libarchive {
	CW_LIBARCHIVE_FUNCTIONS(CW_LIBRARY_POINTER)
};

/*
 * Fills `api`, and makes a reader that decodes zstd, xz, lz4, gzip and bzip2 within this process.
 * The caller adds the formats, opens it and frees it. NULL on failure.
 */
struct archive *cw_libarchive_reader(struct cw_libarchive *api, struct cw_error *error);
