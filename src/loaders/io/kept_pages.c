#include "loaders/io/kept_pages.h"

#include "base/cursor.h"

#include <string.h>

enum {
	UNHINTED = CW_PAGE_RANKS - 1,
	/* A vital page is worth as much as another that is 2^6 times nearer to its focus. */
	VITAL_BONUS = 6,
	/* By what they hold, pages rank after the deepest stack and 2 MiB at each edge. */
	HAS_RETURN_ADDRESS = 10,
	HAS_ONLY_POINTERS = 11,
	HAS_POINTER = 12,
	MAX_ZERO_RUNS = 1 << 20,
};

static const uint8_t zero_page[CW_PAGE_BYTES];

void cw_kept_pages_begin_pass(struct cw_kept_pages *kept, size_t budget)
{
	kept->settled = 0;
	CW_EACH (page, kept->pages)
		if (page->bytes)
			kept->pages.items[kept->settled++] = *page;
	kept->pages.count = kept->settled;
	cw_vector_sort(&kept->pages, cw_compare_keys);
	for (size_t rank = 0; rank < CW_PAGE_RANKS; rank++)
		cw_vector_deinit(&kept->by_rank[rank]);
	kept->room = budget / CW_PAGE_BYTES;
}

static struct cw_range in_pages(struct cw_range range)
{
	return (struct cw_range){ range.start / CW_PAGE_BYTES,
				  range.end / CW_PAGE_BYTES + (range.end % CW_PAGE_BYTES != 0) };
}

void cw_kept_pages_set_hints(struct cw_kept_pages *kept, const struct cw_hint *hints, size_t count)
{
	kept->hints[false].count = 0;
	kept->hints[true].count = 0;
	for (size_t i = 0; i < count; i++) {
		struct cw_hint hint = { in_pages(hints[i].focus), in_pages(hints[i].range),
					hints[i].vital };
		cw_vector_push(&kept->hints[hint.vital], hint);
	}
	cw_vector_sort(&kept->hints[false], cw_compare_keys);
	cw_vector_sort(&kept->hints[true], cw_compare_keys);
}

/* The logarithm of the distance, so that every focus gets a like share of the budget. */
static unsigned rank_for_hint(const struct cw_hint *hint, uint64_t number)
{
	uint64_t distance = 0;

	if (!cw_range_has(hint->range, number))
		return UNHINTED;
	if (number < hint->focus.start)
		distance = hint->focus.start - number;
	else if (number >= hint->focus.end)
		distance = number - hint->focus.end + 1;
	distance = hint->vital ? distance >> VITAL_BONUS : distance + 1;
	return distance ? 64 - (unsigned)__builtin_clzll(distance) : 0;
}

static unsigned rank_of(const struct cw_kept_pages *kept, uint64_t number)
{
	unsigned rank = UNHINTED;

	for (size_t kind = 0; kind < CW_COUNT(kept->hints); kind++) {
		const struct cw_hint *all = kept->hints[kind].items;
		const struct cw_hint *before = cw_vector_floor(&kept->hints[kind], number);
		size_t first = before ? (size_t)(before - all) : 0;

		for (size_t i = first; i < CW_MIN(first + 2, kept->hints[kind].count); i++) {
			unsigned candidate = rank_for_hint(&all[i], number);
			rank = CW_MIN(rank, candidate);
		}
	}
	return rank;
}

/* The stacks of fibers and tasks lie anywhere in a heap, and so do the lists of them. */
static unsigned rank_by_content(const struct cw_pointer_targets *targets, const uint8_t *bytes)
{
	uint64_t code_size = targets->code.end - targets->code.start;
	uint64_t heap_size = targets->heap.end - targets->heap.start;
	size_t pointers = 0, zeros = 0;

	for (size_t at = 0; at < CW_PAGE_BYTES; at += targets->word) {
		uint64_t value = cw_load(bytes + at, targets->word, targets->big_endian);

		if (value - targets->code.start < code_size)
			return HAS_RETURN_ADDRESS;
		pointers += value - targets->heap.start < heap_size;
		zeros += !value;
	}
	if (!pointers)
		return UNHINTED;
	return (pointers + zeros) * targets->word == CW_PAGE_BYTES ? HAS_ONLY_POINTERS
								   : HAS_POINTER;
}

static bool note_zeros(struct cw_kept_pages *kept, uint64_t number)
{
	return kept->zeros.count < MAX_ZERO_RUNS &&
	       cw_ranges_add(&kept->zeros, cw_range_around(number, 0, 1));
}

/* New room while the budget lasts, then that of the least worthy page below `rank`. */
static uint8_t *find_room(struct cw_kept_pages *kept, unsigned rank)
{
	if (kept->room) {
		kept->room--;
		return CW_NEW(&kept->arena, uint8_t, CW_PAGE_BYTES);
	}
	for (unsigned worse = UNHINTED; worse > rank; worse--) {
		if (!kept->by_rank[worse].count)
			continue;

		size_t index = kept->by_rank[worse].items[--kept->by_rank[worse].count];
		uint8_t *bytes = kept->pages.items[index].bytes;
		kept->pages.items[index].bytes = NULL;
		return bytes;
	}
	return NULL;
}

void cw_kept_pages_offer(struct cw_kept_pages *kept, uint64_t number, const uint8_t *bytes)
{
	if (!kept->only_hints && memcmp(bytes, zero_page, CW_PAGE_BYTES) == 0 &&
	    note_zeros(kept, number))
		return;

	unsigned rank = rank_of(kept, number);
	if (kept->only_hints && (rank == UNHINTED || cw_kept_page(kept, number)))
		return;
	if (!kept->only_hints && kept->targets.word && rank > HAS_RETURN_ADDRESS) {
		unsigned by_content = rank_by_content(&kept->targets, bytes);
		rank = CW_MIN(rank, by_content);
	}

	struct cw_kept_page page = { number, find_room(kept, rank) };
	if (!page.bytes)
		return;
	memcpy(page.bytes, bytes, CW_PAGE_BYTES);
	if (cw_vector_push(&kept->pages, page))
		cw_vector_push(&kept->by_rank[rank], kept->pages.count - 1);
}

static const uint8_t *find_page(const struct cw_kept_pages *kept, size_t first, size_t end,
				uint64_t number)
{
	const struct cw_kept_page *page = NULL;

	if (first < end)
		page = cw_find_floor(kept->pages.items + first, end - first, sizeof(*page), number);
	return page && page->number == number ? page->bytes : NULL;
}

const uint8_t *cw_kept_page(const struct cw_kept_pages *kept, uint64_t number)
{
	const uint8_t *bytes = find_page(kept, 0, kept->settled, number);

	if (!bytes)
		bytes = find_page(kept, kept->settled, kept->pages.count, number);
	if (bytes)
		return bytes;

	const struct cw_range *zeros = cw_vector_floor(&kept->zeros, number);
	return zeros && number < zeros->end ? zero_page : NULL;
}

void cw_kept_pages_deinit(struct cw_kept_pages *kept)
{
	for (size_t rank = 0; rank < CW_PAGE_RANKS; rank++)
		cw_vector_deinit(&kept->by_rank[rank]);
	cw_vector_deinit(&kept->hints[false]);
	cw_vector_deinit(&kept->hints[true]);
	cw_vector_deinit(&kept->pages);
	cw_vector_deinit(&kept->zeros);
	cw_arena_deinit(&kept->arena);
}
