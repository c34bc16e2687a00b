/*
 * Libraries that dlclose() has unmapped. glibc frees its `struct link_map` of one without clearing
 * it, so the library's name and extent stay in the heap until the block is used again.
 */
#include "analysis/cause/fault.h"

enum {
	PAGE = 4096,
	/* In words from the start of a link_map. Only the first four are overwritten by free(). */
	LINK_SELF = 5,
	LINK_NAMES = 7,
	NAME_RECORD_WORDS = 3, /* the first name's record follows the link_map, and its text that */
	MAX_LINK_SIZE = 4096,
	MIN_POINTERS = 6,
	MAX_FREE_BLOCK = 1 << 28,
	MAX_LIBRARY_SIZE = 1 << 30,
	MAX_HEAP_SEARCH = 64 * 1024 * 1024,
};

struct search {
	uint64_t address;
	struct cw_unloaded_library *found;
};

static bool meet(struct cw_range left, struct cw_range right)
{
	return left.start < right.end && right.start < left.end;
}

/* A link_map points at each entry of its library's dynamic section. */
static bool is_former_extent(struct cw_evidence *evidence, struct cw_range link,
			     struct cw_range extent)
{
	size_t pointers = 0;

	if (!extent.start || extent.start % PAGE || extent.end - extent.start > MAX_LIBRARY_SIZE)
		return false;
	CW_EACH (module, evidence->space->modules) {
		if (meet(module->range, extent))
			return false;
	}
	for (uint64_t at = link.start; at < link.end; at += evidence->dump->word)
		pointers += cw_range_has(extent, cw_evidence_word(evidence, at, 0));
	return pointers >= MIN_POINTERS;
}

/* The place of l_map_start and l_map_end differs with the release and the target. */
static bool find_extent(struct cw_evidence *evidence, struct cw_range link, uint64_t address,
			uint64_t *ret_start)
{
	for (uint64_t at = link.start; at < link.end; at += evidence->dump->word) {
		struct cw_range extent = { cw_evidence_word(evidence, at, 0),
					   cw_evidence_word(evidence, at, 1) };

		*ret_start = extent.start;
		if (cw_range_has(extent, address) && is_former_extent(evidence, link, extent))
			return true;
	}
	return false;
}

/* free() may write the block's size over the end of the name. A star stands for what is lost. */
static const char *read_name(struct cw_evidence *evidence, uint64_t link, uint64_t text)
{
	const char *path = cw_evidence_string(evidence, text);
	uint64_t alignment = (uint64_t)2 * evidence->dump->word;

	for (uint64_t at = text + -text % alignment; path && at <= text + strlen(path);
	     at += alignment) {
		uint64_t size = cw_evidence_word(evidence, at, 0);

		if (size > at - link && size < MAX_FREE_BLOCK && !(size % alignment)) {
			path = cw_arena_printf(evidence->scratch, "%.*s*", (int)(at - text), path);
			break;
		}
	}
	return path && *basename(path) ? basename(path) : NULL;
}

static bool is_link_map(struct cw_evidence *evidence, uint64_t slot, uint64_t link, void *context)
{
	struct search *search = context;
	uint64_t word = evidence->dump->word, start;

	if (slot != link + LINK_SELF * word)
		return false;

	uint64_t names = cw_evidence_word(evidence, link, LINK_NAMES);
	uint64_t text = names + NAME_RECORD_WORDS * word;
	if (names - link > MAX_LINK_SIZE || cw_evidence_word(evidence, names, 0) != text ||
	    !find_extent(evidence, (struct cw_range){ link + LINK_NAMES * word, names },
			 search->address, &start))
		return false;

	*search->found = (struct cw_unloaded_library){ read_name(evidence, link, text),
						       search->address - start };
	return search->found->name != NULL;
}

/* Each library is mapped beside some earlier mapping, but its neighbours may be gone too. */
static struct cw_range neighbourhood(const struct cw_evidence *evidence, uint64_t address)
{
	uint64_t reach = evidence->dump->word == 8 ? MAX_LIBRARY_SIZE : MAX_LIBRARY_SIZE / 16;

	return cw_range_around(address, reach, reach);
}

static bool could_hold_library(const struct cw_evidence *evidence, uint64_t address)
{
	if (address < CW_NULL_ZONE || cw_space_module_at(evidence->space, address))
		return false;
	CW_EACH (mapping, evidence->dump->mappings) {
		if (meet(mapping->range, neighbourhood(evidence, address)))
			return true;
	}
	return false;
}

bool cw_is_among_libraries(const struct cw_evidence *evidence, uint64_t address)
{
	const struct cw_module *program = evidence->space->main;

	return could_hold_library(evidence, address) &&
	       !(program && meet(program->range, neighbourhood(evidence, address)));
}

bool cw_find_unloaded_library(struct cw_evidence *evidence, uint64_t address,
			      struct cw_unloaded_library *ret)
{
	/* Its place may have been mapped again, but not for the program's own heap. */
	bool may_be_gone = cw_dump_mapping_at(evidence->dump, address)
				   ? cw_is_among_libraries(evidence, address)
				   : could_hold_library(evidence, address);

	return may_be_gone && cw_evidence_search_heaps(evidence, MAX_HEAP_SEARCH, is_link_map,
						       &(struct search){ address, ret });
}
