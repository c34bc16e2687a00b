#include "modules/link_map.h"

#include "modules/dynamic.h"

enum {
	MAX_ENTRIES = 16384,
	/* How far from its start the dynamic linker's data may end, and how much there may be. */
	LINKER_REACH = 4 << 20,
	MAX_LINKER_DATA = 64 << 10,
};

/* Indexes of words in `struct r_debug`. */
enum {
	RENDEZVOUS_LIST = 1,
	RENDEZVOUS_LINKER_BASE = 4,
};

size_t cw_link_map_read(const struct cw_link_map *map, uint64_t address, void *buffer, size_t size)
{
	size_t got = cw_dump_read(map->dump, address, buffer, size);

	if (got || !map->program)
		return got;

	struct cw_bytes bytes =
		cw_elf_first_bytes_at(map->program, address - map->program_bias, size);
	if (bytes.size)
		memcpy(buffer, bytes.data, bytes.size);
	return bytes.size;
}

/* The word at that index from `address`; 0 if it is unknown. */
static uint64_t word_at(const struct cw_link_map *map, uint64_t address, size_t index)
{
	size_t word = map->dump->word;
	uint8_t bytes[8];

	if (cw_link_map_read(map, address + index * word, bytes, word) != word)
		return 0;
	return cw_load(bytes, word, map->dump->big_endian);
}

static struct cw_link_map_entry read_entry(const struct cw_link_map *map, uint64_t address)
{
	return (struct cw_link_map_entry){
		.address = address,
		.bias = word_at(map, address, 0),
		.name = word_at(map, address, 1),
		.dynamic = word_at(map, address, 2),
		.next = word_at(map, address, 3),
		.previous = word_at(map, address, 4),
	};
}

uint64_t cw_link_map_rendezvous(const struct cw_link_map *map, uint64_t dynamic, uint64_t bias)
{
	struct cw_dynamic_walk walk = { map->dump, dynamic, map->program };
	uint64_t word = map->dump->word, mask = word == 4 ? UINT32_MAX : UINT64_MAX, found = 0;

	for (uint64_t entry = dynamic; !found && cw_dynamic_next(&walk); entry += 2 * word) {
		if (walk.tag == DT_DEBUG)
			found = walk.value;
		/* Where the section is read-only, it points to a word that is not. */
		else if (walk.tag == DT_MIPS_RLD_MAP)
			found = word_at(map, (walk.value + bias) & mask, 0);
		else if (walk.tag == DT_MIPS_RLD_MAP_REL)
			found = word_at(map, (walk.value + entry) & mask, 0);
	}
	return found;
}

/* Follows one of the two links until the list ends, breaks or meets what was seen before. */
static void follow(struct cw_link_map *map, uint64_t address, bool forward)
{
	while (address && map->seen.count < MAX_ENTRIES && !cw_map_get(&map->seen, address)) {
		struct cw_link_map_entry entry = read_entry(map, address);
		if (!cw_map_put(&map->seen, address, map) || !map->visit(map->context, &entry))
			return;
		address = forward ? entry.next : entry.previous;
	}
}

void cw_link_map_walk(struct cw_link_map *map, uint64_t rendezvous)
{
	follow(map, word_at(map, rendezvous, RENDEZVOUS_LIST), true);
}

/* `address` holds the dynamic linker's base, as both its r_debug and its own entry do. */
static void follow_from_base(struct cw_link_map *map, uint64_t address, uint64_t base)
{
	uint64_t rendezvous = address - RENDEZVOUS_LINKER_BASE * (uint64_t)map->dump->word, version;

	if (cw_dump_read_number(map->dump, rendezvous, 4, &version) &&
	    (version == 1 || version == 2))
		cw_link_map_walk(map, rendezvous);

	struct cw_link_map_entry entry = read_entry(map, address);
	if (entry.dynamic <= base || entry.dynamic - base >= LINKER_REACH || !entry.previous ||
	    read_entry(map, entry.previous).next != address)
		return;
	follow(map, address, true);
	follow(map, entry.previous, false);
}

void cw_link_map_search(struct cw_link_map *map, uint64_t base)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(map->dump, base);
	const struct cw_mapping *end = map->dump->mappings.items + map->dump->mappings.count;
	size_t word = map->dump->word;
	uint8_t page[4096];

	while (mapping && mapping < end && !(mapping->access & CW_WRITE))
		mapping++;
	if (!mapping || mapping == end || mapping->range.start - base > LINKER_REACH)
		return;

	uint64_t start = mapping->range.start;
	for (uint64_t at = start; at - start < MAX_LINKER_DATA; at += sizeof(page)) {
		size_t size = cw_dump_read(map->dump, at, page, sizeof(page));
		for (size_t i = 0; i + word <= size; i += word)
			if (cw_load(page + i, word, map->dump->big_endian) == base)
				follow_from_base(map, at + i, base);
		if (size < sizeof(page))
			return;
	}
}
