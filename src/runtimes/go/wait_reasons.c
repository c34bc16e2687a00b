#include "runtimes/go/wait_reasons.h"

#include "base/text_scan.h"
#include "base/vector.h"

enum {
	MAX_REASON_SIZE = 64
};

/* runtime.waitReasonStrings begins with an empty string, and then this one. */
static const char first_reason[] = "GC assist marking";

static struct cw_bytes reason_at(const struct cw_go_image *image, uint64_t table, size_t index)
{
	uint64_t size = cw_go_image_word(image, table, 2 * index + 1);

	if (size > MAX_REASON_SIZE)
		return (struct cw_bytes){ 0 };

	struct cw_bytes text = cw_go_image_bytes(image, cw_go_image_word(image, table, 2 * index));
	return size <= text.size ? (struct cw_bytes){ text.data, (size_t)size }
				 : (struct cw_bytes){ 0 };
}

static uint64_t search_segment(const struct cw_go_image *image, const struct cw_segment *segment)
{
	struct cw_bytes bytes = cw_go_image_bytes(image, segment->address);
	size_t word = image->file->word;

	for (size_t at = -segment->address % word; at + 4 * word <= bytes.size; at += word) {
		uint64_t table = segment->address + at;

		if (cw_load(bytes.data + at + 3 * word, word, image->file->big_endian) ==
			    strlen(first_reason) &&
		    !cw_go_image_word(image, table, 1) &&
		    cw_bytes_are(reason_at(image, table, 1), first_reason))
			return table;
	}
	return 0;
}

void cw_go_read_wait_reasons(const struct cw_go_image *image, struct cw_arena *arena,
			     const char *reasons[CW_GO_WAIT_REASONS])
{
	uint64_t table = 0;

	CW_EACH (segment, image->file->segments)
		if (!table && segment->type == PT_LOAD && (segment->flags & PF_W))
			table = search_segment(image, segment);
	for (size_t i = 1; table && i < CW_GO_WAIT_REASONS; i++) {
		struct cw_bytes text = reason_at(image, table, i);

		if (!text.size)
			break;
		reasons[i] = cw_arena_strndup(arena, (const char *)text.data, text.size);
	}
}
