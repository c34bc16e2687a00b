#include "runtimes/libc/arena.h"

#include "base/cursor.h"
#include "runtimes/roles.h"

enum {
	MAX_LIBRARY_DATA = 4 << 20, /* a static program's own variables lie among the library's */
	BLOCK = 4096,
	HEAP_ALIGNMENT = 64 << 20, /* of the heaps of the other arenas */
	HEAP_USED = 2,             /* in words from such a heap's start */
	ARENA_SIZE = 2200,
	LAST_BIN = CW_ARENA_NEXT - 4, /* it is never used, and so links to itself */
};

typedef bool word_test(struct cw_evidence *evidence, uint64_t slot, uint64_t word, void *context);

/* Only the accepted word is recorded as needed memory. */
static uint64_t scan(struct cw_evidence *evidence, struct cw_range range, word_test *test,
		     void *context)
{
	struct cw_dump *dump = evidence->dump;
	bool recording = dump->recording;
	uint64_t found = 0;
	uint8_t bytes[BLOCK];

	dump->recording = false;
	for (struct cw_range dumped;
	     !found && range.start < range.end && cw_dump_next_range(dump, range.start, &dumped);) {
		uint64_t at = CW_MAX(range.start, dumped.start + -dumped.start % 8);
		size_t size = at < range.end
				      ? cw_dump_read(dump, at, bytes, CW_MIN(BLOCK, range.end - at))
				      : 0;

		for (size_t i = 0; !found && i + 8 <= size; i += 8)
			if (test(evidence, at + i, cw_load(bytes + i, 8, dump->big_endian),
				 context))
				found = at + i;
		range.start = size ? at + size + -size % 8
				   : CW_MAX(at + 8, CW_MIN(at + BLOCK, dumped.end));
	}
	dump->recording = recording;
	if (found)
		test(evidence, found, cw_evidence_word(evidence, found, 0), context);
	return found;
}

/* The arenas form a ring. */
static bool is_last_bin(struct cw_evidence *evidence, uint64_t slot, uint64_t word, void *context)
{
	struct cw_malloc_state *state = context;
	uint64_t first = slot - (uint64_t)LAST_BIN * 8, arena = first;

	if (word != slot - CW_CHUNK_HEADER)
		return false;
	for (state->arena_count = 0; state->arena_count < CW_MAX_ARENAS;) {
		state->arenas[state->arena_count++] = arena;
		arena = cw_evidence_word(evidence, arena, CW_ARENA_NEXT);
		if (arena == first)
			return true;
		if (cw_evidence_word(evidence, arena - arena % HEAP_ALIGNMENT, 0) != arena ||
		    !arena)
			break;
	}
	return false;
}

static struct cw_range data_of(const struct cw_evidence *evidence, const struct cw_module *module)
{
	CW_EACH (mapping, evidence->dump->mappings)
		if (cw_ranges_meet(mapping->range, module->range) && (mapping->access & CW_WRITE))
			return (struct cw_range){ mapping->range.start,
						  CW_MIN(module->range.end,
							 mapping->range.start + MAX_LIBRARY_DATA) };
	return (struct cw_range){ 0 };
}

bool cw_find_malloc_state(struct cw_evidence *evidence, struct cw_malloc_state *ret)
{
	const struct cw_module *library = evidence->space->main;

	CW_EACH (module, evidence->space->modules)
		if (cw_matches_any("libc.so.6* libc-2.*.so", module->name))
			library = module;
	if (!library || evidence->dump->word != 8)
		return false;
	ret->library_data = data_of(evidence, library);
	return scan(evidence, ret->library_data, is_last_bin, ret);
}

static bool is_word(struct cw_evidence *evidence, uint64_t slot, uint64_t word, void *context)
{
	(void)evidence;
	(void)slot;
	return word == *(const uint64_t *)context;
}

uint64_t cw_find_in_library(struct cw_evidence *evidence, const struct cw_malloc_state *state,
			    uint64_t word)
{
	return scan(evidence, state->library_data, is_word, &word);
}

/* The top chunk's own size may be what was overwritten, so the mapping tells where it ends. */
static bool main_run(struct cw_evidence *evidence, uint64_t arena, struct cw_chunk_run *ret)
{
	uint64_t top = cw_evidence_word(evidence, arena, CW_ARENA_TOP);
	uint64_t size = cw_evidence_word(evidence, arena, CW_ARENA_SYSTEM_MEMORY);
	const struct cw_mapping *mapping = cw_dump_mapping_at(evidence->dump, top);

	if (!mapping)
		return false;

	/* A forked child's heap may be several mappings. */
	const struct cw_mapping *last =
		evidence->dump->mappings.items + evidence->dump->mappings.count - 1;
	while (mapping < last && mapping[1].range.start == mapping->range.end &&
	       mapping[1].access == mapping->access && mapping[1].range.end - top <= size)
		mapping++;

	uint64_t start = mapping->range.end - size;
	*ret = (struct cw_chunk_run){ arena,
				      { start + -start % CW_CHUNK_ALIGNMENT, mapping->range.end } };
	return cw_range_has(ret->range, top);
}

/* The header's size differs between versions, and the first heap's arena follows it. */
static bool other_run(struct cw_evidence *evidence, uint64_t arena, uint64_t address,
		      struct cw_chunk_run *ret)
{
	uint64_t heap = address - address % HEAP_ALIGNMENT;
	uint64_t start =
		heap + arena % HEAP_ALIGNMENT + (arena - heap < HEAP_ALIGNMENT ? ARENA_SIZE : 0);

	if (cw_evidence_word(evidence, heap, 0) != arena)
		return false;

	uint64_t used = cw_evidence_word(evidence, heap, HEAP_USED);
	*ret = (struct cw_chunk_run){ arena, { start + -start % CW_CHUNK_ALIGNMENT, heap + used } };
	return used <= HEAP_ALIGNMENT && cw_range_has(ret->range, address);
}

bool cw_newest_run(struct cw_evidence *evidence, const struct cw_malloc_state *state, size_t index,
		   struct cw_chunk_run *ret)
{
	uint64_t arena = state->arenas[index];

	return index ? other_run(evidence, arena, cw_evidence_word(evidence, arena, CW_ARENA_TOP),
				 ret)
		     : main_run(evidence, arena, ret);
}

bool cw_run_at(struct cw_evidence *evidence, const struct cw_malloc_state *state, uint64_t address,
	       struct cw_chunk_run *ret)
{
	if (main_run(evidence, state->arenas[0], ret) && cw_range_has(ret->range, address))
		return true;
	for (size_t i = 1; i < state->arena_count; i++)
		if (other_run(evidence, state->arenas[i], address, ret))
			return true;
	return false;
}
