/*
 * The pages of a file that are worth most, out of all that go by in a pass. Everything is kept
 * until the budget is spent; after that a page displaces one that is worth less. Zeros are free.
 */
#pragma once

#include "dump/ranges.h"
#include "loaders/io/source.h"

enum {
	CW_PAGE_BYTES = 4096,
	CW_PAGE_RANKS = 66, /* 0 is worth most */
	CW_NEIGHBOUR_PAGES = 256,
	CW_SIGHTINGS = 4096,
};

struct cw_kept_page {
	uint64_t number;
	uint8_t *bytes; /* NULL once displaced */
};

/* A zeroed store is empty. */
struct cw_kept_pages {
	struct cw_arena arena;
	CW_VECTOR(struct cw_kept_page) pages; /* earlier passes', then this one's; each sorted */
	size_t settled;                       /* how many are from earlier passes */
	cw_ranges zeros;                      /* page numbers */
	size_t room;                          /* pages that this pass may still add */
	CW_VECTOR(size_t) by_rank[CW_PAGE_RANKS];
	CW_VECTOR(struct cw_hint) hints[2]; /* by `vital`; in page numbers, sorted */
	struct cw_pointer_targets targets;
	/* Pages of objects, which get their rank once it is known what comes after them. */
	struct cw_waiting_page {
		size_t index;
		unsigned remoteness;
	} waiting[CW_NEIGHBOUR_PAGES];
	size_t first_waiting, waiting_count;
	/* Numbers of pages: the last to point to each piece of static data, and to a rare one. */
	uint64_t sightings[CW_SIGHTINGS], last_rare;
	bool only_hints; /* as in every pass but the first */
};

/* Settles what is kept, for good, and lets the next pass keep `budget` bytes more. */
void cw_kept_pages_begin_pass(struct cw_kept_pages *kept, size_t budget);
/* Replaces the hints. */
void cw_kept_pages_set_hints(struct cw_kept_pages *kept, const struct cw_hint *hints, size_t count);
/* Pages come in ascending order within a pass. */
void cw_kept_pages_offer(struct cw_kept_pages *kept, uint64_t number, const uint8_t *bytes);
/* NULL if it was not kept. */
const uint8_t *cw_kept_page(const struct cw_kept_pages *kept, uint64_t number);
void cw_kept_pages_deinit(struct cw_kept_pages *kept);
