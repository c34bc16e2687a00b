#include "runtimes/python/line_table.h"

#include "base/cursor.h"

enum {
	NO_LINE_DELTA = -128, /* in 3.10 */
	/* The forms of an entry from 3.11 on. Those before ONE_LINE stay on the same line. */
	ONE_LINE = 10,
	NO_COLUMNS = 13,
	LONG_FORM = 14,
	NO_LOCATION = 15,
	ENTRY_START = 0x80,
	INSTRUCTION_SIZE = 2,
};

/* 3.9: pairs of steps, in bytes and in lines, to where the next line starts. */
static bool search_starts(struct cw_cursor table, uint64_t offset, uint32_t *line)
{
	for (uint64_t start = 0; cw_cursor_left(&table);) {
		start += cw_take(&table, 1);
		if (start > offset)
			break;
		*line += (uint32_t)cw_take_signed(&table, 1);
	}
	return !table.failed;
}

/* 3.10: pairs of a range's size and the step to its line. */
static bool search_ranges(struct cw_cursor table, uint64_t offset, uint32_t *line)
{
	for (uint64_t end = 0; cw_cursor_left(&table);) {
		end += cw_take(&table, 1);

		int64_t delta = cw_take_signed(&table, 1);
		if (delta != NO_LINE_DELTA)
			*line += (uint32_t)delta;
		if (end > offset) {
			*line = delta == NO_LINE_DELTA ? 0 : *line;
			return !table.failed;
		}
	}
	return false;
}

/* Six bits to a byte, the lowest first; the very lowest is the sign. */
static uint32_t take_signed_varint(struct cw_cursor *table)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 6) {
		uint32_t byte = (uint32_t)cw_take(table, 1);

		value |= (byte & 0x3f) << shift;
		if (!(byte & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries whose first byte has the top bit, a form, and a count of instructions. */
static bool search_locations(struct cw_cursor table, uint64_t offset, uint32_t *line)
{
	for (uint64_t end = 0; cw_cursor_left(&table);) {
		uint32_t head = (uint32_t)cw_take(&table, 1), form = head >> 3 & 0xf;

		if (!(head & ENTRY_START))
			continue; /* the columns of the entry before */
		if (form == NO_COLUMNS || form == LONG_FORM)
			*line += take_signed_varint(&table);
		else if (form >= ONE_LINE && form < NO_COLUMNS)
			*line += form - ONE_LINE;
		end += (uint64_t)((head & 7) + 1) * INSTRUCTION_SIZE;
		if (end > offset) {
			*line = form == NO_LOCATION ? 0 : *line;
			return !table.failed;
		}
	}
	return false;
}

bool cw_python_line_at(const struct cw_python_lines *lines, uint64_t offset, uint32_t *ret)
{
	struct cw_cursor table = cw_cursor_over(lines->table, false);

	*ret = lines->first_line;
	if (lines->minor <= 9)
		return search_starts(table, offset, ret);
	return lines->minor == 10 ? search_ranges(table, offset, ret)
				  : search_locations(table, offset, ret);
}
