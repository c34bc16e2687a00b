/* Finds the jumps into a stretch of x86 code, without decoding. */
#include "arch/x86/x86.h"

#include "base/cursor.h"

#include <string.h>

static size_t find_byte(const uint8_t *bytes, size_t size, uint8_t wanted)
{
	const uint8_t *found = memchr(bytes, wanted, size);

	return found ? (size_t)(found - bytes) : size;
}

/* For 64 KB at a time, the displacements that lead into the target have one of two third bytes. */
static size_t skip_to_candidate(struct cw_bytes code, size_t at, uint32_t distance, uint32_t span)
{
	uint32_t least = distance - (uint32_t)at, most = least + span - 1;
	size_t run = CW_MIN((size_t)(least & 0xffff), code.size - at - 4);

	if (least >> 16 != most >> 16)
		run = find_byte(code.data + at + 2, CW_MIN(run, 256), (uint8_t)(most >> 16));
	return at + find_byte(code.data + at + 2, run, (uint8_t)(least >> 16));
}

/* Looks for `jmp rel32` and `jcc rel32` at every byte, far faster than decoding would be. */
size_t cw_x86_find_far_jump(const struct cw_code_bytes *code, struct cw_range target)
{
	const uint8_t *bytes = code->bytes.data;
	uint32_t origin = (uint32_t)(code->address + 4 - target.start);
	uint32_t span = (uint32_t)(target.end - target.start);

	for (size_t at = 1; at + 4 <= code->bytes.size; at++) {
		at = skip_to_candidate(code->bytes, at, -origin, span);
		if (at + 4 > code->bytes.size ||
		    (uint32_t)(origin + at + cw_load(bytes + at, 4, false)) >= span)
			continue;
		if (bytes[at - 1] == 0xe9)
			return at - 1;
		if (at >= 2 && bytes[at - 2] == 0x0f && (bytes[at - 1] & 0xf0) == 0x80)
			return at - 2;
	}
	return code->bytes.size;
}
