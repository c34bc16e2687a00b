/* Lowers the 16-bit Thumb instructions to the neutral operations. */
#include "arch/arm/lower.h"

#include "base/cursor.h"

enum {
	MOV_R8_R8 = 0x46c0,
	NOP = 0xbf00,
};

static unsigned size_of(uint32_t first_half)
{
	return first_half >= 0xe800 ? 4 : 2;
}

/* Shifts, and sums, moves and comparisons of low registers and small constants. */
static void lower_basic(struct cw_arm_lowering *l, uint32_t half)
{
	static const uint8_t with_byte[] = { CW_ARM_MOV, CW_ARM_CMP, CW_ARM_ADD, CW_ARM_SUB };
	unsigned operation = cw_field(half, 13, 11), reg = cw_field(half, 2, 0);
	unsigned first = cw_field(half, 5, 3), second = cw_field(half, 8, 6);

	cw_forget_comparison(l->insn);
	if (operation >= 4)
		cw_arm_compute(l, with_byte[operation - 4], cw_field(half, 10, 8),
			       cw_field(half, 10, 8), cw_arm_constant(half & 0xff));
	else if (operation == 3)
		cw_arm_compute(l, cw_flag(half, 9) ? CW_ARM_SUB : CW_ARM_ADD, reg, first,
			       cw_flag(half, 10) ? cw_arm_constant(second)
						 : cw_arm_register(second, 0));
	else if (operation == 0)
		cw_arm_compute(l, CW_ARM_MOV, reg, 0,
			       cw_arm_register(first, cw_field(half, 10, 6)));
	else
		cw_arm_clobber(l, reg);
}

static void lower_logic(struct cw_arm_lowering *l, uint32_t half)
{
	static const uint8_t operations[16] = {
		[8] = CW_ARM_TEST, [10] = CW_ARM_CMP, [11] = CW_ARM_TEST
	};
	unsigned operation = cw_field(half, 9, 6), reg = cw_field(half, 2, 0);
	struct cw_arm_operand operand = cw_arm_register(cw_field(half, 5, 3), 0);

	cw_forget_comparison(l->insn);
	if (operation == 9) /* negs */
		cw_arm_compute(l, CW_ARM_SUB, reg, CW_NO_REG, operand);
	else
		cw_arm_compute(l, operations[operation], reg, reg, operand);
}

static void lower_high_registers(struct cw_arm_lowering *l, uint32_t half)
{
	static const uint8_t operations[] = { CW_ARM_ADD, CW_ARM_CMP, CW_ARM_MOV };
	unsigned operation = cw_field(half, 9, 8), other = cw_field(half, 6, 3);
	unsigned reg = cw_field(half, 7, 7) << 3 | cw_field(half, 2, 0);

	if (operation == 3)
		cw_arm_exchange(l, other, cw_flag(half, 7));
	else
		cw_arm_compute(l, operations[operation], reg, reg, cw_arm_register(other, 0));
}

static void lower_access(struct cw_arm_lowering *l, uint32_t half)
{
	static const uint8_t indexed_sizes[] = { 4, 2, 1, 1, 4, 2, 1, 2 };
	struct cw_arm_access access = { .loads = cw_flag(half, 11),
					.reg = cw_field(half, 2, 0),
					.base = cw_field(half, 5, 3),
					.size = 4 };
	unsigned group = cw_field(half, 15, 12), operation = cw_field(half, 11, 9);

	if (group == 4 || group == 9) {
		access.reg = cw_field(half, 10, 8);
		access.base = group == 4 ? CW_ARM_PC : CW_ARM_SP;
		access.offset = cw_arm_constant((half & 0xff) << 2);
	} else if (group == 5) {
		access.loads = operation >= 3;
		access.is_signed = operation % 4 == 3;
		access.size = indexed_sizes[operation];
		access.offset = cw_arm_register(cw_field(half, 8, 6), 0);
	} else {
		access.size = group == 6 ? 4 : group - 6;
		access.offset = cw_arm_constant((int64_t)cw_field(half, 10, 6) * access.size);
	}
	cw_arm_access(l, access);
}

/*
 * An IT whose instructions all have one condition amounts to a branch around them, which keeps
 * what they do exact: conditional epilogues are written so.
 */
static void lower_if_then(struct cw_arm_lowering *l, uint32_t half, struct cw_bytes bytes)
{
	unsigned condition = cw_field(half, 7, 4), mask = cw_field(half, 3, 0);
	unsigned count = 4 - (unsigned)__builtin_ctz(mask), end = 2, left = count;
	unsigned later = mask >> (5 - count),
		 all_then = condition & 1 ? (1u << (count - 1)) - 1 : 0;

	for (; left && end + 2 <= bytes.size; left--)
		end += size_of((uint32_t)cw_load(bytes.data + end, 2, false));
	if (left || later != all_then) {
		l->insn->predicates = (uint8_t)count;
	} else if (condition < CW_ARM_ALWAYS) {
		cw_arm_branch(l, CW_FLOW_JUMP, (int64_t)end - 4, true);
		l->insn->condition = cw_arm_condition(condition ^ 1);
	}
}

static void lower_push_or_pop(struct cw_arm_lowering *l, uint32_t half)
{
	bool pops = cw_flag(half, 11);
	unsigned extra = cw_field(half, 8, 8) << (pops ? CW_ARM_PC : CW_ARM_LR);

	cw_arm_block(l, (struct cw_arm_block){ .loads = pops,
					       .descends = !pops,
					       .steps_first = !pops,
					       .writes_back = true,
					       .base = CW_ARM_SP,
					       .registers = extra | (half & 0xff) });
}

static bool lower_miscellaneous(struct cw_arm_lowering *l, uint32_t half, struct cw_bytes bytes)
{
	unsigned group = cw_field(half, 11, 8), reg = cw_field(half, 2, 0);

	if (group == 0) {
		cw_arm_compute(l, cw_flag(half, 7) ? CW_ARM_SUB : CW_ARM_ADD, CW_ARM_SP, CW_ARM_SP,
			       cw_arm_constant((half & 0x7f) << 2));
	} else if (cw_matches(group, 5, 1)) { /* cbz, cbnz */
		cw_arm_branch(l, CW_FLOW_JUMP,
			      cw_field(half, 9, 9) << 6 | cw_field(half, 7, 3) << 1, true);
		l->insn->condition = CW_IF_OTHER;
	} else if (cw_matches(group, 6, 4)) {
		lower_push_or_pop(l, half);
	} else if (group == 2 && cw_flag(half, 7)) { /* uxth, uxtb */
		cw_arm_compute(l, CW_ARM_AND, reg, cw_field(half, 5, 3),
			       cw_arm_constant(cw_flag(half, 6) ? 0xff : 0xffff));
	} else if (group == 2 || group == 10) { /* sxth, sxtb, rev */
		cw_arm_clobber(l, reg);
	} else if (group == 14) { /* bkpt */
		l->insn->flow = CW_FLOW_STOP;
	} else if (group == 15 && (half & 0xf)) {
		lower_if_then(l, half, bytes);
	} else {
		return group == 15;
	}
	return true;
}

static void lower_conditional_branch(struct cw_arm_lowering *l, uint32_t half)
{
	unsigned condition = cw_field(half, 11, 8);

	if (condition == 15) {
		cw_arm_system_call(l);
	} else if (condition == 14) { /* udf */
		l->insn->flow = CW_FLOW_STOP;
	} else {
		cw_arm_branch(l, CW_FLOW_JUMP, cw_signed_field(half, 7, 0) * 2, true);
		l->insn->condition = cw_arm_condition(condition);
	}
}

static bool lower_narrow(struct cw_arm_lowering *l, uint32_t half, struct cw_bytes bytes)
{
	unsigned reg = cw_field(half, 10, 8);

	if (half < 0x4000) {
		lower_basic(l, half);
	} else if (half < 0x4400) {
		lower_logic(l, half);
	} else if (half < 0x4800) {
		lower_high_registers(l, half);
	} else if (half < 0xa000) {
		lower_access(l, half);
	} else if (half < 0xb000) { /* adr, and its like for sp */
		l->pc &= ~3u;
		cw_arm_compute(l, CW_ARM_ADD, reg, cw_flag(half, 11) ? CW_ARM_SP : CW_ARM_PC,
			       cw_arm_constant((half & 0xff) << 2));
	} else if (half < 0xc000) {
		return lower_miscellaneous(l, half, bytes);
	} else if (half < 0xd000) {
		cw_arm_block(l, (struct cw_arm_block){ .loads = cw_flag(half, 11),
						       .writes_back = true,
						       .base = reg,
						       .registers = half & 0xff });
	} else if (half < 0xe000) {
		lower_conditional_branch(l, half);
	} else {
		cw_arm_branch(l, CW_FLOW_JUMP, cw_signed_field(half, 10, 0) * 2, true);
	}
	return true;
}

bool cw_thumb_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	struct cw_arm_lowering l = { .insn = insn,
				     .pc = (uint32_t)code->address + 3,
				     .thumb = true };
	struct cw_cursor cursor = cw_cursor_over(code->bytes, false);
	uint32_t word = (uint32_t)cw_take(&cursor, 2);

	insn->size = (uint8_t)size_of(word);
	if (insn->size == 4)
		word = word << 16 | (uint32_t)cw_take(&cursor, 2);
	if (cursor.failed)
		return false;
	if (insn->size == 4)
		return cw_thumb_lower_wide(&l, word);
	insn->is_padding = !word || word == NOP || word == MOV_R8_R8;
	return insn->is_padding || lower_narrow(&l, word, code->bytes);
}
