#include "loaders/kernel/orc_format.h"

#include "base/cursor.h"

enum {
	ENTRY_SIZE = 6,
	SAMPLE = 512,
};

/*
 * Every function begins with the same entry: a call's frame, 8 bytes above sp, with bp unchanged.
 * Each format spells that in its own way, and in the others those bits mean something absurd.
 */
static const uint16_t function_entry_flags[] = {
	[CW_ORC_TWO_BIT_TYPE] = 0x005,
	[CW_ORC_THREE_BIT_TYPE] = 0x205,
	[CW_ORC_RENUMBERED] = 0x203,
};

enum cw_orc_format cw_detect_orc_format(struct cw_dump *dump, const struct cw_kernel_module *image)
{
	uint8_t entries[SAMPLE * ENTRY_SIZE];
	size_t size =
		cw_dump_read(dump, image->orc_entries + image->orc_count / 2 * ENTRY_SIZE, entries,
			     (size_t)CW_MIN(image->orc_count / 2, SAMPLE) * ENTRY_SIZE);

	for (enum cw_orc_format format = CW_ORC_TWO_BIT_TYPE; format <= CW_ORC_RENUMBERED;
	     format++) {
		size_t all = 0, fitting = 0;

		for (size_t at = 0; at + ENTRY_SIZE <= size; at += ENTRY_SIZE) {
			if (cw_load(entries + at, 4, false) != 8)
				continue;
			all++;
			fitting +=
				cw_load(entries + at + 4, 2, false) == function_entry_flags[format];
		}
		if (fitting > all / 2)
			return format;
	}
	return CW_ORC_UNKNOWN;
}
