#include "loaders/kernel/orc_format.h"

#include "base/cursor.h"

enum {
	ENTRY_SIZE = 6,
	SAMPLE = 512,
	BP = 4, /* in every format; a kernel with frame pointers counts most frames from it */
};

/*
 * Most entries are of a call's frame, counted from sp, in which bp is unchanged or saved. Each
 * format spells those two in its own way, and in the others the same bits mean something absurd.
 */
static const uint16_t usual_flags[][2] = {
	[CW_ORC_TWO_BIT_TYPE] = { 0x005, 0x015 },
	[CW_ORC_THREE_BIT_TYPE] = { 0x205, 0x215 },
	[CW_ORC_RENUMBERED] = { 0x203, 0x283 },
};

static bool fits(enum cw_orc_format format, struct cw_bytes entries, bool saves_bp)
{
	size_t all = 0, fitting = 0;

	for (size_t at = 0; at + ENTRY_SIZE <= entries.size; at += ENTRY_SIZE) {
		const uint8_t *entry = entries.data + at;
		uint64_t flags = cw_load(entry + 4, 2, false);

		if (!cw_load(entry, 2, false) || (cw_load(entry + 2, 2, false) != 0) != saves_bp ||
		    (flags & 0xf) == BP)
			continue;
		all++;
		fitting += flags == usual_flags[format][saves_bp];
	}
	return fitting > all / 2;
}

enum cw_orc_format cw_detect_orc_format(struct cw_dump *dump, const struct cw_kernel_module *image)
{
	uint8_t bytes[SAMPLE * ENTRY_SIZE];
	size_t size = (size_t)CW_MIN(image->orc_count / 2, SAMPLE) * ENTRY_SIZE;
	struct cw_bytes entries = {
		bytes, cw_dump_read(dump, image->orc_entries + image->orc_count / 2 * ENTRY_SIZE,
				    bytes, size)
	};

	for (enum cw_orc_format format = CW_ORC_TWO_BIT_TYPE; format <= CW_ORC_RENUMBERED; format++)
		if (fits(format, entries, false) && fits(format, entries, true))
			return format;
	return CW_ORC_UNKNOWN;
}
