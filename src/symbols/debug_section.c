#include "symbols/debug_section.h"

#include <isa-l/igzip_lib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
	COMPRESSED_ZLIB = 1,
	COMPRESSED_ZSTD = 2,
	/* A step is long enough to hide ISA-L's copying of its window, and short for a waiter. */
	SHORTEST_STEP = 64 << 10,
	LONGEST_STEP = 512 << 10,
	HUGE_SECTION = 16 << 20,
	/* No debug section shrinks as much: a header that says so is wrong. */
	MAX_RATIO = 2000,
};

struct cw_inflater {
	pthread_mutex_t lock;
	unsigned format;
	struct cw_bytes input; /* what is left of it */
	uint8_t *output;
	atomic_bool failed;
	struct inflate_state *zlib;
	ZSTD_DCtx *zstd;
};

static bool step_zlib(struct cw_inflater *inflater, size_t from, size_t *to)
{
	if (!inflater->zlib) {
		inflater->zlib = malloc(sizeof(*inflater->zlib));
		if (!inflater->zlib)
			return false;
		isal_inflate_init(inflater->zlib);
		inflater->zlib->crc_flag = ISAL_ZLIB;
	}

	struct inflate_state *state = inflater->zlib;
	state->next_in = (uint8_t *)inflater->input.data;
	state->avail_in = (uint32_t)CW_MIN(inflater->input.size, INT32_MAX);
	state->next_out = inflater->output + from;
	state->avail_out = (uint32_t)(*to - from);
	if (isal_inflate(state) != ISAL_DECOMP_OK)
		return false;
	inflater->input.size -= (size_t)(state->next_in - inflater->input.data);
	inflater->input.data = state->next_in;
	*to -= state->avail_out;
	return *to > from;
}

static bool step_zstd(struct cw_inflater *inflater, size_t from, size_t *to)
{
	ZSTD_inBuffer in = { inflater->input.data, inflater->input.size, 0 };
	ZSTD_outBuffer out = { inflater->output, *to, from };

	if (!inflater->zstd)
		inflater->zstd = ZSTD_createDCtx();
	if (!inflater->zstd)
		return false;
	/* Linkers that compress in parallel write several frames. */
	do {
		if (ZSTD_isError(ZSTD_decompressStream(inflater->zstd, &out, &in)))
			return false;
	} while (out.pos < out.size && in.pos < in.size);
	inflater->input.data += in.pos;
	inflater->input.size -= in.pos;
	*to = out.pos;
	return *to > from;
}

/* One call is cheaper than a fault for each page. A kernel that lacks it just takes the faults. */
static void populate(uint8_t *output, size_t from, size_t to)
{
	from -= from % (size_t)getpagesize();
	madvise(output + from, to - from, MADV_POPULATE_WRITE);
}

static void step(struct cw_debug_section *section, size_t end)
{
	struct cw_inflater *inflater = section->inflater;
	size_t from = section->ready;

	if (from >= end || inflater->failed)
		return;

	size_t length = CW_MIN(CW_MAX(end - from, SHORTEST_STEP), LONGEST_STEP);
	size_t to = from + CW_MIN(length, section->size - from);
	populate(inflater->output, from, to);
	if (inflater->format == COMPRESSED_ZLIB ? step_zlib(inflater, from, &to)
						: step_zstd(inflater, from, &to))
		section->ready = to;
	else
		inflater->failed = true;
}

size_t cw_debug_section_inflate(struct cw_debug_section *section, uint64_t end)
{
	struct cw_inflater *inflater = section->inflater;

	end = CW_MIN(end, section->size);
	while (section->ready < end && !inflater->failed) {
		pthread_mutex_lock(&inflater->lock);
		step(section, (size_t)end);
		pthread_mutex_unlock(&inflater->lock);
	}
	return section->ready;
}

static bool start_inflater(struct cw_debug_section *section, unsigned format, uint64_t size,
			   struct cw_cursor *header)
{
	struct cw_bytes input = cw_take_bytes(header, cw_cursor_left(header));

	if (header->failed || size / MAX_RATIO > input.size || size > PTRDIFF_MAX ||
	    (format != COMPRESSED_ZLIB && format != COMPRESSED_ZSTD))
		return false;
	if (!size)
		return true;

	struct cw_inflater *inflater = calloc(1, sizeof(*inflater));
	if (!inflater)
		return false;
	inflater->output = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (inflater->output == MAP_FAILED) {
		free(inflater);
		return false;
	}
	if (size >= HUGE_SECTION)
		madvise(inflater->output, (size_t)size, MADV_HUGEPAGE);
	pthread_mutex_init(&inflater->lock, NULL);
	inflater->format = format;
	inflater->input = input;
	section->inflater = inflater;
	section->data = inflater->output;
	section->size = (size_t)size;
	return true;
}

static bool open_compressed(struct cw_debug_section *section, const struct cw_elf_file *file,
			    struct cw_bytes stored)
{
	struct cw_cursor header = cw_cursor_over(stored, file->big_endian);
	unsigned format = (unsigned)cw_take(&header, 4);
	uint64_t size = cw_take_at(&header, file->word, file->word);

	cw_take(&header, file->word); /* the alignment */
	return start_inflater(section, format, size, &header);
}

/* The older GNU form: "ZLIB", the size, then the stream. */
static bool open_zdebug(struct cw_debug_section *section, struct cw_bytes stored)
{
	struct cw_cursor header = cw_cursor_over(stored, true);
	uint64_t size = cw_take_at(&header, 4, 8);

	return start_inflater(section, COMPRESSED_ZLIB, size, &header);
}

static const struct cw_section *find(const struct cw_elf_file *file, const char *prefix,
				     const char *name)
{
	char full_name[64];

	snprintf(full_name, sizeof(full_name), "%s%s", prefix, name);

	const struct cw_section *found = file ? cw_elf_section(file, full_name) : NULL;
	return found && found->bytes.size ? found : NULL;
}

bool cw_debug_section_open(struct cw_debug_section *section, const struct cw_elf_file *file,
			   const char *name)
{
	const struct cw_section *stored = find(file, ".debug_", name);

	*section = (struct cw_debug_section){ 0 };
	if (!stored) {
		stored = find(file, ".zdebug_", name);
		return !stored || open_zdebug(section, stored->bytes);
	}
	if (stored->flags & SHF_COMPRESSED)
		return open_compressed(section, file, stored->bytes);
	cw_debug_section_borrow(section, stored->bytes);
	return true;
}

void cw_debug_section_borrow(struct cw_debug_section *section, struct cw_bytes bytes)
{
	*section = (struct cw_debug_section){ bytes.data, bytes.size, bytes.size };
}

void cw_debug_section_close(struct cw_debug_section *section)
{
	struct cw_inflater *inflater = section->inflater;

	if (inflater) {
		munmap(inflater->output, section->size);
		pthread_mutex_destroy(&inflater->lock);
		free(inflater->zlib);
		ZSTD_freeDCtx(inflater->zstd);
		free(inflater);
	}
	*section = (struct cw_debug_section){ 0 };
}

bool cw_debug_section_failed(const struct cw_debug_section *section)
{
	return section->inflater && section->inflater->failed;
}

const char *cw_debug_section_string(struct cw_debug_section *section, uint64_t offset)
{
	for (uint64_t searched = offset; searched < section->size;) {
		struct cw_bytes bytes = cw_debug_section_to(section, searched + 1);
		if (bytes.size <= searched)
			break;
		if (memchr(bytes.data + searched, '\0', bytes.size - (size_t)searched))
			return (const char *)bytes.data + offset;
		searched = bytes.size;
	}
	return NULL;
}
