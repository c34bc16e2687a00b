/* Lowers MIPS32 and MIPS64 instructions, up to release 5, to the neutral operations. */
#include "arch/fixed_width.h"
#include "arch/mips/mips.h"

struct lowering {
	struct cw_insn *insn;
	uint64_t address;
	uint32_t word;
	unsigned rs, rt, rd; /* CW_NO_REG for $0 */
	unsigned shift, function;
	int64_t immediate;
};

static unsigned register_at(uint32_t word, unsigned low)
{
	unsigned reg = cw_field(word, low + 4, low);

	return reg ? reg : CW_NO_REG;
}

static void lower_branch(struct lowering *l, enum cw_flow flow, enum cw_condition condition,
			 bool is_likely)
{
	cw_transfer(l->insn, flow, condition, l->address + 4 + (uint64_t)(l->immediate * 4));
	l->insn->delay = is_likely ? CW_DELAY_IF_TAKEN : CW_DELAY_ALWAYS;
}

/* beq, bne, blez, bgtz, and their "likely" forms. */
static void lower_comparing_branch(struct lowering *l, unsigned opcode)
{
	enum cw_condition condition = CW_IF_OTHER;

	/* A range check is `sltiu`, which counts as the comparison, and a test of its result. */
	if (opcode % 4 == 0 && l->rs == l->rt)
		condition = CW_ALWAYS;
	else if (opcode % 4 < 2 && l->rt == CW_NO_REG)
		condition = opcode % 4 ? CW_IF_BELOW : CW_IF_ABOVE_OR_EQUAL;
	lower_branch(l, CW_FLOW_JUMP, condition, opcode >= 20);
}

/* bltz and bgez, with or without a link; the rest are traps and hints. */
static void lower_sign_branch(struct lowering *l)
{
	unsigned kind = cw_field(l->word, 20, 16);
	bool links = kind & 16, tests_zero = l->rs == CW_NO_REG;

	if (kind & 12)
		return;
	/* A `bal` past its own delay slot, or one that is never taken, only fetches the pc. */
	if (links && tests_zero && (l->immediate == 1 || !(kind & 1)))
		cw_emit(l->insn, CW_OP_SET, CW_MIPS_RA, CW_NO_REG, (int64_t)(l->address + 8));
	else
		lower_branch(l, links ? CW_FLOW_CALL : CW_FLOW_JUMP,
			     tests_zero && kind & 1 ? CW_ALWAYS : CW_IF_OTHER, kind & 2);
}

static void lower_jump(struct lowering *l, enum cw_flow flow)
{
	uint64_t region = (l->address + 4) & ~CW_BITS(0, 27);

	cw_transfer(l->insn, flow, CW_ALWAYS, region | (uint64_t)cw_field(l->word, 25, 0) << 2);
	l->insn->delay = CW_DELAY_ALWAYS;
}

static void lower_register_jump(struct lowering *l)
{
	enum cw_flow unlinked = l->rs == CW_MIPS_RA ? CW_FLOW_RETURN : CW_FLOW_JUMP;

	cw_transfer_through(l->insn, l->rd == CW_NO_REG ? unlinked : CW_FLOW_CALL, l->rs);
	l->insn->delay = CW_DELAY_ALWAYS;
}

static void lower_special(struct lowering *l)
{
	struct cw_insn *insn = l->insn;
	struct cw_operand right = { l->rt, 0 };
	unsigned function = l->function;
	bool is_move = function == 37 && (l->rs == CW_NO_REG || l->rt == CW_NO_REG);

	if (!l->word)
		insn->is_padding = true;
	else if (function == 0 || function == 56) /* sll, dsll */
		cw_emit_shift(insn, l->rd, l->rt, l->shift);
	else if (function == 60) /* dsll32 */
		cw_emit_shift(insn, l->rd, l->rt, l->shift + 32);
	else if (function == 8 || function == 9)
		lower_register_jump(l);
	else if (function == 12) { /* syscall */
		insn->is_system_call = true;
		insn->clobbers = CW_BITS(1, 3) | CW_BITS(7, 15) | CW_BITS(24, 25);
	} else if (function == 13 || (function == 52 && l->rs == l->rt)) /* break, teq */
		insn->flow = CW_FLOW_STOP;
	else if (function / 2 == 16 || function / 2 == 22 || is_move) /* addu, daddu */
		cw_emit_add(insn, l->rd, l->rs, right);
	else if (function / 2 == 17 || function / 2 == 23) /* subu, dsubu */
		cw_emit_subtract(insn, l->rd, l->rs, right);
	else if (function / 8 != 6) /* where traps have a code */
		cw_clobber(insn, l->rd);
}

/* Bit fields and byte swaps. */
static void lower_special3(struct lowering *l)
{
	unsigned last = cw_field(l->word, 15, 11);
	bool clears = l->function % 8 == 4 || l->function % 8 == 7;

	/* `ins sp, zero, 0, N` realigns the stack. */
	if (l->function < 8 && clears && l->rs == CW_NO_REG && l->shift <= last)
		cw_emit_rotation(l->insn, l->rt, l->rt, 0, ~CW_BITS(l->shift, last));
	else if (l->function == 3 && !l->shift) /* dext */
		cw_emit_rotation(l->insn, l->rt, l->rs, 0, CW_BITS(0, last));
	else
		cw_clobber(l->insn, l->function < 8 || l->function == 59 ? l->rt : l->rd);
}

static void lower_coprocessor(struct lowering *l)
{
	unsigned format = cw_field(l->word, 25, 21);

	if (format == 8)
		lower_branch(l, CW_FLOW_JUMP, CW_IF_OTHER, cw_flag(l->word, 17));
	else if (format == 11 || format == 15 || format >= 24) /* on vectors */
		lower_branch(l, CW_FLOW_JUMP, CW_IF_OTHER, false);
	else if (format < 4) /* mfc1 and the like */
		cw_clobber(l->insn, l->rt);
}

static void lower_indexed_float(struct lowering *l)
{
	bool is_store = l->function & 8;

	if (l->function >= 15)
		return;
	struct cw_op *op =
		cw_emit_memory(l->insn, is_store ? CW_OP_STORE : CW_OP_LOAD,
			       is_store ? CW_NO_REG : CW_TEMP2, l->rs, 0, l->function % 8 ? 8 : 4);
	cw_op_index(op, l->rt, 0);
}

static bool lower_access(struct lowering *l, unsigned opcode)
{
	enum {
		SIZE = 15,
		STORES = 16,
		SIGNED = 32,
		PARTIAL = 64, /* rt gets or gives something other than just those bytes */
		FLOAT = 128,
	};
	// clang-format off
	static const uint8_t accesses[64] = {
		[32] = 1 | SIGNED, [33] = 2 | SIGNED, [35] = 4 | SIGNED,
		[36] = 1, [37] = 2, [39] = 4, [55] = 8,
		[34] = 4 | PARTIAL, [38] = 4 | PARTIAL, [26] = 8 | PARTIAL, [27] = 8 | PARTIAL,
		[48] = 4 | PARTIAL, [52] = 8 | PARTIAL,
		[40] = 1 | STORES, [41] = 2 | STORES, [43] = 4 | STORES, [63] = 8 | STORES,
		[42] = 4 | STORES | PARTIAL, [46] = 4 | STORES | PARTIAL,
		[44] = 8 | STORES | PARTIAL, [45] = 8 | STORES | PARTIAL,
		[56] = 4 | STORES | PARTIAL, [60] = 8 | STORES | PARTIAL,
		[49] = 4 | FLOAT, [53] = 8 | FLOAT,
		[57] = 4 | STORES | FLOAT, [61] = 8 | STORES | FLOAT,
	};
	// clang-format on
	unsigned access = accesses[opcode], reg = access & (PARTIAL | FLOAT) ? CW_NO_REG : l->rt;

	if (!access)
		return false;
	if (access & STORES)
		cw_emit_memory(l->insn, CW_OP_STORE, reg, l->rs, l->immediate, access & SIZE);
	else
		cw_emit_memory(l->insn, CW_OP_LOAD, cw_destination(reg), l->rs, l->immediate,
			       access & SIZE)
			->is_signed = access & SIGNED;
	if (access & PARTIAL && (!(access & STORES) || opcode >= 56))
		cw_clobber(l->insn, l->rt);
	return true;
}

static bool lower_immediate(struct lowering *l, unsigned opcode)
{
	struct cw_insn *insn = l->insn;
	unsigned to = cw_destination(l->rt);
	int64_t logical = cw_field(l->word, 15, 0);

	if (opcode == 11)
		cw_emit(insn, CW_OP_COMPARE, l->rs, CW_NO_REG, l->immediate);
	if (opcode / 2 == 4 || opcode / 2 == 12) /* addiu, daddiu */
		cw_emit(insn, CW_OP_SET, to, l->rs, l->immediate);
	else if (opcode == 12) /* andi */
		cw_emit(insn, CW_OP_AND, to, l->rs, logical);
	else if (opcode == 13) /* ori */
		cw_emit(insn, l->rs == CW_NO_REG ? CW_OP_SET : CW_OP_OR, to, l->rs, logical);
	else if (opcode == 15) /* lui */
		cw_emit(insn, CW_OP_SET, to, CW_NO_REG, l->immediate * 65536);
	else if (opcode == 10 || opcode == 11 || opcode == 14) /* slti, sltiu, xori */
		cw_clobber(insn, l->rt);
	else
		return false;
	return true;
}

static bool lower(struct lowering *l)
{
	unsigned opcode = l->word >> 26;

	if (opcode == 0)
		lower_special(l);
	else if (opcode == 1)
		lower_sign_branch(l);
	else if (opcode == 2 || opcode == 3)
		lower_jump(l, opcode == 2 ? CW_FLOW_JUMP : CW_FLOW_CALL);
	else if (opcode / 4 == 1 || opcode / 4 == 5)
		lower_comparing_branch(l, opcode);
	else if (opcode == 17)
		lower_coprocessor(l);
	else if (opcode == 19)
		lower_indexed_float(l);
	else if (opcode == 28) /* mul, clz */
		cw_clobber(l->insn, l->rd);
	else if (opcode == 31)
		lower_special3(l);
	else /* or vectors, or a prefetch */
		return lower_immediate(l, opcode) || lower_access(l, opcode) || opcode == 30 ||
		       opcode == 51;
	return true;
}

bool cw_mips_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	struct lowering l = { .insn = insn, .address = code->address };

	if (!cw_fetch(code, 0, code->big_endian, &l.word))
		return false;
	l.rs = register_at(l.word, 21);
	l.rt = register_at(l.word, 16);
	l.rd = register_at(l.word, 11);
	l.shift = cw_field(l.word, 10, 6);
	l.function = cw_field(l.word, 5, 0);
	l.immediate = cw_signed_field(l.word, 15, 0);
	insn->size = 4;
	return lower(&l);
}
