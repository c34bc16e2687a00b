/* What must hold of every decoder, whatever bytes it is given. */
#include "arch/arch.h"
#include "base/map.h"
#include "unit.h"

enum {
	ROUNDS = 100000,
	LONGEST = 16,
};

static bool is_register(unsigned reg)
{
	return reg < CW_OP_REGS || reg == CW_NO_REG;
}

static bool is_well_formed(const struct cw_insn *insn, size_t available)
{
	bool ok = insn->size && insn->size <= available && insn->op_count <= CW_MAX_OPS &&
		  is_register(insn->target_reg);

	for (const struct cw_op *op = insn->ops; ok && op < insn->ops + insn->op_count; op++)
		ok = is_register(op->reg) && is_register(op->base) && is_register(op->index) &&
		     op->shift < 64;
	return ok;
}

static bool survives_random_bytes(const struct cw_arch *arch)
{
	uint8_t bytes[LONGEST];
	struct cw_insn insn;

	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t noise = cw_hash(CW_HASH_SEED, &round, sizeof(round));
		size_t size = round % 4 ? LONGEST : round / 4 % LONGEST;
		/* The bytes end with the array, so that a sanitizer sees a read past them. */
		struct cw_code_bytes code = { 0x10000 | (round / 64 & arch->mode_bits),
					      { bytes + LONGEST - size, size },
					      round / 128 % 2 };

		for (size_t at = 0; at < LONGEST; at++) {
			noise = cw_hash(noise, &at, sizeof(at));
			bytes[at] = (uint8_t)(noise >> 32);
		}
		if (cw_decode(arch, &code, &insn) && !is_well_formed(&insn, size))
			return false;
	}
	return true;
}

TEST(random_bytes_give_well_formed_instructions)
{
	for (const struct cw_arch *const *arch = cw_arches; *arch; arch++)
		CU_assertImplementation(survives_random_bytes(*arch), __LINE__, (*arch)->name,
					__FILE__, "", CU_FALSE);
}
