#include "arch/floats.h"

#include "base/cursor.h"

#include <elf.h>

/* Where a value lies in a register that is wider than it. */
enum placement {
	LOW_BITS,
	HIGH_BITS,
	AS_DOUBLE, /* a float is widened */
};

struct float_abi {
	uint16_t elf_machine;
	uint8_t long_double;
	uint8_t first_dwarf, count, size, placement;
	uint16_t offset;
	const uint8_t *order; /* where DWARF does not count the registers in order */
};

static const uint8_t s390_order[] = { 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15 };

static const struct float_abi abis[] = {
	{ EM_X86_64, CW_LONG_DOUBLE_EXTENDED, 17, 16, 16, LOW_BITS, 160, NULL },
	{ EM_AARCH64, CW_LONG_DOUBLE_QUAD, 64, 32, 16, LOW_BITS, 0, NULL },
	{ EM_RISCV, CW_LONG_DOUBLE_QUAD, 32, 32, 8, LOW_BITS, 0, NULL },
	{ EM_LOONGARCH, CW_LONG_DOUBLE_QUAD, 32, 32, 8, LOW_BITS, 0, NULL },
	{ EM_S390, CW_LONG_DOUBLE_QUAD, 16, 16, 8, HIGH_BITS, 8, s390_order },
	{ EM_PPC64, CW_LONG_DOUBLE_PAIR, 32, 32, 8, AS_DOUBLE, 0, NULL },
	{ EM_PPC, CW_LONG_DOUBLE_PAIR, 32, 32, 8, AS_DOUBLE, 0, NULL },
	{ .elf_machine = EM_386, .long_double = CW_LONG_DOUBLE_EXTENDED },
	{ .elf_machine = EM_MIPS, .long_double = CW_LONG_DOUBLE_QUAD },
	{ .elf_machine = EM_SPARCV9, .long_double = CW_LONG_DOUBLE_QUAD },
	{ .elf_machine = EM_ALPHA, .long_double = CW_LONG_DOUBLE_QUAD },
};

static const struct float_abi *abi_of(const struct cw_arch *arch)
{
	static const struct float_abi unknown = { 0 };

	for (size_t i = 0; i < CW_COUNT(abis); i++) {
		if (abis[i].elf_machine == arch->elf_machine)
			return &abis[i];
	}
	return &unknown;
}

enum cw_long_double cw_long_double_format(const struct cw_arch *arch)
{
	return abi_of(arch)->long_double;
}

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
	const struct float_abi *abi = abi_of(arch);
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
	const struct float_abi *abi = abi_of(arch);
	enum placement placement =
		dwarf - abi->first_dwarf < abi->count ? abi->placement : LOW_BITS;

	if (!image.size || size > image.size)
		return false;
	if (placement == AS_DOUBLE && size == 4 && image.size == 8)
		narrow(image.data, big_endian, ret);
	else
		memcpy(ret,
		       image.data + (big_endian && placement == LOW_BITS ? image.size - size : 0),
		       size);
	return true;
}
