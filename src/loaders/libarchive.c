#include "loaders/libarchive.h"

struct archive *cw_libarchive_reader(struct cw_libarchive *api, struct cw_error *error)
{
	static const char *const names[] = { CW_LIBARCHIVE_FUNCTIONS(CW_LIBRARY_NAME) NULL };

	if (!cw_library_load("libarchive.so.13", names, api, error))
		return NULL;

	struct archive *reader = api->archive_read_new();
	if (!reader) {
		(void)cw_fail_memory(error);
		return NULL;
	}
	/* Anything but ARCHIVE_OK means that it would run a program to do the work. */
	if (api->archive_read_support_filter_zstd(reader) == ARCHIVE_OK &&
	    api->archive_read_support_filter_xz(reader) == ARCHIVE_OK &&
	    api->archive_read_support_filter_lz4(reader) == ARCHIVE_OK &&
	    api->archive_read_support_filter_gzip(reader) == ARCHIVE_OK &&
	    api->archive_read_support_filter_bzip2(reader) == ARCHIVE_OK)
		return reader;
	cw_error_set(error, CW_UNSUPPORTED, "this system's libarchive lacks a decoder: %s",
		     api->archive_error_string(reader));
	api->archive_read_free(reader);
	return NULL;
}
