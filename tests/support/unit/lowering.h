/* Checks a decoder by writing out, in one line, what it makes of an instruction. */
#pragma once

#include "arch/arch.h"

enum {
	LOWERING_ADDRESS = 0x10000
};

/*
 * `lowered` lists, with "; " between them: the operations ("r3 = [r1+8]:4s", "[sp-8]:8 = ?"), the
 * clobbers ("lose r3 r4"), and the flow ("jump 0x10008 if >, delay"). It is "invalid" for bytes
 * that are no instruction.
 */
struct lowering_case {
	const char *hex; /* as the bytes lie in memory, at LOWERING_ADDRESS */
	const char *assembly, *lowered;
};

void describe_lowering(const struct cw_arch *arch, const struct cw_code_bytes *code, char *text,
		       size_t size);
void check_lowerings(const struct cw_arch *arch, bool big_endian, const struct lowering_case *cases,
		     size_t count);
/* For an instruction set that a mode bit in the address picks. */
void check_lowerings_at(const struct cw_arch *arch, uint64_t address, bool big_endian,
			const struct lowering_case *cases, size_t count);
