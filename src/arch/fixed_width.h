/* Shorthands for the decoders of instruction sets with three operands and mostly four bytes. */
#pragma once

#include "arch/fields.h"
#include "arch/instruction.h"
#include "base/cursor.h"

/* The four-byte instruction `index` places on, if it is there and aligned. */
static inline bool cw_fetch(const struct cw_code_bytes *code, size_t index, bool big_endian,
			    uint32_t *ret)
{
	if (code->address % 4 || code->bytes.size / 4 <= index)
		return false;
	*ret = (uint32_t)cw_load(code->bytes.data + index * 4, 4, big_endian);
	return true;
}

/* Decoders give CW_NO_REG for a register that always reads as zero; writing it does nothing. */
static inline void cw_clobber(struct cw_insn *insn, unsigned reg)
{
	if (reg < CW_MAX_REGS)
		insn->clobbers |= CW_BIT(reg);
}

static inline unsigned cw_destination(unsigned reg)
{
	return reg == CW_NO_REG ? CW_TEMP2 : reg;
}

/* An operand that is a register, a constant, or their sum. */
struct cw_operand {
	unsigned reg;
	int64_t constant;
};

/* reg = base + operand */
static inline void cw_emit_add(struct cw_insn *insn, unsigned reg, unsigned base,
			       struct cw_operand operand)
{
	bool has_base = base != CW_NO_REG;
	struct cw_op *op = cw_emit(insn, CW_OP_SET, cw_destination(reg),
				   has_base ? base : operand.reg, operand.constant);

	if (has_base)
		cw_op_index(op, operand.reg, 0);
}

/* reg = base - operand */
static inline void cw_emit_subtract(struct cw_insn *insn, unsigned reg, unsigned base,
				    struct cw_operand operand)
{
	enum cw_op_kind kind = operand.reg == CW_NO_REG ? CW_OP_SET : CW_OP_SUBTRACT;

	cw_op_index(cw_emit(insn, kind, cw_destination(reg), base, -operand.constant), operand.reg,
		    0);
}

/* reg = source << shift */
static inline void cw_emit_shift(struct cw_insn *insn, unsigned reg, unsigned source,
				 unsigned shift)
{
	cw_op_index(cw_emit(insn, CW_OP_SET, cw_destination(reg), CW_NO_REG, 0), source, shift);
}

/* reg = source, rotated left and masked. Only a mask that drops what wraps around is spelt out. */
static inline void cw_emit_rotation(struct cw_insn *insn, unsigned reg, unsigned source,
				    unsigned shift, uint64_t mask)
{
	if (mask >> shift << shift != mask) {
		cw_clobber(insn, reg);
		return;
	}
	cw_emit(insn, CW_OP_AND, cw_destination(reg), source, (int64_t)(mask >> shift));
	if (shift)
		cw_emit_shift(insn, reg, cw_destination(reg), shift);
}

static inline void cw_transfer(struct cw_insn *insn, enum cw_flow flow, enum cw_condition condition,
			       uint64_t target)
{
	insn->flow = flow;
	insn->condition = condition;
	insn->target = target;
}

/* A transfer to the address in `reg`. With CW_NO_REG, nothing is known of where it goes. */
static inline void cw_transfer_through(struct cw_insn *insn, enum cw_flow flow, unsigned reg)
{
	insn->flow = flow;
	insn->target_reg = (uint8_t)(reg == CW_NO_REG ? CW_TEMP : reg);
}
