#include "arch/go_abi.h"

#include <elf.h>

static const struct cw_go_abi ports[] = {
	{ .elf_machine = EM_X86_64,
	  .g_dwarf = 14,
	  .g_needs_register_abi = true,
	  .saved_fp = CW_GO_FP_AT_TOP },
	{ .elf_machine = EM_386, .g_dwarf = -1 },
	{ .elf_machine = EM_AARCH64,
	  .g_dwarf = 28,
	  .injected_size = 16,
	  .saved_fp = CW_GO_FP_BELOW_SP },
	{ .elf_machine = EM_ARM, .g_dwarf = 10 },
	{ .elf_machine = EM_RISCV, .g_dwarf = 27 },
	{ .elf_machine = EM_LOONGARCH, .g_dwarf = 22 },
	{ .elf_machine = EM_PPC64, .g_dwarf = 30, .injected_size = 32 },
	{ .elf_machine = EM_S390, .g_dwarf = 13 },
	{ .elf_machine = EM_MIPS, .g_dwarf = 30 },
};

const struct cw_go_abi *cw_go_abi_for(const struct cw_arch *arch)
{
	for (size_t i = 0; i < CW_COUNT(ports); i++)
		if (ports[i].elf_machine == arch->elf_machine)
			return &ports[i];
	return NULL;
}
