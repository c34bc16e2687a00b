/*
 * Lowers SPARC V9 instructions to the neutral operations. A register window counts as spilled at
 * the moment it is left, which is how the kernel leaves every stack in a dump.
 */
#include "arch/fixed_width.h"
#include "arch/sparc/sparc.h"

enum {
	JMPL = 0x38,
	RETURN = 0x39,
	SAVE = 0x3c,
	RESTORE = 0x3d,
	NOP = 0x01000000,
};

struct lowering {
	struct cw_insn *insn;
	const struct cw_code_bytes *code;
	uint32_t word;
	unsigned rd, rs1; /* CW_NO_REG for %g0 */
	unsigned operation;
	struct cw_operand second;
};

static unsigned register_at(uint32_t word, unsigned low)
{
	unsigned reg = cw_field(word, low + 4, low);

	return reg ? reg : CW_NO_REG;
}

static void move_window(struct cw_insn *insn, enum cw_op_kind kind)
{
	for (unsigned i = 0; i < CW_SPARC_WINDOW_SIZE; i++)
		cw_emit_memory(insn, kind, CW_SPARC_L0 + i, CW_SPARC_SP,
			       CW_SPARC_STACK_BIAS + 8 * i, 8);
}

static void copy_eight(struct cw_insn *insn, unsigned to, unsigned from)
{
	for (unsigned i = 0; i < 8; i++)
		cw_emit(insn, CW_OP_SET, to + i, from + i, 0);
}

static void lower_save(struct lowering *l)
{
	cw_emit_add(l->insn, CW_TEMP, l->rs1, l->second);
	move_window(l->insn, CW_OP_STORE);
	copy_eight(l->insn, CW_SPARC_I0, CW_SPARC_O0);
	cw_emit(l->insn, CW_OP_SET, cw_destination(l->rd), CW_TEMP, 0);
	l->insn->clobbers = CW_BITS(CW_SPARC_O0, CW_SPARC_I0 - 1) & ~CW_BIT(CW_SPARC_SP);
}

/* Leaves the sum of the operands in CW_TEMP. */
static void lower_restore(struct lowering *l)
{
	cw_emit_add(l->insn, CW_TEMP, l->rs1, l->second);
	copy_eight(l->insn, CW_SPARC_O0, CW_SPARC_I0);
	move_window(l->insn, CW_OP_LOAD);
}

/* A call is a tail call if its delay slot pops the window or puts the old link back. */
static enum cw_flow flow_of_call(const struct lowering *l)
{
	uint32_t slot;

	if (!cw_fetch(l->code, 1, true, &slot) || slot >> 30 != 2)
		return CW_FLOW_CALL;
	unsigned operation = cw_field(slot, 24, 19);
	bool moves_to_link = operation == 2 && register_at(slot, 25) == CW_SPARC_O7;
	return operation == RESTORE || moves_to_link ? CW_FLOW_JUMP : CW_FLOW_CALL;
}

static void lower_call(struct lowering *l)
{
	uint64_t address = l->code->address;
	int64_t offset = cw_signed_field(l->word, 29, 0) * 4;
	uint32_t next = 0;

	/* Unless a function begins there, a call past its own delay slot only fetches the pc. */
	cw_fetch(l->code, 2, true, &next);
	if (offset == 8 && !(next >> 30 == 2 && cw_field(next, 24, 19) == SAVE)) {
		cw_emit(l->insn, CW_OP_SET, CW_SPARC_O7, CW_NO_REG, (int64_t)address);
		return;
	}
	cw_transfer(l->insn, flow_of_call(l), CW_ALWAYS, address + (uint64_t)offset);
	l->insn->delay = CW_DELAY_ALWAYS;
}

static void lower_register_jump(struct lowering *l)
{
	struct cw_insn *insn = l->insn;
	bool through_link = l->rs1 == CW_SPARC_O7 || l->rs1 == CW_SPARC_I7;

	insn->delay = CW_DELAY_ALWAYS;
	if (l->operation == RETURN) {
		lower_restore(l);
		cw_transfer_through(insn, CW_FLOW_RETURN, CW_TEMP);
		return;
	}
	cw_emit_add(insn, CW_TEMP, l->rs1, l->second);
	if (l->rd == CW_SPARC_O7) {
		cw_transfer_through(insn, flow_of_call(l), CW_TEMP);
		return;
	}
	cw_transfer_through(insn,
			    through_link && l->second.constant == 8 ? CW_FLOW_RETURN : CW_FLOW_JUMP,
			    CW_TEMP);
	cw_clobber(insn, l->rd);
}

static enum cw_condition integer_condition(unsigned code)
{
	switch (code) {
	case 1:
		return CW_IF_EQUAL;
	case 4:
		return CW_IF_BELOW_OR_EQUAL;
	case 5:
		return CW_IF_BELOW;
	case 9:
		return CW_IF_NOT_EQUAL;
	case 12:
		return CW_IF_ABOVE;
	case 13:
		return CW_IF_ABOVE_OR_EQUAL;
	default:
		return CW_IF_OTHER;
	}
}

static void lower_branch(struct lowering *l, int64_t words, enum cw_condition condition)
{
	bool annuls = cw_flag(l->word, 29);

	cw_transfer(l->insn, CW_FLOW_JUMP, condition, l->code->address + (uint64_t)(words * 4));
	if (!annuls)
		l->insn->delay = CW_DELAY_ALWAYS;
	else if (condition != CW_ALWAYS)
		l->insn->delay = CW_DELAY_IF_TAKEN;
}

static void lower_flag_branch(struct lowering *l, unsigned form)
{
	unsigned code = cw_field(l->word, 28, 25);
	int64_t words = cw_signed_field(l->word, form & 1 ? 18 : 21, 0);

	if (code == 8)
		lower_branch(l, words, CW_ALWAYS);
	else if (code)
		lower_branch(l, words, form < 4 ? integer_condition(code) : CW_IF_OTHER);
	else if (cw_flag(l->word, 29)) /* bn,a skips an instruction */
		lower_branch(l, 2, CW_ALWAYS);
}

static void lower_register_branch(struct lowering *l)
{
	unsigned word = l->word;

	if (!cw_flag(word, 28)) {
		lower_branch(
			l, cw_sign_extend(cw_field(word, 21, 20) << 14 | cw_field(word, 13, 0), 16),
			CW_IF_OTHER);
		return;
	}
	/* The T4's compare-and-branch has no delay slot. */
	lower_branch(l, cw_sign_extend(cw_field(word, 20, 19) << 8 | cw_field(word, 12, 5), 10),
		     CW_IF_OTHER);
	l->insn->delay = CW_DELAY_NONE;
}

static bool lower_branch_or_sethi(struct lowering *l)
{
	unsigned form = cw_field(l->word, 24, 22);

	if (form == 0 || form == 7)
		return false;
	if (l->word == NOP)
		l->insn->is_padding = true;
	else if (form == 4)
		cw_emit(l->insn, CW_OP_SET, cw_destination(l->rd), CW_NO_REG,
			(int64_t)cw_field(l->word, 21, 0) << 10);
	else if (form == 3)
		lower_register_branch(l);
	else
		lower_flag_branch(l, form);
	return true;
}

/* The operations below 32, where 16 more means that the flags are set. */
static void lower_arithmetic(struct lowering *l)
{
	struct cw_insn *insn = l->insn;
	struct cw_operand second = l->second;
	unsigned operation = l->operation % 16, to = cw_destination(l->rd);
	bool by_constant = second.reg == CW_NO_REG;

	if (l->operation == 20 && l->rd == CW_NO_REG) {
		cw_emit(insn, CW_OP_COMPARE, l->rs1, second.reg, second.constant);
		return;
	}
	if (l->operation >= 16)
		cw_forget_comparison(insn);
	if (operation == 0 ||
	    (operation == 2 && (l->rs1 == CW_NO_REG || (by_constant && !second.constant))))
		cw_emit_add(insn, to, l->rs1, second);
	else if (operation == 4)
		cw_emit_subtract(insn, to, l->rs1, second);
	else if (operation == 1 && by_constant)
		cw_emit(insn, CW_OP_AND, to, l->rs1, second.constant);
	else if (operation == 2 && by_constant)
		cw_emit(insn, CW_OP_OR, to, l->rs1, second.constant);
	else
		cw_clobber(insn, l->rd);
}

static void lower_trap(struct lowering *l)
{
	unsigned number = cw_field(l->word, 6, 0);

	if (cw_field(l->word, 28, 25) != 8)
		return;
	if (number == 5) /* __builtin_trap */
		l->insn->flow = CW_FLOW_STOP;
	l->insn->is_system_call = number == 0x6d;
	l->insn->clobbers = CW_BIT(1) | CW_BITS(CW_SPARC_O0, CW_SPARC_O0 + 1);
}

static void lower_operation(struct lowering *l)
{
	struct cw_insn *insn = l->insn;
	unsigned operation = l->operation;
	bool has_count = cw_flag(l->word, 13);

	if (operation < 32)
		lower_arithmetic(l);
	else if (operation == 0x25 && has_count) /* sll */
		cw_emit_shift(insn, l->rd, l->rs1, cw_field(l->word, 5, 0));
	else if (operation / 2 == 0x13 && has_count &&
		 !cw_field(l->word, 5, 0)) /* srl or sra by 0 */
		cw_emit(insn, CW_OP_SET, cw_destination(l->rd), l->rs1, 0);
	else if (operation == 0x28 && l->rs1 == 5) /* rd %pc */
		cw_emit(insn, CW_OP_SET, cw_destination(l->rd), CW_NO_REG,
			(int64_t)l->code->address);
	else if (operation < 0x30 ||
		 (operation == 0x36 && cw_field(l->word, 13, 8) < 6)) /* or VIS */
		cw_clobber(insn, l->rd);
	else if (operation == JMPL || operation == RETURN)
		lower_register_jump(l);
	else if (operation == 0x3a)
		lower_trap(l);
	else if (operation == SAVE)
		lower_save(l);
	else if (operation == RESTORE) {
		lower_restore(l);
		cw_emit(insn, CW_OP_SET, cw_destination(l->rd), CW_TEMP, 0);
	}
}

static void emit_access(struct lowering *l, bool is_store, unsigned reg, unsigned size)
{
	struct cw_op *op = cw_emit_memory(l->insn, is_store ? CW_OP_STORE : CW_OP_LOAD,
					  is_store ? reg : cw_destination(reg), l->rs1,
					  l->second.constant, size);

	op->is_signed = !is_store && size < 8 && l->operation & 8;
	cw_op_index(op, l->second.reg, 0);
}

static void lower_access(struct lowering *l)
{
	static const uint8_t sizes[16] = { 4, 1, 2, 8, 4, 1, 2, 8, 4, 1, 2, 8, 4, 1, 8, 4 };
	static const uint8_t float_sizes[4] = { 4, 8, 16, 8 };
	unsigned kind = l->operation % 16;
	bool is_store = kind & 4, is_pair = kind == 3 || kind == 7,
	     swaps = kind == 13 || kind == 15;

	if (l->operation < 32) {
		emit_access(l, is_store, is_pair || swaps ? CW_NO_REG : l->rd, sizes[kind]);
		if (kind == 3)
			cw_clobber(l->insn, l->rd | 1);
		if (kind == 3 || swaps)
			cw_clobber(l->insn, l->rd);
	} else if (kind < 8) {
		emit_access(l, is_store, CW_NO_REG, float_sizes[kind % 4]);
	} else if (kind != 13) { /* cas, and not a prefetch */
		cw_emit_memory(l->insn, CW_OP_STORE, CW_NO_REG, l->rs1, 0, kind == 12 ? 4 : 8);
		cw_clobber(l->insn, l->rd);
	}
}

bool cw_sparc64_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	struct lowering l = { .insn = insn, .code = code };

	if (!cw_fetch(code, 0, true, &l.word))
		return false;
	l.rd = register_at(l.word, 25);
	l.rs1 = register_at(l.word, 14);
	l.operation = cw_field(l.word, 24, 19);
	if (cw_flag(l.word, 13))
		l.second = (struct cw_operand){ CW_NO_REG, cw_signed_field(l.word, 12, 0) };
	else
		l.second = (struct cw_operand){ register_at(l.word, 0), 0 };
	insn->size = 4;
	switch (l.word >> 30) {
	case 0:
		return lower_branch_or_sethi(&l);
	case 1:
		lower_call(&l);
		return true;
	case 2:
		lower_operation(&l);
		return true;
	default:
		lower_access(&l);
		return true;
	}
}
