#include "arch/floats.h"

#include "base/cursor.h"

static void narrow(const uint8_t *from, bool big_endian, uint8_t *to)
{
	union {
		uint64_t bits;
		double value;
	} wide = { .bits = cw_load(from, 8, big_endian) };
	union {
		uint32_t bits;
		float value;
	} single = { .value = (float)wide.value };

	cw_store(to, 4, big_endian, single.bits);
}

struct cw_bytes cw_float_register(const struct cw_arch *arch, struct cw_bytes saved, uint64_t dwarf)
{
	const struct cw_float_abi *abi = &arch->floats;
	struct cw_cursor cursor = cw_cursor_over(saved, false);
	uint64_t index = dwarf - abi->first_dwarf;

	if (index >= abi->count)
		return (struct cw_bytes){ 0 };
	cw_cursor_seek(&cursor, abi->offset + (abi->order ? abi->order[index] : index) * abi->size);
	return cw_take_bytes(&cursor, abi->size);
}

bool cw_value_in_register(const struct cw_arch *arch, bool big_endian, uint64_t dwarf,
			  struct cw_bytes image, uint8_t *ret, size_t size)
{
	const struct cw_float_abi *abi = &arch->floats;
	enum cw_float_placement placement =
		dwarf - abi->first_dwarf < abi->count ? abi->placement : CW_IN_LOW_BITS;

	if (!image.size || size > image.size)
		return false;
	if (placement == CW_AS_DOUBLE && size == 4 && image.size == 8)
		narrow(image.data, big_endian, ret);
	else
		memcpy(ret,
		       image.data +
			       (big_endian && placement == CW_IN_LOW_BITS ? image.size - size : 0),
		       size);
	return true;
}
