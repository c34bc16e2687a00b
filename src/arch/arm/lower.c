#include "arch/arm/lower.h"

/* A write to the pc is a jump: the value goes to a scratch register, which is its target. */
static unsigned destination(struct cw_arm_lowering *l, unsigned reg)
{
	if (reg != CW_ARM_PC)
		return reg;
	l->insn->flow = CW_FLOW_JUMP;
	l->insn->target_reg = CW_TEMP;
	return CW_TEMP;
}

/* Emits an operation on base + operand, in which the pc is a constant. */
static struct cw_op *emit_sum(struct cw_arm_lowering *l, enum cw_op_kind kind, unsigned reg,
			      unsigned base, struct cw_arm_operand operand)
{
	struct cw_op *op = cw_emit(l->insn, kind, reg, base, operand.constant);

	if (base == CW_ARM_PC) {
		op->base = CW_NO_REG;
		op->constant = (uint32_t)(l->pc + operand.constant);
	}
	if (operand.reg == CW_ARM_PC)
		op->constant += kind == CW_OP_SUBTRACT ? -(int64_t)l->pc : l->pc;
	else if (op->base == CW_NO_REG && !operand.shift && kind != CW_OP_SUBTRACT)
		op->base = (uint8_t)operand.reg;
	else
		cw_op_index(op, operand.reg, operand.shift);
	return op;
}

static void emit_difference(struct cw_arm_lowering *l, unsigned reg, unsigned base,
			    struct cw_arm_operand operand)
{
	operand.constant = -operand.constant;
	emit_sum(l, operand.reg == CW_NO_REG ? CW_OP_SET : CW_OP_SUBTRACT, reg, base, operand);
}

void cw_arm_clobber(struct cw_arm_lowering *l, unsigned reg)
{
	if (reg < CW_ARM_PC)
		l->insn->clobbers |= CW_BIT(reg);
}

/* False if the result cannot be told. */
static bool emit_result(struct cw_arm_lowering *l, enum cw_arm_operation operation, unsigned reg,
			unsigned first, struct cw_arm_operand second)
{
	bool is_constant = second.reg == CW_NO_REG, masks = is_constant && first != CW_ARM_PC;

	if (operation == CW_ARM_ADD || operation == CW_ARM_MOV)
		emit_sum(l, CW_OP_SET, reg, operation == CW_ARM_ADD ? first : CW_NO_REG, second);
	else if (operation == CW_ARM_SUB)
		emit_difference(l, reg, first, second);
	else if (operation == CW_ARM_MVN && is_constant)
		cw_emit(l->insn, CW_OP_SET, reg, CW_NO_REG, ~second.constant);
	else if (operation == CW_ARM_BIC && masks)
		cw_emit(l->insn, CW_OP_AND, reg, first, ~second.constant);
	else if (operation == CW_ARM_AND && masks)
		cw_emit(l->insn, CW_OP_AND, reg, first, second.constant);
	else if (operation == CW_ARM_ORR && masks)
		cw_emit(l->insn, CW_OP_OR, reg, first, second.constant);
	else
		return false;
	return true;
}

void cw_arm_compute(struct cw_arm_lowering *l, enum cw_arm_operation operation, unsigned reg,
		    unsigned first, struct cw_arm_operand second)
{
	bool is_plain = !second.is_opaque && !second.shift;

	if (operation == CW_ARM_CMP && is_plain) {
		cw_emit(l->insn, CW_OP_COMPARE, first, second.reg, (uint32_t)second.constant);
	} else if (operation == CW_ARM_CMP || operation == CW_ARM_TEST) {
		cw_forget_comparison(l->insn);
	} else if (operation == CW_ARM_MOV && reg == CW_ARM_PC && second.reg == CW_ARM_LR &&
		   is_plain) {
		cw_arm_exchange(l, CW_ARM_LR, false);
	} else {
		unsigned result = destination(l, reg);
		if (second.is_opaque || !emit_result(l, operation, result, first, second))
			cw_arm_clobber(l, reg);
		else if (reg == CW_ARM_PC && l->thumb) /* which it stays in */
			cw_emit(l->insn, CW_OP_OR, result, result, 1);
	}
}

void cw_arm_move_half(struct cw_arm_lowering *l, unsigned reg, uint32_t half, bool is_top)
{
	if (is_top)
		cw_arm_compute(l, CW_ARM_AND, reg, reg, cw_arm_constant(0xffff));
	cw_arm_compute(l, is_top ? CW_ARM_ORR : CW_ARM_MOV, reg, reg,
		       cw_arm_constant(is_top ? half << 16 : half));
}

static void transfer(struct cw_arm_lowering *l, const struct cw_arm_access *access, unsigned reg,
		     unsigned base, struct cw_arm_operand offset)
{
	if (access->loads)
		reg = destination(l, reg);
	else if (reg == CW_ARM_PC)
		reg = CW_NO_REG;
	struct cw_op *op = emit_sum(l, access->loads ? CW_OP_LOAD : CW_OP_STORE, reg, base, offset);
	op->size = (uint8_t)access->size;
	op->is_signed = access->is_signed;
}

void cw_arm_access(struct cw_arm_lowering *l, struct cw_arm_access access)
{
	struct cw_arm_operand offset = access.offset_after ? cw_arm_constant(0) : access.offset;
	enum cw_arm_operation step = access.subtracts ? CW_ARM_SUB : CW_ARM_ADD;
	unsigned base = access.base;

	if (base == CW_ARM_PC)
		l->pc &= ~3u;
	if (offset.reg != CW_NO_REG && (access.subtracts || offset.is_opaque || access.is_pair)) {
		if (!offset.is_opaque)
			emit_result(l, step, CW_TEMP2, base, offset);
		base = CW_TEMP2;
		offset = cw_arm_constant(0);
	}
	if (access.subtracts)
		offset.constant = -offset.constant;

	/* A load into the base must come last. */
	bool second_leads = access.is_pair && access.reg == base;
	struct cw_arm_operand next = cw_arm_constant(offset.constant + 4);
	if (second_leads)
		transfer(l, &access, access.second, base, next);
	transfer(l, &access, access.reg, base, offset);
	if (access.is_pair && !second_leads)
		transfer(l, &access, access.second, base, next);

	if (access.writes_back && access.base != CW_ARM_PC)
		cw_arm_compute(l, step, access.base, access.base, access.offset);
	if (l->insn->flow == CW_FLOW_JUMP && access.base == CW_ARM_SP && access.offset_after)
		l->insn->flow = CW_FLOW_RETURN;
}

void cw_arm_touch(struct cw_arm_lowering *l, bool loads, unsigned base, unsigned offset)
{
	emit_sum(l, loads ? CW_OP_LOAD : CW_OP_STORE, loads ? CW_TEMP2 : CW_NO_REG, base,
		 cw_arm_constant((int32_t)offset))
		->size = 4;
}

void cw_arm_block(struct cw_arm_lowering *l, struct cw_arm_block block)
{
	const struct cw_arm_access access = { .loads = block.loads, .size = 4 };
	int64_t size = (int64_t)__builtin_popcount(block.registers) * 4;
	int64_t offset =
		(block.descends ? -size : 0) + (block.steps_first == block.descends ? 0 : 4);
	bool loads_base = block.loads && cw_flag(block.registers, block.base);

	for (unsigned reg = 0; reg <= CW_ARM_PC; reg++) {
		if (!cw_flag(block.registers, reg))
			continue;
		transfer(l, &access, loads_base && reg == block.base ? CW_TEMP2 : reg, block.base,
			 cw_arm_constant(offset));
		offset += 4;
	}
	if (block.base == CW_ARM_PC)
		return;
	if (loads_base)
		cw_emit(l->insn, CW_OP_SET, block.base, CW_TEMP2, 0);
	else if (block.writes_back)
		cw_emit(l->insn, CW_OP_SET, block.base, block.base, block.descends ? -size : size);
	if (l->insn->flow == CW_FLOW_JUMP && (block.base == CW_ARM_SP || block.base == CW_ARM_FP))
		l->insn->flow = CW_FLOW_RETURN;
}

static void coprocessor_access(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned base = cw_field(word, 19, 16), size = cw_field(word, 7, 0) * 4;
	unsigned step = cw_flag(word, 23) ? size : -size;

	l->pc &= ~3u;
	cw_arm_touch(l, cw_flag(word, 20), base, cw_flag(word, 24) ? step : 0);
	if (cw_flag(word, 8) && !cw_flag(word, 21)) /* a double */
		l->insn->ops[l->insn->op_count - 1].size = 8;
	if (cw_flag(word, 21) && base != CW_ARM_PC)
		cw_emit(l->insn, CW_OP_SET, base, base, (int32_t)step);
}

void cw_arm_coprocessor(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned reg = cw_field(word, 15, 12);

	if (cw_matches(word, 0x0ff00000, 0x0c500000)) { /* to two registers */
		cw_arm_clobber(l, reg);
		cw_arm_clobber(l, cw_field(word, 19, 16));
	} else if (cw_matches(word, 0x0f100010, 0x0e100010)) { /* to one, or to the flags */
		cw_arm_clobber(l, reg);
		if (reg == CW_ARM_PC)
			cw_forget_comparison(l->insn);
	} else if (!cw_flag(word, 25) && (word & 0x01a00000)) {
		coprocessor_access(l, word);
	}
}

void cw_arm_vector_access(struct cw_arm_lowering *l, uint32_t word)
{
	unsigned base = cw_field(word, 19, 16);

	cw_arm_touch(l, cw_flag(word, 21), base, 0);
	if (cw_field(word, 3, 0) != CW_ARM_PC)
		cw_arm_clobber(l, base);
}

void cw_arm_branch(struct cw_arm_lowering *l, enum cw_flow flow, int64_t offset, bool to_thumb)
{
	uint32_t from = to_thumb ? l->pc : l->pc & ~3u;

	l->insn->flow = flow;
	l->insn->target = (uint32_t)(from + offset) | to_thumb;
}

void cw_arm_exchange(struct cw_arm_lowering *l, unsigned reg, bool links)
{
	if (reg == CW_ARM_PC) {
		cw_arm_branch(l, CW_FLOW_JUMP, 0, false);
		return;
	}
	l->insn->target_reg = (uint8_t)reg;
	if (links)
		l->insn->flow = CW_FLOW_CALL;
	else
		l->insn->flow = reg == CW_ARM_LR ? CW_FLOW_RETURN : CW_FLOW_JUMP;
}

void cw_arm_system_call(struct cw_arm_lowering *l)
{
	l->insn->is_system_call = true;
	cw_arm_clobber(l, 0);
}
