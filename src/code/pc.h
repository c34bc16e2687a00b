/* Code addresses, and the bits in them that are no part of the address. */
#pragma once

#include "arch/arch.h"
#include "dump/dump.h"

/* An instruction that is about to run, or the return address of a call that is under way. */
struct cw_goal {
	uint64_t pc;
	bool interrupted;
};

/* A pc as a report shows it. */
static inline uint64_t cw_plain_pc(const struct cw_arch *arch, uint64_t pc)
{
	return cw_arch_address(arch, pc) & ~(arch->mode_bits | arch->non_address_bits);
}

/* A saved return address as a pc: authentication and privilege bits go, mode bits stay. */
static inline uint64_t cw_return_pc(const struct cw_dump *dump, uint64_t saved)
{
	const struct cw_arch *arch = dump->arch;
	uint64_t pac = dump->pointer_auth_bits ? dump->pointer_auth_bits : arch->pointer_auth_bits;
	uint64_t pc = saved & ~arch->non_address_bits & ~pac;

	/* A kernel's addresses have those bits set. */
	if (dump->kernel && (saved & CW_BIT(55)))
		pc |= pac;
	return pc ? cw_arch_address(arch, pc + arch->return_offset) : 0;
}
