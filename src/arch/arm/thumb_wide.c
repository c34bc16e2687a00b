/* Lowers the 32-bit Thumb-2 instructions to the neutral operations. */
#include "arch/arm/lower.h"

enum {
	NOP = 0xf3af8000
};

/* The 12 bits of an immediate, which lie in three places. */
static uint32_t twelve_bits(uint32_t word)
{
	return cw_field(word, 26, 26) << 11 | cw_field(word, 14, 12) << 8 | cw_field(word, 7, 0);
}

static int32_t expand_immediate(uint32_t bits)
{
	static const uint32_t repeats[] = { 1, 0x00010001, 0x01000100, 0x01010101 };

	if (bits < 0x400)
		return (int32_t)((bits & 0xff) * repeats[bits >> 8]);
	return cw_arm_rotate(0x80 | (bits & 0x7f), bits >> 7);
}

static struct cw_arm_operand shifted_register(uint32_t word)
{
	struct cw_arm_operand operand = cw_arm_register(
		cw_field(word, 3, 0), cw_field(word, 14, 12) << 2 | cw_field(word, 7, 6));

	operand.is_opaque = cw_field(word, 5, 4) != 0;
	return operand;
}

/* Where the pc would stand, it means that there is no result, or no first operand. */
static bool lower_data(struct cw_arm_lowering *l, uint32_t word, struct cw_arm_operand operand)
{
	static const uint8_t operations[16] = {
		[0] = CW_ARM_AND, [1] = CW_ARM_BIC,  [2] = CW_ARM_ORR,
		[8] = CW_ARM_ADD, [13] = CW_ARM_SUB,
	};
	unsigned code = cw_field(word, 24, 21), reg = cw_field(word, 11, 8);
	unsigned first = cw_field(word, 19, 16);
	enum cw_arm_operation operation = operations[code];
	bool sets_flags = cw_flag(word, 20);

	if (reg == CW_ARM_PC)
		operation = operation == CW_ARM_SUB ? CW_ARM_CMP : CW_ARM_TEST;
	else if (first == CW_ARM_PC)
		operation = code == 2 ? CW_ARM_MOV : CW_ARM_MVN;
	if (sets_flags)
		cw_forget_comparison(l->insn);
	cw_arm_compute(l, operation, reg, first, operand);
	return (reg != CW_ARM_PC || sets_flags) && (first != CW_ARM_PC || code == 2 || code == 3);
}

static bool lower_plain_immediate(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned operation = cw_field(word, 24, 20), reg = cw_field(word, 11, 8);
	unsigned first = cw_field(word, 19, 16);

	l->pc &= ~3u;
	if (operation == 0 || operation == 10)
		cw_arm_compute(l, operation ? CW_ARM_SUB : CW_ARM_ADD, reg, first,
			       cw_arm_constant(twelve_bits(word)));
	else if (operation == 4 || operation == 12)
		cw_arm_move_half(l, reg, first << 12 | twelve_bits(word), operation == 12);
	else
		cw_arm_clobber(l, reg);
	return reg != CW_ARM_PC && operation % 2 == 0;
}

static bool lower_control(struct cw_arm_lowering *l, uint32_t word)
{
	uint32_t sign = cw_flag(word, 26), j1 = cw_flag(word, 13), j2 = cw_flag(word, 11);
	uint32_t low = cw_field(word, 10, 0) << 1, condition = cw_field(word, 25, 22);
	bool links = cw_flag(word, 14), to_thumb = cw_flag(word, 12);

	if (links || to_thumb) {
		uint32_t high = sign << 2 | (j1 == sign) << 1 | (j2 == sign);
		cw_arm_branch(l, links ? CW_FLOW_CALL : CW_FLOW_JUMP,
			      cw_sign_extend(high << 22 | cw_field(word, 25, 16) << 12 | low, 25),
			      to_thumb);
		return to_thumb || !(word & 1);
	}
	if (condition < CW_ARM_ALWAYS) {
		uint32_t high = sign << 2 | j2 << 1 | j1;
		cw_arm_branch(l, CW_FLOW_JUMP,
			      cw_sign_extend(high << 18 | cw_field(word, 21, 16) << 12 | low, 21),
			      true);
		l->insn->condition = cw_arm_condition(condition);
	} else if (sign) { /* udf */
		l->insn->flow = CW_FLOW_STOP;
	} else if (cw_matches(word, 0xffe00000, 0xf3e00000)) { /* mrs */
		cw_arm_clobber(l, cw_field(word, 11, 8));
	}
	l->insn->is_padding = word == NOP;
	return true;
}

static bool lower_single(struct cw_arm_lowering *l, uint32_t word)
{
	struct cw_arm_access access = { .loads = cw_flag(word, 20),
					.is_signed = cw_flag(word, 24),
					.reg = cw_field(word, 15, 12),
					.size = 1 << cw_field(word, 22, 21),
					.base = cw_field(word, 19, 16) };

	if (access.base == CW_ARM_PC || cw_flag(word, 23)) {
		access.offset = cw_arm_constant(word & 0xfff);
		access.subtracts = !cw_flag(word, 23);
	} else if (cw_flag(word, 11)) {
		access.offset = cw_arm_constant(word & 0xff);
		access.subtracts = !cw_flag(word, 9);
		access.offset_after = !cw_flag(word, 10);
		access.writes_back = cw_flag(word, 8);
	} else if (!cw_field(word, 10, 6)) {
		access.offset = cw_arm_register(cw_field(word, 3, 0), cw_field(word, 5, 4));
	} else {
		return false;
	}
	if (access.reg != CW_ARM_PC || access.size == 4) /* else a prefetch */
		cw_arm_access(l, access);
	return access.size <= 4;
}

/* tbb and tbh: the table has half the distance to each case. */
static void lower_table_branch(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned base = cw_field(word, 19, 16), scale = cw_field(word, 4, 4);
	bool follows = base == CW_ARM_PC;
	struct cw_insn *insn = l->insn;

	cw_op_index(cw_emit_memory(insn, CW_OP_LOAD, CW_TEMP, follows ? CW_NO_REG : base,
				   follows ? l->pc : 0, 1 << scale),
		    cw_field(word, 3, 0), scale);
	cw_op_index(cw_emit(insn, CW_OP_SET, CW_TEMP, CW_NO_REG, l->pc | 1), CW_TEMP, 1);
	insn->flow = CW_FLOW_JUMP;
	insn->target_reg = CW_TEMP;
}

static void lower_exclusive(struct cw_arm_lowering *l, uint32_t word)
{
	bool loads = cw_flag(word, 20), is_word = !cw_flag(word, 23);

	cw_arm_touch(l, loads, cw_field(word, 19, 16), is_word ? (word & 0xff) * 4 : 0);
	if (loads)
		cw_arm_clobber(l, cw_field(word, 15, 12));
	/* The status of a store, or the second register of a load. */
	cw_arm_clobber(l, loads || is_word ? cw_field(word, 11, 8) : cw_field(word, 3, 0));
}

static bool lower_multiple(struct cw_arm_lowering *l, uint32_t word)
{
	bool loads = cw_flag(word, 20), writes_back = cw_flag(word, 21);
	bool steps_first = cw_flag(word, 24), ascends = cw_flag(word, 23);
	unsigned base = cw_field(word, 19, 16);

	if (!cw_flag(word, 22)) {
		cw_arm_block(l, (struct cw_arm_block){ .loads = loads,
						       .descends = !ascends,
						       .steps_first = steps_first,
						       .writes_back = writes_back,
						       .base = base,
						       .registers = cw_field(word, 15, 0) });
		return steps_first != ascends && !cw_flag(word, CW_ARM_SP);
	}
	if (steps_first || writes_back)
		cw_arm_access(l,
			      (struct cw_arm_access){ .loads = loads,
						      .is_pair = true,
						      .reg = cw_field(word, 15, 12),
						      .second = cw_field(word, 11, 8),
						      .size = 4,
						      .base = base,
						      .offset = cw_arm_constant((word & 0xff) << 2),
						      .subtracts = !ascends,
						      .offset_after = !steps_first,
						      .writes_back = writes_back });
	else if (cw_matches(word, 0xfff0ffe0, 0xe8d0f000))
		lower_table_branch(l, word);
	else
		lower_exclusive(l, word);
	return true;
}

/* Shifts by a register, extensions, multiplications and divisions. */
static bool lower_arithmetic(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned reg = cw_field(word, 11, 8), low = cw_field(word, 15, 12);

	if (cw_matches(word, 0xffbff0f0, 0xfa1ff080)) /* uxth, uxtb */
		cw_arm_compute(l, CW_ARM_AND, reg, cw_field(word, 3, 0),
			       cw_arm_constant(cw_flag(word, 22) ? 0xff : 0xffff));
	else
		cw_arm_clobber(l, reg);
	if (cw_field(word, 24, 23) == 3)
		cw_arm_clobber(l, low);
	return reg != CW_ARM_PC && (cw_flag(word, 24) || low == CW_ARM_PC);
}

bool cw_thumb_lower_wide(struct cw_arm_lowering *l, uint32_t word)
{
	if (cw_field(word, 31, 27) == 0x1e) {
		if (cw_flag(word, 15))
			return lower_control(l, word);
		if (cw_flag(word, 25))
			return lower_plain_immediate(l, word);
		return lower_data(l, word, cw_arm_constant(expand_immediate(twelve_bits(word))));
	}
	if (cw_flag(word, 26)) {
		if (cw_field(word, 25, 24) != 3) /* else vector arithmetic */
			cw_arm_coprocessor(l, word);
		return true;
	}
	if (cw_matches(word, 0xff100000, 0xf9000000)) {
		cw_arm_vector_access(l, word);
		return true;
	}
	if (cw_flag(word, 28))
		return cw_flag(word, 25) ? lower_arithmetic(l, word) : lower_single(l, word);
	if (cw_flag(word, 25))
		return !cw_flag(word, 15) && lower_data(l, word, shifted_register(word));
	return lower_multiple(l, word);
}
