#include "arch/arch.h"

const struct cw_arch *cw_arch_for_elf(unsigned machine, unsigned word, uint32_t flags)
{
	for (const struct cw_arch *const *arch = cw_arches; *arch; arch++)
		if ((*arch)->elf_machine == machine && (*arch)->word == word &&
		    (flags & (*arch)->elf_flags_mask) == (*arch)->elf_flags)
			return *arch;
	return NULL;
}

const struct cw_arch *cw_arch_for_core(unsigned machine, unsigned word, uint32_t flags,
				       size_t prstatus_size)
{
	for (const struct cw_arch *const *arch = cw_arches; *arch; arch++)
		if ((*arch)->elf_machine == machine && (*arch)->word == word &&
		    (*arch)->core.prstatus_size == prstatus_size)
			return *arch;
	return cw_arch_for_elf(machine, word, flags);
}

const char *cw_arch_name(const struct cw_arch *arch, bool big_endian)
{
	return big_endian && arch->big_endian_name ? arch->big_endian_name : arch->name;
}

unsigned cw_arch_dwarf_register(const struct cw_arch *arch, uint64_t dwarf)
{
	for (unsigned reg = 0; reg < arch->register_count; reg++)
		if (arch->registers[reg].dwarf >= 0 &&
		    (uint64_t)arch->registers[reg].dwarf == dwarf)
			return reg;
	return CW_NO_REG;
}

bool cw_decode(const struct cw_arch *arch, const struct cw_code_bytes *code, struct cw_insn *ret)
{
	/* The operations are left alone: clearing them would cost more than decoding. */
	__builtin_memset(ret, 0, offsetof(struct cw_insn, ops));
	ret->target_reg = CW_NO_REG;
	return arch->decode && arch->decode(code, ret);
}
