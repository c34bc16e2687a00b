/* The arenas of glibc's allocator on 64-bit targets, found by their shape and with no symbols. */
#pragma once

#include "runtimes/evidence.h"

/* A chunk is known by the address of its header, which ends with its size and flags. */
enum {
	CW_CHUNK_HEADER = 16,
	CW_CHUNK_ALIGNMENT = 16,
	CW_MIN_CHUNK = 32,
	CW_PREVIOUS_IN_USE = 1,
	CW_IS_MAPPED = 2,
	CW_IN_OTHER_ARENA = 4,
	CW_MAX_ARENAS = 256,
};

/* In words from a free chunk's start. */
enum {
	CW_CHUNK_LINK = 2,
	CW_CHUNK_SECOND_LINK,
};

/* In words from an arena's start. */
enum {
	CW_ARENA_FAST_BINS = 2,
	CW_ARENA_TOP = 12,
	CW_ARENA_BINS = 14, /* a pair of links each */
	CW_ARENA_NEXT = 270,
	CW_ARENA_SYSTEM_MEMORY = 273,
};

struct cw_malloc_state {
	struct cw_range library_data;   /* of the module that holds the allocator */
	uint64_t arenas[CW_MAX_ARENAS]; /* the main one first */
	size_t arena_count;
};

/* A run of chunks. */
struct cw_chunk_run {
	uint64_t arena;
	struct cw_range range;
};

bool cw_find_malloc_state(struct cw_evidence *evidence, struct cw_malloc_state *ret);
/* The run that ends with the top chunk of the arena at that index. */
bool cw_newest_run(struct cw_evidence *evidence, const struct cw_malloc_state *state, size_t index,
		   struct cw_chunk_run *ret);
/* The run that the address lies in. */
bool cw_run_at(struct cw_evidence *evidence, const struct cw_malloc_state *state, uint64_t address,
	       struct cw_chunk_run *ret);
/* Where the library's data has the word; 0 if nowhere. */
uint64_t cw_find_in_library(struct cw_evidence *evidence, const struct cw_malloc_state *state,
			    uint64_t word);

static inline uint64_t cw_chunk_size(const struct cw_evidence *evidence, uint64_t chunk)
{
	return cw_evidence_word(evidence, chunk, 1) & ~UINT64_C(7);
}

static inline struct cw_heap_block cw_block_of_chunk(const char *state, uint64_t chunk,
						     uint64_t size)
{
	return (struct cw_heap_block){ state, chunk + CW_CHUNK_HEADER, size ? size - 8 : 0 };
}
