/* Writes the answers of `corewalk symbolize --exe` to standard output, as they come. */
#pragma once

#include "base/map.h"
#include "symbols/symbols.h"

/* Set `json` in a zeroed one. */
struct cw_place_writer {
	bool json;
	bool failed; /* memory ran out */
	size_t written;
	struct cw_map encoded; /* each string is encoded once, and known by its address */
	struct cw_arena arena;
};

void cw_place_writer_begin(struct cw_place_writer *writer, const struct cw_module *module);
void cw_place_writer_add(struct cw_place_writer *writer, uint64_t address, struct cw_places places);
/* Also releases the writer. Text has no room for the warnings, which go to standard error. */
void cw_place_writer_end(struct cw_place_writer *writer, const struct cw_warnings *warnings);
