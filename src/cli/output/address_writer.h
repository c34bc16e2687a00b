/* Writes the answers of `corewalk symbolize --exe` to standard output, batch by batch. */
#pragma once

#include "base/map.h"
#include "symbols/symbols.h"

/* Set `json` in a zeroed one. */
struct cw_address_writer {
	bool json;
	bool has_answered;
	/* Strings are known by their addresses. Neighbouring answers share most of theirs. */
	struct cw_encoded_string {
		const char *text, *encoded;
		size_t size;
	} recent[251];
	struct cw_map json_strings;
	struct cw_arena arena;
	CW_VECTOR(char) pending;
};

void cw_address_writer_begin(struct cw_address_writer *writer, const struct cw_module *module);
/* Makes room for about that many answers. */
void cw_address_writer_expect(struct cw_address_writer *writer, size_t count);
/* Composes an answer, and says where in the pending text it is. */
struct cw_range cw_address_writer_compose(struct cw_address_writer *writer, uint64_t address,
					  struct cw_source_frames frames);
/* Writes the composed answers in this order, and forgets them. */
void cw_address_writer_flush(struct cw_address_writer *writer, const struct cw_range *answers,
			     size_t count);
/* Also releases the writer. Text has no room for the warnings, which go to standard error. */
void cw_address_writer_end(struct cw_address_writer *writer, const struct cw_warnings *warnings);
