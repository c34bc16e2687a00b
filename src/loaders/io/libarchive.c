#include "loaders/io/libarchive.h"

#include "base/library.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>
#include <zstd_errors.h>

// clang-format off
#define FUNCTIONS(X) \
	X(archive_error_string) X(archive_clear_error) \
	X(archive_filter_count) X(archive_filter_name) X(archive_filter_bytes) \
	X(archive_read_new) X(archive_read_free) X(archive_read_open) \
	X(archive_read_next_header) X(archive_read_data_block) \
	X(archive_read_support_filter_zstd) X(archive_read_support_filter_xz) \
	X(archive_read_support_filter_lz4) X(archive_read_support_filter_bzip2) \
	X(archive_read_support_format_raw) X(archive_read_support_format_empty) \
	X(archive_read_support_format_tar) X(archive_read_support_format_zip_streamable) \
	X(archive_entry_pathname) X(archive_entry_filetype) X(archive_entry_is_encrypted)
// clang-format on

struct unpacker {
	struct cw_decoder decoder;
	struct {
		FUNCTIONS(CW_LIBRARY_POINTER)
	} api;
	struct archive *archive;
	locale_t utf8; /* in any other, libarchive drops a name that is not ASCII */
	bool is_open, is_broken;

	struct cw_bytes fed; /* the latest block of input; empty once that has run out */
	uint64_t fed_total;

	uint64_t position;
	struct cw_bytes block; /* held back until the hole before it has been given as zeros */
	uint64_t block_start;
	bool is_last_block;
	uint8_t zeros[CW_DECODER_BLOCK / 2];
};

static la_ssize_t feed(struct archive *archive, void *context, const void **ret)
{
	struct unpacker *u = context;

	(void)archive;
	u->fed = cw_decoder_next(u->decoder.below);
	u->fed_total += u->fed.size;
	*ret = u->fed.data;
	return (la_ssize_t)u->fed.size;
}

static void note_failure(struct unpacker *u, int status)
{
	const char *text = u->api.archive_error_string(u->archive);

	u->is_broken |= status == ARCHIVE_FATAL;
	if (!text)
		text = u->fed.size ? "invalid data" : "the data ends early";
	if (strstr(text, ZSTD_getErrorString(ZSTD_error_frameParameter_windowTooLarge)))
		cw_decoder_fail(&u->decoder, CW_UNSUPPORTED, false,
				"it was compressed with a zstd window of more than 128 MiB: "
				"decompress it with 'zstd -d --long=31'");
	else
		cw_decoder_fail(&u->decoder, CW_MALFORMED, u->fed.size > 0, "%.*s",
				(int)strcspn(text, "\n"), text);
}

/* NULL at the end, and on failure. */
static struct archive_entry *next_entry(struct unpacker *u)
{
	struct archive_entry *entry = NULL;
	int status = ARCHIVE_OK;

	if (u->is_broken) {
		cw_decoder_fail(&u->decoder, CW_MALFORMED, false, "it cannot be read to its end");
		return NULL;
	}
	if (!u->is_open)
		status = u->api.archive_read_open(u->archive, u, NULL, feed, NULL);
	u->is_open = true;

	locale_t previous = uselocale(u->utf8);
	if (status == ARCHIVE_OK)
		status = u->api.archive_read_next_header(u->archive, &entry);
	uselocale(previous);

	u->position = u->block_start = 0;
	u->block = (struct cw_bytes){ 0 };
	u->is_last_block = false;
	/* A warning is about a name's encoding, or an attribute. */
	if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
		return entry;
	if (status != ARCHIVE_EOF)
		note_failure(u, status);
	return NULL;
}

static const char *next_member(struct cw_decoder *decoder)
{
	struct unpacker *u = (struct unpacker *)decoder;
	struct archive_entry *entry = next_entry(u);

	while (entry && u->api.archive_entry_filetype(entry) != AE_IFREG)
		entry = next_entry(u);
	if (!entry) {
		/* A bad header loses the members after it, and says nothing of those before. */
		decoder->damage.is_corrupt = false;
		return NULL;
	}
	if (u->api.archive_entry_is_encrypted(entry))
		cw_decoder_fail(decoder, CW_UNSUPPORTED, false, "it is encrypted: unpack it first");

	const char *name = u->api.archive_entry_pathname(entry);
	return name ? name : "?";
}

static void fetch_block(struct unpacker *u)
{
	const void *data = NULL;
	size_t size = 0;
	la_int64_t offset = (la_int64_t)u->position;

	u->api.archive_clear_error(u->archive);

	int status = u->api.archive_read_data_block(u->archive, &data, &size, &offset);
	if (status != ARCHIVE_OK && status != ARCHIVE_EOF)
		note_failure(u, status);
	u->is_last_block = status != ARCHIVE_OK;
	/* A zip member's last block comes with the warning that its checksum is wrong. */
	if (status < ARCHIVE_WARN)
		return;
	u->block = (struct cw_bytes){ data, status == ARCHIVE_EOF ? 0 : size };
	u->block_start = offset > 0 ? (uint64_t)offset : 0;
}

/* `tar --sparse` leaves out a core's holes, the one at its end too. */
static struct cw_bytes read_entry(struct cw_decoder *decoder)
{
	struct unpacker *u = (struct unpacker *)decoder;

	while (!u->block.size && u->block_start <= u->position && !u->is_last_block)
		fetch_block(u);

	struct cw_bytes block = u->block;
	if (u->block_start > u->position)
		block = (struct cw_bytes){ u->zeros, (size_t)CW_MIN(u->block_start - u->position,
								    sizeof(u->zeros)) };
	else
		u->block = (struct cw_bytes){ 0 };
	u->position += block.size;
	return block;
}

static bool begin_stream(struct unpacker *u)
{
	bool has_data = next_entry(u) != NULL;

	if (u->decoder.damage.code)
		return false;
	/* The innermost filter is the plain reader. */
	if (u->api.archive_filter_count(u->archive) < 2) {
		cw_decoder_fail(&u->decoder, CW_MALFORMED, false, "its header is not valid");
		return false;
	}
	u->decoder.compression = u->api.archive_filter_name(u->archive, 0);
	return has_data;
}

static struct cw_bytes decompress(struct cw_decoder *decoder)
{
	struct unpacker *u = (struct unpacker *)decoder;

	if (!u->is_open && !begin_stream(u))
		return (struct cw_bytes){ 0 };

	struct cw_bytes block = read_entry(decoder);
	if (!block.size && u->fed.size) {
		uint64_t unused =
			u->fed_total - (uint64_t)u->api.archive_filter_bytes(u->archive, -1);
		size_t size = (size_t)CW_MIN(unused, u->fed.size);
		cw_decoder_check_trailer(
			decoder, (struct cw_bytes){ u->fed.data + u->fed.size - size, size });
	}
	return block;
}

static void deinit(struct cw_decoder *decoder)
{
	struct unpacker *u = (struct unpacker *)decoder;

	if (u->archive)
		u->api.archive_read_free(u->archive);
	if (u->utf8)
		freelocale(u->utf8);
}

static bool set_up(struct unpacker *u, enum cw_file_kind wrapping, struct cw_error *error)
{
	static const char *const names[] = { FUNCTIONS(CW_LIBRARY_NAME) NULL };

	if (!cw_library_load("libarchive.so.13", names, &u->api, error))
		return false;
	u->archive = u->api.archive_read_new();
	if (!u->archive)
		return cw_fail_memory(error);
	if (wrapping == CW_FILE_ARCHIVE) {
		u->decoder.decode = read_entry;
		u->decoder.next_member = next_member;
		u->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
		u->api.archive_read_support_format_tar(u->archive);
		u->api.archive_read_support_format_zip_streamable(u->archive);
		return true;
	}
	u->decoder.decode = decompress;
	u->api.archive_read_support_format_raw(u->archive);
	u->api.archive_read_support_format_empty(u->archive);
	/* Anything but ARCHIVE_OK means that it would run a program to do the work. */
	return (u->api.archive_read_support_filter_zstd(u->archive) == ARCHIVE_OK &&
		u->api.archive_read_support_filter_xz(u->archive) == ARCHIVE_OK &&
		u->api.archive_read_support_filter_lz4(u->archive) == ARCHIVE_OK &&
		u->api.archive_read_support_filter_bzip2(u->archive) == ARCHIVE_OK) ||
	       cw_fail(error, CW_UNSUPPORTED, "this system's libarchive lacks a decoder: %s",
		       u->api.archive_error_string(u->archive));
}

struct cw_decoder *cw_libarchive_decoder(enum cw_file_kind wrapping, struct cw_error *error)
{
	struct unpacker *u = cw_alloc(1, sizeof(*u));

	if (!u) {
		(void)cw_fail_memory(error);
		return NULL;
	}
	u->decoder = (struct cw_decoder){ .deinit = deinit, .has_checksums = true };
	if (set_up(u, wrapping, error))
		return &u->decoder;
	cw_decoder_close(&u->decoder, NULL);
	return NULL;
}
