/* Reads values out of floating-point registers: only variables need to know, never the unwinder. */
#pragma once

#include "arch/arch.h"

/* The register with that DWARF number, within a thread's NT_FPREGSET; empty if it is not there. */
struct cw_bytes cw_float_register(const struct cw_arch *arch, struct cw_bytes saved,
				  uint64_t dwarf);
/* Copies a value of `size` bytes, as it would lie in memory, out of any register's `image`. */
bool cw_value_in_register(const struct cw_arch *arch, bool big_endian, uint64_t dwarf,
			  struct cw_bytes image, uint8_t *ret, size_t size);
