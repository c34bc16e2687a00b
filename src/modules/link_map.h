/* The list of modules that the dynamic linker keeps for debuggers. It may be damaged. */
#pragma once

#include "base/map.h"
#include "dump/dump.h"
#include "modules/elf_file.h"

/* The parts of `struct r_debug` and `struct link_map` that debuggers read. */
enum {
	CW_RENDEZVOUS_WORDS = 6,
	CW_LINK_MAP_ENTRY_WORDS = 5,
};

/* What is unknown is 0. */
struct cw_link_map_entry {
	uint64_t address, bias, name, dynamic, next, previous;
};

struct cw_link_map {
	struct cw_dump *dump;
	/* Optional: the program's file, which has what the dump may lack of its constants. */
	struct cw_elf_file *program;
	uint64_t program_bias;
	/* Gets each entry once, however it is reached. False ends that part of the walk. */
	bool (*visit)(void *context, const struct cw_link_map_entry *entry);
	void *context;
	struct cw_map seen; /* for the caller to deinit */
};

/* Dumped bytes, or else the program's. Returns how many it got. */
size_t cw_link_map_read(const struct cw_link_map *map, uint64_t address, void *buffer, size_t size);
/* The address of `struct r_debug`, by the program's dynamic section at `dynamic`; or 0. */
uint64_t cw_link_map_rendezvous(const struct cw_link_map *map, uint64_t dynamic, uint64_t bias);
void cw_link_map_walk(struct cw_link_map *map, uint64_t rendezvous);
/* Reaches the list from the data of the dynamic linker at `base`, and so past a break in it. */
void cw_link_map_search(struct cw_link_map *map, uint64_t base);
