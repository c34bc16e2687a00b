#include "runtimes/libc/unloaded.h"

#include <inttypes.h>
#include <string.h>

enum {
	PAGE = 4096,
	/* In words from the start of a link_map. Only the first four are overwritten by free(). */
	LINK_SELF = 5,
	LINK_NAMES = 7,
	NAME_RECORD_WORDS = 3, /* the first name's record follows the link_map, and its text that */
	MAX_LINK_SIZE = 4096,
	MIN_POINTERS = 6,
	MAX_FREE_BLOCK = 1 << 28,
	MAX_HEAP_SEARCH = 64 * 1024 * 1024,
};

struct search {
	uint64_t address;
	const char *name; /* of the library that held it */
	uint64_t start;
};

/* A link_map points at each entry of its library's dynamic section. */
static bool is_former_extent(struct cw_evidence *evidence, struct cw_range link,
			     struct cw_range extent)
{
	size_t pointers = 0;

	if (!extent.start || extent.start % PAGE || extent.end - extent.start > CW_MAX_LIBRARY_SIZE)
		return false;
	CW_EACH (module, evidence->space->modules) {
		if (cw_ranges_meet(module->range, extent))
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
	uint64_t word = evidence->dump->word;

	if (slot != link + LINK_SELF * word)
		return false;

	uint64_t names = cw_evidence_word(evidence, link, LINK_NAMES);
	uint64_t text = names + NAME_RECORD_WORDS * word;
	if (names - link > MAX_LINK_SIZE || cw_evidence_word(evidence, names, 0) != text ||
	    !find_extent(evidence, (struct cw_range){ link + LINK_NAMES * word, names },
			 search->address, &search->start))
		return false;

	search->name = read_name(evidence, link, text);
	return search->name != NULL;
}

bool cw_describe_unloaded(struct cw_evidence *evidence, uint64_t address,
			  struct cw_address_description *ret)
{
	struct search search = { address };
	/* Its place may have been mapped again, but not for the program's own heap. */
	bool may_be_gone = cw_dump_mapping_at(evidence->dump, address)
				   ? cw_is_among_libraries(evidence, address)
				   : cw_could_hold_library(evidence, address);

	if (!may_be_gone ||
	    !cw_evidence_search_heaps(evidence, MAX_HEAP_SEARCH, is_link_map, &search))
		return false;
	ret->kind = CW_CRASH_UNLOADED_CODE;
	ret->text = cw_arena_printf(evidence->scratch, "unloaded library %s, at offset 0x%" PRIx64,
				    search.name, address - search.start);
	return ret->text != NULL;
}
