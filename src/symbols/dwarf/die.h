/* Abbreviations, and stepping through DIEs with them. */
#pragma once

#include "symbols/dwarf/reader.h"

const struct cw_abbreviations *cw_dwarf_abbreviations(struct cw_dwarf_reader *reader,
						      uint64_t offset,
						      struct cw_dwarf_format format);
/* NULL at the end of a list of children, and when the cursor fails. */
const struct cw_abbreviation *cw_die_start(const struct cw_dwarf_unit *unit,
					   struct cw_cursor *cursor);
/* One of these two must follow. */
void cw_die_read(const struct cw_dwarf_unit *unit, struct cw_cursor *cursor,
		 const struct cw_abbreviation *abbreviation, struct cw_die *die);
void cw_die_skip(const struct cw_dwarf_unit *unit, struct cw_cursor *cursor,
		 const struct cw_abbreviation *abbreviation);
struct cw_dwarf_value cw_dwarf_take_value(struct cw_cursor *cursor, uint64_t form,
					  struct cw_dwarf_format format);

/* Most numbers in DWARF fit one byte. */
static inline uint64_t cw_dwarf_uleb(struct cw_cursor *cursor)
{
	if (!cursor->failed && cursor->pos < cursor->size && cursor->data[cursor->pos] < 0x80)
		return cursor->data[cursor->pos++];
	return cw_take_uleb(cursor);
}
