#include "loaders/decoder.h"

#include "loaders/file_kind.h"
#include "loaders/libarchive.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zstd_errors.h>

enum {
	INPUT_BYTES = 128 << 10
};

struct cw_decoder {
	struct cw_source *file;
	int pipe;
	uint64_t consumed;
	struct cw_libarchive api;
	struct archive *archive; /* NULL: the input passes through as it is */
	bool ended;
	char problem[160];
	size_t unread; /* bytes of `input` that were read ahead to tell its kind */
	uint8_t input[INPUT_BYTES];
};

static void note_problem(struct cw_decoder *decoder, const char *text)
{
	if (!decoder->problem[0])
		snprintf(decoder->problem, sizeof(decoder->problem), "%s",
			 text ? text : "the data is cut off or damaged");
}

/* A pipe may trickle, so this waits for a whole head, but no longer. */
static size_t read_pipe(struct cw_decoder *decoder)
{
	size_t size = 0;

	while (size < CW_HEAD_SIZE) {
		ssize_t got = read(decoder->pipe, decoder->input + size, INPUT_BYTES - size);
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			note_problem(decoder, strerror(errno));
		if (got <= 0)
			break;
		size += (size_t)got;
	}
	return size;
}

static struct cw_bytes next_input(struct cw_decoder *decoder)
{
	struct cw_source *file = decoder->file;
	size_t size = decoder->unread;

	decoder->unread = 0;
	if (!size) {
		size = file ? file->read(file, decoder->consumed, decoder->input, INPUT_BYTES)
			    : read_pipe(decoder);
		decoder->consumed += size;
	}
	return (struct cw_bytes){ decoder->input, size };
}

static la_ssize_t feed_archive(struct archive *archive, void *decoder, const void **ret)
{
	struct cw_bytes input = next_input(decoder);

	(void)archive;
	*ret = input.data;
	return (la_ssize_t)input.size;
}

static bool open_archive(struct cw_decoder *decoder, struct cw_error *error)
{
	struct cw_libarchive *api = &decoder->api;
	struct archive *archive = cw_libarchive_reader(api, error);
	struct archive_entry *entry;

	decoder->archive = archive;
	if (!archive)
		return false;
	api->archive_read_support_format_raw(archive);
	api->archive_read_support_format_empty(archive);

	int status = api->archive_read_open(archive, decoder, NULL, feed_archive, NULL);
	if (status == ARCHIVE_OK)
		status = api->archive_read_next_header(archive, &entry);
	decoder->ended = status == ARCHIVE_EOF;
	if (status == ARCHIVE_OK || status == ARCHIVE_EOF)
		return true;
	note_problem(decoder, api->archive_error_string(archive));
	if (strstr(decoder->problem, ZSTD_getErrorString(ZSTD_error_frameParameter_windowTooLarge)))
		return cw_fail(error, CW_UNSUPPORTED,
			       "it was compressed with a zstd window of more than 128 MiB: "
			       "decompress it with 'zstd -d --long=31'");
	return cw_fail(error, CW_MALFORMED,
		       "the compressed data is cut off or damaged in its first block (%s)",
		       decoder->problem);
}

bool cw_decoder_open(struct cw_source *file, int pipe, struct cw_decoder **ret,
		     struct cw_error *error)
{
	struct cw_decoder *decoder = calloc(1, sizeof(*decoder));
	bool done = true;

	if (!decoder)
		return cw_fail_memory(error);
	decoder->file = file;
	decoder->pipe = pipe;

	struct cw_bytes head = next_input(decoder);
	decoder->unread = head.size;
	if (!head.size && decoder->problem[0])
		done = cw_fail(error, CW_SYSTEM, "cannot read: %s", decoder->problem);
	else if (head.size && cw_file_kind(head) == CW_FILE_OTHER)
		done = open_archive(decoder, error);
	if (done)
		*ret = decoder;
	else
		cw_decoder_close(decoder);
	return done;
}

void cw_decoder_close(struct cw_decoder *decoder)
{
	if (decoder && decoder->archive)
		decoder->api.archive_read_free(decoder->archive);
	free(decoder);
}

static struct cw_bytes next_decoded(struct cw_decoder *decoder)
{
	const void *data;
	size_t size;
	la_int64_t offset;
	int status = decoder->api.archive_read_data_block(decoder->archive, &data, &size, &offset);

	if (status == ARCHIVE_OK)
		return (struct cw_bytes){ data, size };
	if (status != ARCHIVE_EOF)
		note_problem(decoder, decoder->api.archive_error_string(decoder->archive));
	return (struct cw_bytes){ 0 };
}

struct cw_bytes cw_decoder_next(struct cw_decoder *decoder)
{
	struct cw_bytes block = { 0 };

	if (!decoder->ended)
		block = decoder->archive ? next_decoded(decoder) : next_input(decoder);
	decoder->ended = !block.size;
	return block;
}

const char *cw_decoder_problem(const struct cw_decoder *decoder)
{
	return decoder->problem[0] ? decoder->problem : NULL;
}

const char *cw_decoder_compression(const struct cw_decoder *decoder)
{
	/* The innermost filter is the plain reader. */
	if (!decoder->archive || decoder->api.archive_filter_count(decoder->archive) < 2)
		return NULL;
	return decoder->api.archive_filter_name(decoder->archive, 0);
}

uint64_t cw_decoder_consumed(const struct cw_decoder *decoder)
{
	return decoder->consumed;
}
