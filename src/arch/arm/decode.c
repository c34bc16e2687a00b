/* Lowers the ARM instruction set (A32) to the neutral operations. */
#include "arch/arm/lower.h"

#include "base/cursor.h"

enum {
	UNCONDITIONAL = 15,
	MOV_R0_R0 = 0xe1a00000,
	NOP = 0xe320f000,
	MOV_LR_PC = 0x01a0e00f,
};

static struct cw_arm_operand shifted_register(uint32_t word)
{
	struct cw_arm_operand operand =
		cw_arm_register(cw_field(word, 3, 0), cw_field(word, 11, 7));

	operand.is_opaque = cw_field(word, 6, 4) != 0;
	return operand;
}

static void lower_data(struct cw_arm_lowering *l, uint32_t word)
{
	static const uint8_t operations[16] = {
		[0] = CW_ARM_AND,  [2] = CW_ARM_SUB,  [4] = CW_ARM_ADD,   [8] = CW_ARM_TEST,
		[9] = CW_ARM_TEST, [10] = CW_ARM_CMP, [11] = CW_ARM_TEST, [12] = CW_ARM_ORR,
		[13] = CW_ARM_MOV, [14] = CW_ARM_BIC, [15] = CW_ARM_MVN,
	};
	struct cw_arm_operand operand = shifted_register(word);

	if (cw_flag(word, 25))
		operand = cw_arm_constant(cw_arm_rotate(word & 0xff, cw_field(word, 11, 8) * 2));
	if (cw_flag(word, 20))
		cw_forget_comparison(l->insn);
	cw_arm_compute(l, operations[cw_field(word, 24, 21)], cw_field(word, 15, 12),
		       cw_field(word, 19, 16), operand);
}

/* The fields that all loads and stores of single registers share. */
static struct cw_arm_access access_of(uint32_t word)
{
	return (struct cw_arm_access){ .loads = cw_flag(word, 20),
				       .reg = cw_field(word, 15, 12),
				       .base = cw_field(word, 19, 16),
				       .subtracts = !cw_flag(word, 23),
				       .offset_after = !cw_flag(word, 24),
				       .writes_back = !cw_flag(word, 24) || cw_flag(word, 21) };
}

static void lower_word_or_byte(struct cw_arm_lowering *l, uint32_t word)
{
	struct cw_arm_access access = access_of(word);

	access.size = cw_flag(word, 22) ? 1 : 4;
	access.offset = cw_flag(word, 25) ? shifted_register(word) : cw_arm_constant(word & 0xfff);
	cw_arm_access(l, access);
}

/* Halves, signed bytes and pairs. */
static void lower_extra_access(struct cw_arm_lowering *l, uint32_t word)
{
	struct cw_arm_access access = access_of(word);
	unsigned low = cw_field(word, 3, 0);

	access.offset = cw_flag(word, 22) ? cw_arm_constant(cw_field(word, 11, 8) << 4 | low)
					  : cw_arm_register(low, 0);
	access.is_pair = !access.loads && cw_flag(word, 6);
	if (access.is_pair) {
		access.loads = !cw_flag(word, 5);
		access.second = access.reg | 1;
		access.size = 4;
	} else {
		access.is_signed = cw_flag(word, 6);
		access.size = cw_flag(word, 5) ? 2 : 1;
	}
	cw_arm_access(l, access);
}

static void lower_multiply_or_exclusive(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned high = cw_field(word, 19, 16), low = cw_field(word, 15, 12);

	if (!cw_flag(word, 24)) {
		cw_arm_clobber(l, high);
		if (cw_flag(word, 23) || cw_field(word, 22, 21) == 2)
			cw_arm_clobber(l, low);
		return;
	}
	cw_arm_touch(l, cw_flag(word, 20), high, 0);
	cw_arm_clobber(l, low);
	if (cw_field(word, 23, 20) == 0xb) /* ldrexd */
		cw_arm_clobber(l, low | 1);
}

/* What lies where comparisons that set no flags would. */
static void lower_miscellaneous(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned reg = cw_field(word, 15, 12);

	if (cw_matches(word, 0x0fb00000, 0x03000000))
		cw_arm_move_half(l, reg, cw_field(word, 19, 16) << 12 | (word & 0xfff),
				 cw_flag(word, 22));
	else if (cw_matches(word, 0x0fffffd0, 0x012fff10))
		cw_arm_exchange(l, cw_field(word, 3, 0), cw_flag(word, 5));
	else if (cw_matches(word, 0x0ff000f0, 0x01200070)) /* bkpt */
		l->insn->flow = CW_FLOW_STOP;
	else if (cw_matches(word, 0x02000090, 0x00000080)) /* multiplies of halves */
		cw_arm_clobber(l, cw_field(word, 19, 16));
	else
		cw_arm_clobber(l, reg);
}

static void lower_media(struct cw_arm_lowering *l, uint32_t word)
{
	bool multiplies = cw_field(word, 24, 23) == 2 || cw_field(word, 24, 20) == 0x18;
	unsigned reg = cw_field(word, 15, 12);

	if (cw_matches(word, 0x0ff000f0, 0x07f000f0)) /* udf */
		l->insn->flow = CW_FLOW_STOP;
	else if (cw_matches(word, 0x0fef0ff0, 0x06ef0070)) /* uxtb, uxth */
		cw_arm_compute(l, CW_ARM_AND, reg, cw_field(word, 3, 0),
			       cw_arm_constant(cw_flag(word, 20) ? 0xffff : 0xff));
	else
		cw_arm_clobber(l, multiplies ? cw_field(word, 19, 16) : reg);
}

static void lower_computation(struct cw_arm_lowering *l, uint32_t word)
{
	if (cw_matches(word, 0x020000f0, 0x00000090))
		lower_multiply_or_exclusive(l, word);
	else if (cw_matches(word, 0x02000090, 0x00000090))
		lower_extra_access(l, word);
	else if (cw_matches(word, 0x01900000, 0x01000000))
		lower_miscellaneous(l, word);
	else
		lower_data(l, word);
}

static void lower_conditional(struct cw_arm_lowering *l, uint32_t word)
{
	if (cw_field(word, 27, 26) == 0)
		lower_computation(l, word);
	else if (cw_matches(word, 0x0e000010, 0x06000010))
		lower_media(l, word);
	else if (cw_field(word, 27, 26) == 1)
		lower_word_or_byte(l, word);
	else if (cw_field(word, 27, 25) == 4)
		cw_arm_block(l, (struct cw_arm_block){ .loads = cw_flag(word, 20),
						       .descends = !cw_flag(word, 23),
						       .steps_first = cw_flag(word, 24),
						       .writes_back = cw_flag(word, 21),
						       .base = cw_field(word, 19, 16),
						       .registers = cw_field(word, 15, 0) });
	else if (cw_field(word, 27, 25) == 5)
		cw_arm_branch(l, cw_flag(word, 24) ? CW_FLOW_CALL : CW_FLOW_JUMP,
			      cw_signed_field(word, 23, 0) * 4, false);
	else if (cw_field(word, 27, 24) == 15)
		cw_arm_system_call(l);
	else
		cw_arm_coprocessor(l, word);
}

static bool lower_unconditional(struct cw_arm_lowering *l, uint32_t word)
{
	if (cw_field(word, 27, 25) == 5) /* blx */
		cw_arm_branch(l, CW_FLOW_CALL,
			      cw_signed_field(word, 23, 0) * 4 + (cw_flag(word, 24) ? 2 : 0), true);
	else if (cw_matches(word, 0x0f100000, 0x04000000))
		cw_arm_vector_access(l, word);
	else /* vector arithmetic, barriers and prefetches change nothing that is tracked */
		return (cw_field(word, 27, 25) >= 1 && !cw_flag(word, 27)) ||
		       cw_field(word, 27, 24) == 14;
	return true;
}

/* What an instruction that may not run leaves: unknown results, and accesses that may happen. */
static void weaken(struct cw_insn *insn)
{
	for (struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++) {
		if (op->kind == CW_OP_STORE || op->kind == CW_OP_COMPARE) {
			op->reg = CW_NO_REG;
		} else if (op->reg < CW_MAX_REGS) {
			insn->clobbers |= CW_BIT(op->reg);
			op->reg = CW_TEMP;
		}
	}
}

static bool moves_stack(const struct cw_insn *insn)
{
	for (unsigned i = 0; i < insn->op_count; i++)
		if (insn->ops[i].kind != CW_OP_STORE && insn->ops[i].reg == CW_ARM_SP)
			return true;
	return false;
}

/* Takes the next instruction into this one, if it has the same condition and its operations fit. */
static bool absorb_next(struct cw_arm_lowering *l, const struct cw_code_bytes *code, uint32_t first)
{
	struct cw_insn *insn = l->insn;

	if (code->bytes.size < insn->size + 4u || insn->op_count > CW_MAX_OPS / 2)
		return false;
	uint32_t word = (uint32_t)cw_load(code->bytes.data + insn->size, 4, false);
	if (word >> 28 != first >> 28)
		return false;
	insn->size += 4;
	l->pc += 4;
	lower_conditional(l, word);
	return true;
}

/*
 * Two idioms make sense only as a whole: the call of ARMv4, `mov lr, pc` and a jump; and a
 * conditional epilogue, such as `addeq sp, #8; popeq {r4, pc}`.
 */
static bool lower_idiom(struct cw_arm_lowering *l, const struct cw_code_bytes *code, uint32_t word)
{
	struct cw_insn *insn = l->insn;

	if (cw_field(word, 27, 0) == MOV_LR_PC) {
		insn->op_count = 0;
		if (!absorb_next(l, code, word) || insn->flow != CW_FLOW_JUMP)
			return false;
		insn->flow = CW_FLOW_CALL;
		return true;
	}
	while (insn->flow == CW_FLOW_NEXT && insn->size < 16 && absorb_next(l, code, word))
		;
	return insn->flow == CW_FLOW_JUMP || insn->flow == CW_FLOW_RETURN;
}

static void try_idiom(struct cw_arm_lowering *l, const struct cw_code_bytes *code, uint32_t word)
{
	struct cw_insn whole = *l->insn;
	struct cw_arm_lowering trial = { .insn = &whole, .pc = l->pc };

	if (lower_idiom(&trial, code, word))
		*l->insn = whole;
}

bool cw_arm_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	if (code->address & 1)
		return cw_thumb_decode(code, insn);
	if (code->bytes.size < 4 || code->address % 4)
		return false;

	struct cw_arm_lowering l = { .insn = insn, .pc = (uint32_t)code->address + 8 };
	uint32_t word = (uint32_t)cw_load(code->bytes.data, 4, false);
	unsigned condition = word >> 28;

	insn->size = 4;
	insn->is_padding = !word || word == NOP || word == MOV_R0_R0;
	if (insn->is_padding)
		return true;
	if (condition == UNCONDITIONAL)
		return lower_unconditional(&l, word);

	lower_conditional(&l, word);
	bool may_start_epilogue =
		condition != CW_ARM_ALWAYS && insn->flow == CW_FLOW_NEXT && moves_stack(insn);
	if (may_start_epilogue || cw_field(word, 27, 0) == MOV_LR_PC)
		try_idiom(&l, code, word);
	if (insn->flow != CW_FLOW_NEXT)
		insn->condition = cw_arm_condition(condition);
	else if (condition != CW_ARM_ALWAYS)
		weaken(insn);
	return true;
}
