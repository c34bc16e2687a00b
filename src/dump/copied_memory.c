#include "dump/copied_memory.h"

#include "dump/limits.h"

#include <string.h>

enum {
	PAGE_BYTES = 4096,
	MAX_PIECE_BYTES = 64 << 20,
};

static size_t read_copy(struct cw_memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct cw_copied_memory *copy = (struct cw_copied_memory *)memory;
	size_t done = 0;

	while (done < size) {
		uint64_t at = address + done;
		const struct cw_piece *piece = cw_vector_floor(&copy->pieces, at);
		if (!piece || at >= piece->range.end)
			break;

		size_t part = (size_t)CW_MIN(size - done, piece->range.end - at);
		memcpy((uint8_t *)buffer + done, piece->bytes + (at - piece->range.start), part);
		done += part;
	}
	return done;
}

static bool next_range(struct cw_memory *memory, uint64_t address, struct cw_range *ret)
{
	const struct cw_copied_memory *copy = (struct cw_copied_memory *)memory;

	return cw_next_range_among(copy->pieces.items, copy->pieces.count, sizeof(struct cw_piece),
				   address, ret);
}

static void destroy(struct cw_memory *memory)
{
	struct cw_copied_memory *copy = (struct cw_copied_memory *)memory;

	CW_EACH (piece, copy->pieces)
		free(piece->bytes);
	cw_vector_deinit(&copy->pieces);
	free(copy);
}

/* Copies from the start of `range` for as long as there are bytes, and moves that start on. */
static bool copy_piece(struct cw_copied_memory *copy, struct cw_memory *from,
		       struct cw_range *range)
{
	size_t size = (size_t)CW_MIN(range->end - range->start, MAX_PIECE_BYTES);
	uint8_t *bytes = malloc(size);

	if (!bytes)
		return cw_note_out_of_memory();
	size = from->read(from, range->start, bytes, size);

	struct cw_piece piece = { cw_range_around(range->start, 0, size), bytes };
	if (size && cw_vector_push(&copy->pieces, piece)) {
		copy->size += size;
		range->start += size;
		return true;
	}
	free(bytes);
	/* What is listed but not at hand is missing by the page. */
	range->start = cw_range_in_whole(cw_range_around(range->start, 0, 1), PAGE_BYTES).end;
	return !size;
}

static bool copy_range(struct cw_copied_memory *copy, struct cw_memory *from, struct cw_range range)
{
	struct cw_range dumped;

	while (range.start < range.end && copy->size <= CW_MAX_EXCERPT_SIZE &&
	       from->next_range(from, range.start, &dumped) && dumped.start < range.end) {
		struct cw_range part = cw_range_overlap(range, dumped);

		if (!copy_piece(copy, from, &part))
			return false;
		range.start = CW_MIN(part.start, part.end);
	}
	return true;
}

struct cw_copied_memory *cw_copy_memory(struct cw_memory *from, const cw_ranges *ranges)
{
	struct cw_copied_memory *copy = cw_alloc(1, sizeof(*copy));

	if (!copy)
		return NULL;
	copy->memory = (struct cw_memory){ .read = read_copy,
					   .next_range = next_range,
					   .destroy = destroy };
	CW_EACH (range, *ranges) {
		if (from && !copy_range(copy, from, *range)) {
			destroy(&copy->memory);
			return NULL;
		}
	}
	return copy;
}
