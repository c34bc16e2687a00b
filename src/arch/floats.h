/* Where targets keep floating-point values: only variables need to know, never the unwinder. */
#pragma once

#include "arch/arch.h"

enum cw_long_double {
	CW_LONG_DOUBLE_UNKNOWN,
	CW_LONG_DOUBLE_EXTENDED, /* 80 bits, with an explicit integer bit */
	CW_LONG_DOUBLE_QUAD,
	CW_LONG_DOUBLE_PAIR, /* the sum of two doubles */
};

/* The format of a `long double` that is wider than a double. */
enum cw_long_double cw_long_double_format(const struct cw_arch *arch);

/*
 * Copies a value of `size` bytes, as it would lie in memory, from the register with that DWARF
 * number. `saved` is the thread's NT_FPREGSET. False if that does not hold such a register.
 */
bool cw_read_float_register(const struct cw_arch *arch, bool big_endian, struct cw_bytes saved,
			    uint64_t dwarf, uint8_t *ret, size_t size);
