/* Lowers Alpha instructions to the neutral operations. */
#include "arch/alpha/alpha.h"
#include "arch/fixed_width.h"

enum {
	NOP = 0x47ff041f,
	UNOP = 0x2ffe0000,
};

struct lowering {
	struct cw_insn *insn;
	uint64_t next; /* the address after the instruction */
	uint32_t word;
	unsigned ra, rb, rc; /* CW_NO_REG for $31 */
	struct cw_operand second;
};

static unsigned register_at(uint32_t word, unsigned low)
{
	unsigned reg = cw_field(word, low + 4, low);

	return reg == 31 ? CW_NO_REG : reg;
}

static bool lower_pal_call(struct lowering *l)
{
	unsigned function = cw_field(l->word, 25, 0);

	if (function == 0x81) /* bugchk */
		l->insn->flow = CW_FLOW_STOP;
	if (function == 0x9e) /* rduniq */
		cw_clobber(l->insn, 0);
	if (function == 0x83) { /* callsys */
		l->insn->is_system_call = true;
		l->insn->clobbers =
			CW_BITS(0, 8) | CW_BITS(16, 25) | CW_BITS(CW_ALPHA_PV, CW_ALPHA_AT);
	}
	return function >= 0x80 && function < 0xc0;
}

static void lower_access(struct lowering *l, unsigned opcode)
{
	static const uint8_t narrow_sizes[] = { 1, 8, 2, 2, 1, 8 };
	bool is_narrow = opcode < 0x10, is_float = !is_narrow && opcode < 0x28;
	bool is_store = is_narrow ? opcode >= 0x0d : opcode & 4;
	unsigned size = is_narrow ? narrow_sizes[opcode - 0x0a] : 4U << (opcode & 1);
	unsigned reg = is_float ? CW_NO_REG : l->ra;
	int64_t offset = cw_signed_field(l->word, 15, 0);

	if (is_store) {
		cw_emit_memory(l->insn, CW_OP_STORE, reg, l->rb, offset, size);
		if (opcode >= 0x2e) /* stl_c, stq_c */
			cw_clobber(l->insn, l->ra);
	} else if (l->ra != CW_NO_REG) { /* else a prefetch, or `unop` */
		cw_emit_memory(l->insn, CW_OP_LOAD, cw_destination(reg), l->rb, offset, size)
			->is_signed = size == 4 && !is_float;
	}
}

static void lower_arithmetic(struct lowering *l, unsigned function)
{
	unsigned kind = function % 32;

	if (kind == 0x00) {
		cw_emit_add(l->insn, l->rc, l->ra, l->second);
	} else if (kind == 0x09) {
		cw_emit_subtract(l->insn, l->rc, l->ra, l->second);
	} else if (kind == 0x02 || kind == 0x12) { /* s4addq, s8addq */
		struct cw_op *op =
			cw_emit(l->insn, CW_OP_SET, l->rc, l->second.reg, l->second.constant);
		cw_op_index(op, l->ra, kind == 0x02 ? 2 : 3);
	} else {
		/* A range check is `cmpule`, which counts as the comparison, and a test of its
		 * result. */
		if (function == 0x3d)
			cw_emit(l->insn, CW_OP_COMPARE, l->ra, l->second.reg, l->second.constant);
		else if (kind % 16 == 0x0d)
			cw_forget_comparison(l->insn);
		cw_clobber(l->insn, l->rc);
	}
}

static void lower_operation(struct lowering *l, unsigned opcode)
{
	struct cw_insn *insn = l->insn;
	unsigned function = cw_field(l->word, 11, 5), both = opcode << 8 | function;
	bool by_constant = l->second.reg == CW_NO_REG;
	int64_t constant = l->second.constant;

	if (l->rc == CW_NO_REG)
		return;
	if (opcode == 0x10)
		lower_arithmetic(l, function);
	else if (both == 0x1120 && (l->ra == CW_NO_REG || l->ra == l->second.reg)) /* mov */
		cw_emit_add(insn, l->rc, CW_NO_REG, l->second);
	else if (both == 0x1120 && by_constant) /* bis */
		cw_emit(insn, constant ? CW_OP_OR : CW_OP_SET, l->rc, l->ra, constant);
	else if ((both == 0x1100 || both == 0x1108) && by_constant) /* and, bic */
		cw_emit(insn, CW_OP_AND, l->rc, l->ra, function ? ~constant : constant);
	else if (both == 0x1239 && by_constant) /* sll */
		cw_emit_shift(insn, l->rc, l->ra, constant & 63);
	else if (both == 0x1231 && constant == 15) /* zapnot, to 32 bits */
		cw_emit(insn, CW_OP_AND, l->rc, l->ra, UINT32_MAX);
	else
		cw_clobber(insn, l->rc);
}

/* The division routines link through t9, and change only a few registers. */
static void note_helper(struct lowering *l, unsigned link)
{
	if (link == CW_ALPHA_RA || link == CW_NO_REG)
		return;
	l->insn->helper_link = (uint8_t)link;
	if (l->insn->flow == CW_FLOW_CALL)
		l->insn->clobbers = CW_BITS(CW_ALPHA_T9, 25) | CW_BITS(CW_ALPHA_PV, CW_ALPHA_AT);
}

static void lower_register_jump(struct lowering *l)
{
	bool returns = cw_field(l->word, 15, 14) == 2;

	if (l->ra != CW_NO_REG) {
		cw_transfer_through(l->insn, CW_FLOW_CALL, l->rb);
		note_helper(l, l->ra);
	} else {
		cw_transfer_through(l->insn, returns ? CW_FLOW_RETURN : CW_FLOW_JUMP, l->rb);
		note_helper(l, returns ? l->rb : CW_NO_REG);
	}
}

static enum cw_condition condition_of(unsigned opcode)
{
	if (opcode == 0x39) /* beq */
		return CW_IF_ABOVE;
	return opcode == 0x3d ? CW_IF_BELOW_OR_EQUAL : CW_IF_OTHER;
}

static void lower_branch(struct lowering *l, unsigned opcode)
{
	uint64_t target = l->next + (uint64_t)(cw_signed_field(l->word, 20, 0) * 4);
	bool always = opcode == 0x30 || opcode == 0x34;

	if (opcode == 0x34 && l->ra != CW_NO_REG) {
		cw_transfer(l->insn, CW_FLOW_CALL, CW_ALWAYS, target);
		note_helper(l, l->ra);
		return;
	}
	if (always && l->ra != CW_NO_REG)
		cw_emit(l->insn, CW_OP_SET, l->ra, CW_NO_REG, (int64_t)l->next);
	if (target != l->next)
		cw_transfer(l->insn, CW_FLOW_JUMP, always ? CW_ALWAYS : condition_of(opcode),
			    target);
}

static bool lower(struct lowering *l)
{
	unsigned opcode = l->word >> 26;
	int64_t offset = cw_signed_field(l->word, 15, 0);

	if (opcode == 0)
		return lower_pal_call(l);
	if (opcode >= 0x30)
		lower_branch(l, opcode);
	else if (opcode >= 0x20 || (opcode >= 0x0a && opcode < 0x10))
		lower_access(l, opcode);
	else if (opcode == 8 || opcode == 9) /* lda, ldah */
		cw_emit(l->insn, CW_OP_SET, cw_destination(l->ra), l->rb,
			offset * (opcode == 9 ? 65536 : 1));
	else if (opcode / 4 == 4 || opcode == 0x1c)
		lower_operation(l, opcode);
	else if (opcode == 0x1a)
		lower_register_jump(l);
	else if (opcode == 0x18 && cw_field(l->word, 15, 14) == 3 &&
		 !cw_flag(l->word, 11)) /* rpcc */
		cw_clobber(l->insn, l->ra);
	else /* floating point and barriers */
		return opcode >= 0x14 && opcode <= 0x18;
	return true;
}

bool cw_alpha_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	struct lowering l = { .insn = insn, .next = code->address + 4 };

	if (!cw_fetch(code, 0, false, &l.word))
		return false;
	l.ra = register_at(l.word, 21);
	l.rb = register_at(l.word, 16);
	l.rc = register_at(l.word, 0);
	if (cw_flag(l.word, 12))
		l.second = (struct cw_operand){ CW_NO_REG, cw_field(l.word, 20, 13) };
	else
		l.second = (struct cw_operand){ l.rb, 0 };
	insn->size = 4;
	insn->is_padding = l.word == NOP || l.word == UNOP;
	return lower(&l);
}
