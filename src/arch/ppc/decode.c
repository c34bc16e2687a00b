/* Lowers PowerPC instructions, up to Power10, to the neutral operations. */
#include "arch/fixed_width.h"
#include "arch/ppc/ppc.h"

enum {
	NOP = 0x60000000,
	GROUP_ENDING_NOP = 0x60420000,
	TRACEBACK_SIZE = 12,
};

struct lowering {
	struct cw_insn *insn;
	const struct cw_code_bytes *code;
	uint64_t address;
	uint32_t word;
	unsigned rt, ra, rb;
	unsigned base;        /* ra as an address has it: r0 stands for zero */
	int64_t displacement; /* with what a prefix adds */
};

struct access {
	uint8_t kind, size;
	bool is_signed;
	bool is_general; /* it moves rt, not a floating-point or vector register */
};

#define LOAD(size) ((struct access){ CW_OP_LOAD, size, false, true })
#define LOAD_SIGNED(size) ((struct access){ CW_OP_LOAD, size, true, true })
#define STORE(size) ((struct access){ CW_OP_STORE, size, false, true })
#define OTHER(is_store, size) \
	((struct access){ (is_store) ? CW_OP_STORE : CW_OP_LOAD, size, false, false })

static void emit_access(struct lowering *l, struct access access, unsigned index, int64_t offset,
			bool updates)
{
	unsigned other = access.kind == CW_OP_LOAD ? CW_TEMP2 : CW_NO_REG;
	unsigned base = l->base;

	if (base == CW_NO_REG) {
		base = index;
		index = CW_NO_REG;
	}
	struct cw_op *op = cw_emit_memory(l->insn, access.kind, access.is_general ? l->rt : other,
					  base, offset, access.size);
	op->is_signed = access.is_signed;
	cw_op_index(op, index, 0);
	if (updates)
		cw_emit_add(l->insn, l->ra, base, (struct cw_operand){ index, offset });
}

/* Opcodes 32 to 55, less 32. Their indexed forms come in the same order; odd ones update ra. */
static struct access common_access(unsigned number)
{
	static const uint8_t sizes[] = { 4, 1, 4, 1, 2, 2, 2, 4, 4, 8, 4, 8 };
	unsigned pair = number / 2, size = sizes[pair];

	if (pair >= 8)
		return OTHER(pair >= 10, size);
	if (pair == 2 || pair == 3 || pair == 6)
		return STORE(size);
	return pair == 5 ? LOAD_SIGNED(size) : LOAD(size);
}

/* lmw and stmw */
static void lower_multiple(struct lowering *l, enum cw_op_kind kind)
{
	int64_t offset = l->displacement;

	for (unsigned reg = l->rt; reg < 32; reg++, offset += 4)
		cw_emit_memory(l->insn, kind, reg, l->base, offset, 4);
}

static void lower_wide_access(struct lowering *l, unsigned opcode)
{
	unsigned form = l->word & 3;
	int64_t offset = l->displacement & ~3;

	if (opcode == 58) /* ld, ldu, lwa */
		emit_access(l, form == 2 ? LOAD_SIGNED(4) : LOAD(8), CW_NO_REG, offset, form == 1);
	else if (opcode == 62) /* std, stdu, stq */
		emit_access(l, STORE(8), CW_NO_REG, offset, form == 1);
	else if (opcode == 61 && form == 1) /* lxv, stxv */
		emit_access(l, OTHER(l->word & 4, 16), CW_NO_REG, offset & ~15, false);
	else if (opcode == 6) /* lxvp, stxvp */
		emit_access(l, OTHER(form == 1, 32), CW_NO_REG, offset & ~15, false);
	else
		emit_access(l, OTHER(opcode == 61, 8), CW_NO_REG, offset, false);
	if (opcode == 56) /* lq */
		l->insn->clobbers = CW_BIT(l->rt) | CW_BIT(l->rt | 1);
}

/* The indexed loads and stores that follow no pattern. */
static bool lower_rare_access(struct lowering *l, unsigned extended)
{
	static const struct {
		uint16_t extended;
		uint8_t size;
	} sizes[] = {
		{ 20, 4 },  { 52, 1 },  { 116, 2 }, { 84, 8 },  /* with a reservation */
		{ 150, 4 }, { 694, 1 }, { 726, 2 }, { 214, 8 }, /* conditional */
		{ 534, 4 }, { 790, 2 }, { 532, 8 },             /* byte-reversed */
		{ 662, 4 }, { 918, 2 }, { 660, 8 },
	};

	for (size_t i = 0; i < CW_COUNT(sizes); i++) {
		if (sizes[i].extended != extended)
			continue;
		emit_access(l, OTHER(extended & 128, sizes[i].size), l->rb, 0, false);
		if (!(extended & 128))
			cw_clobber(l->insn, l->rt);
		return true;
	}
	return false;
}

static bool lower_indexed_access(struct lowering *l, unsigned extended)
{
	unsigned column = extended % 32, row = extended / 32;
	bool is_store = extended & 128;

	if (column == 23 && row < 24)
		emit_access(l, common_access(row), l->rb, 0, row & 1);
	else if (column == 21 && row < 6) /* ldx, stdx */
		emit_access(l, is_store ? STORE(8) : LOAD(8), l->rb, 0, row & 1);
	else if (column == 21 && row / 2 == 5) /* lwax */
		emit_access(l, LOAD_SIGNED(4), l->rb, 0, row & 1);
	else if (column == 23) /* lfiwax, stfiwx */
		emit_access(l, OTHER(is_store, 4), l->rb, 0, false);
	else if (column == 13 && row / 8 == 1 && row % 4 < 2) /* lxvl: rb is a length */
		emit_access(l, OTHER(is_store, 16), CW_NO_REG, 0, false);
	else if (column == 7 || column == 12 || column == 13 ||
		 extended == 1014) /* vectors, dcbz */
		emit_access(l, OTHER(is_store, 16), l->rb, 0, false);
	else
		return lower_rare_access(l, extended);
	return true;
}

static unsigned special_register(const struct lowering *l)
{
	unsigned number = l->rb << 5 | l->ra;

	if (number == 8)
		return CW_PPC_LR;
	return number == 9 ? CW_PPC_CTR : CW_NO_REG;
}

/* What the rest of opcode 31 writes follows from the low bits of the extended opcode. */
static void lower_extended_effects(struct lowering *l, unsigned extended)
{
	unsigned column = extended % 32;
	bool leaves_vector = extended == 51 || extended == 115 || extended == 307;
	bool reads_special = extended == 19 || extended == 371 || extended == 755;
	bool sets_boolean = extended == 128 || (column == 0 && extended >= 384 && extended <= 480);

	if ((column >= 24 && column <= 28) || leaves_vector)
		cw_clobber(l->insn, l->ra);
	else if ((column >= 8 && column <= 11) || column == 15 || reads_special || sets_boolean)
		cw_clobber(l->insn, l->rt);
}

static void lower_extended(struct lowering *l)
{
	struct cw_insn *insn = l->insn;
	unsigned extended = cw_field(l->word, 10, 1), special = special_register(l);

	if (extended == 266) /* add */
		cw_emit_add(insn, l->rt, l->ra, (struct cw_operand){ l->rb, 0 });
	else if (extended == 40) /* subf */
		cw_emit_subtract(insn, l->rt, l->rb, (struct cw_operand){ l->ra, 0 });
	else if ((extended == 444 && l->rt == l->rb) || extended == 986) /* mr, extsw */
		cw_emit(insn, CW_OP_SET, l->ra, l->rt, 0);
	else if (extended == 339 && special == CW_NO_REG) /* mfspr */
		cw_clobber(insn, l->rt);
	else if (extended == 339)
		cw_emit(insn, CW_OP_SET, l->rt, special, 0);
	else if (extended == 467 && special != CW_NO_REG) /* mtspr */
		cw_emit(insn, CW_OP_SET, special, l->rt, 0);
	else if (extended == 0 || extended == 32) /* cmp, cmpl */
		cw_forget_comparison(insn);
	else if (extended == 4 && l->rt == 31) /* trap */
		insn->flow = CW_FLOW_STOP;
	else if (!lower_indexed_access(l, extended))
		lower_extended_effects(l, extended);
}

/* The manual's mask from bit `first` to bit `last`, which it counts from the top. */
static void lower_rotation(struct lowering *l, unsigned shift, unsigned first, unsigned last)
{
	if (first <= last)
		cw_emit_rotation(l->insn, l->ra, l->rt, shift, CW_BITS(63 - last, 63 - first));
	else
		cw_clobber(l->insn, l->ra);
}

static void lower_wide_rotation(struct lowering *l)
{
	unsigned shift = l->rb | cw_flag(l->word, 1) << 5;
	unsigned bound = cw_field(l->word, 10, 6) | (l->word & 32);

	switch (cw_field(l->word, 4, 2)) {
	case 0: /* rldicl */
		lower_rotation(l, shift, bound, 63);
		break;
	case 1: /* rldicr */
		lower_rotation(l, shift, 0, bound);
		break;
	case 2: /* rldic */
		lower_rotation(l, shift, bound, 63 - shift);
		break;
	default:
		cw_clobber(l->insn, l->ra);
	}
}

static enum cw_condition branch_condition(const struct lowering *l)
{
	static const uint8_t by_bit[4][2] = {
		{ CW_IF_ABOVE_OR_EQUAL, CW_IF_BELOW },
		{ CW_IF_BELOW_OR_EQUAL, CW_IF_ABOVE },
		{ CW_IF_NOT_EQUAL, CW_IF_EQUAL },
		{ CW_IF_OTHER, CW_IF_OTHER },
	};

	if (!(l->rt & 4)) { /* bdnz and the like */
		cw_clobber(l->insn, CW_PPC_CTR);
		return CW_IF_OTHER;
	}
	return l->rt & 16 ? CW_ALWAYS : by_bit[l->ra % 4][cw_flag(l->rt, 3)];
}

/*
 * `bcl 20, 31` is reserved for fetching the pc. A plain `bl` to the next instruction does that too,
 * unless it calls a function that happens to follow; a prologue moves the link only to r0.
 */
static bool fetches_pc(const struct lowering *l, uint64_t target)
{
	uint32_t next;

	if (l->word >> 16 == 0x429f)
		return true;
	return target == l->address + 4 && cw_fetch(l->code, 1, l->code->big_endian, &next) &&
	       cw_matches(next, 0xfc1fffff, 0x7c0802a6) && cw_field(next, 25, 21);
}

static void lower_branch(struct lowering *l, enum cw_condition condition, unsigned offset_bits)
{
	uint64_t origin = l->word & 2 ? 0 : l->address;
	uint64_t target = origin + (uint64_t)cw_sign_extend(l->word & ~3U, offset_bits);
	bool links = l->word & 1;

	if (links && fetches_pc(l, target)) {
		cw_emit(l->insn, CW_OP_SET, CW_PPC_LR, CW_NO_REG, (int64_t)(l->address + 4));
		links = false;
	}
	if (links || target != l->address + 4)
		cw_transfer(l->insn, links ? CW_FLOW_CALL : CW_FLOW_JUMP, condition, target);
}

static void lower_register_branch(struct lowering *l)
{
	unsigned extended = cw_field(l->word, 10, 1);
	bool links = l->word & 1;

	if (extended == 16) { /* bclr */
		cw_transfer_through(l->insn, links ? CW_FLOW_CALL : CW_FLOW_RETURN, CW_PPC_LR);
		l->insn->condition = branch_condition(l);
	} else if (extended == 528) { /* bcctr */
		cw_transfer_through(l->insn, links ? CW_FLOW_CALL : CW_FLOW_JUMP, CW_PPC_CTR);
		l->insn->condition = branch_condition(l);
	} else if (extended % 32 == 2) { /* addpcis */
		uint64_t high = (l->word & 0xffc1) | l->ra << 1;
		cw_emit(l->insn, CW_OP_SET, l->rt, CW_NO_REG,
			(int64_t)(l->address + 4 + (uint64_t)cw_sign_extend(high << 16, 32)));
	}
}

static bool lower_immediate(struct lowering *l, unsigned opcode)
{
	struct cw_insn *insn = l->insn;
	int64_t logical = (int64_t)cw_field(l->word, 15, 0) << (opcode & 1 ? 16 : 0);

	if (opcode == 7 || opcode == 8) /* mulli, subfic */
		cw_clobber(insn, l->rt);
	else if (opcode == 10) /* cmpli */
		cw_emit(insn, CW_OP_COMPARE, l->ra, CW_NO_REG, logical);
	else if (opcode == 11) /* cmpi */
		cw_forget_comparison(insn);
	else if (opcode == 12 || opcode == 13) /* addic */
		cw_emit(insn, CW_OP_SET, l->rt, l->ra, l->displacement);
	else if (opcode == 14 || opcode == 15) /* addi, addis */
		cw_emit(insn, CW_OP_SET, l->rt, l->base,
			l->displacement * (opcode & 1 ? 65536 : 1));
	else if (opcode == 24 || opcode == 25) /* ori, oris */
		cw_emit(insn, logical ? CW_OP_OR : CW_OP_SET, l->ra, l->rt, logical);
	else if (opcode == 28 || opcode == 29) /* andi., andis. */
		cw_emit(insn, CW_OP_AND, l->ra, l->rt, logical);
	else if (opcode == 20 || opcode == 23 || opcode == 26 || opcode == 27) /* rlwimi, xori */
		cw_clobber(insn, l->ra);
	else
		return false;
	return true;
}

/* A few vector instructions have a general register as their result. */
static void lower_vector(struct lowering *l)
{
	unsigned extended = cw_field(l->word, 10, 0);
	bool multiplies = extended % 64 >= 48 && extended % 64 <= 51;
	bool extracts =
		(extended % 64 == 13 && extended >= 1549) || (extended == 1602 && l->ra / 8 % 2);

	if (multiplies || extracts || (extended == 1538 && l->ra < 2))
		cw_clobber(l->insn, l->rt);
}

static bool lower(struct lowering *l)
{
	unsigned opcode = l->word >> 26;

	if (opcode == 46 || opcode == 47)
		lower_multiple(l, opcode == 46 ? CW_OP_LOAD : CW_OP_STORE);
	else if (opcode >= 32 && opcode <= 55)
		emit_access(l, common_access(opcode - 32), CW_NO_REG, l->displacement, opcode & 1);
	else if (opcode == 6 || (opcode >= 56 && opcode <= 58) || opcode == 61 || opcode == 62)
		lower_wide_access(l, opcode);
	else if (opcode == 31)
		lower_extended(l);
	else if (opcode == 16)
		lower_branch(l, branch_condition(l), 16);
	else if (opcode == 18)
		lower_branch(l, CW_ALWAYS, 26);
	else if (opcode == 19)
		lower_register_branch(l);
	else if (opcode == 21) /* rlwinm */
		lower_rotation(l, l->rb, 32 + cw_field(l->word, 10, 6),
			       32 + cw_field(l->word, 5, 1));
	else if (opcode == 4)
		lower_vector(l);
	else if (opcode == 30)
		lower_wide_rotation(l);
	else if (opcode == 17) { /* sc, scv */
		l->insn->is_system_call = true;
		l->insn->clobbers = CW_BIT(0) | CW_BITS(3, 12) | CW_BIT(CW_PPC_CTR);
	} else /* conditional traps and floating point change no general register */
		return lower_immediate(l, opcode) || opcode / 2 == 1 || opcode >= 59;
	return true;
}

/* Power10's prefix widens the displacement of the next word, and may make it relative to the pc. */
static bool lower_prefixed(struct lowering *l, uint32_t prefix)
{
	unsigned type = cw_field(prefix, 25, 24), opcode = l->word >> 26;

	l->insn->size = 8;
	l->displacement = cw_sign_extend((uint64_t)prefix << 16 | (l->word & 0xffff), 34);
	if (cw_flag(prefix, 20))
		l->displacement = (int64_t)(l->address + (uint64_t)l->displacement);
	if (type == 2)
		return (opcode == 14 || (opcode >= 32 && opcode <= 54)) && lower(l);
	if (type != 0)
		return true;

	bool is_store = opcode >= 60 || opcode / 2 == 23 || opcode / 2 == 27;
	struct access access = OTHER(is_store, 8);
	if (opcode == 41)
		access = LOAD_SIGNED(4);
	access.is_general |= opcode == 57 || opcode == 61;
	emit_access(l, access, CW_NO_REG, l->displacement, false);
	return true;
}

/*
 * 64-bit compilers end each function with a zero word and eight bytes of description, the last
 * four of which could pass for an instruction. Their first is a version, their last two are counts.
 */
static bool is_traceback_table(struct cw_bytes bytes)
{
	return bytes.size >= TRACEBACK_SIZE && !cw_load(bytes.data, 5, true) &&
	       cw_load(bytes.data + 5, 5, true) && !cw_load(bytes.data + 10, 2, true);
}

bool cw_ppc_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	struct lowering l = { .insn = insn, .code = code, .address = code->address };
	uint32_t first;

	if (!cw_fetch(code, 0, code->big_endian, &first))
		return false;
	if (is_traceback_table(code->bytes)) {
		insn->size = TRACEBACK_SIZE;
		insn->flow = CW_FLOW_STOP;
		insn->is_padding = true;
		return true;
	}

	bool is_prefixed = first >> 26 == 1;
	if (!cw_fetch(code, is_prefixed, code->big_endian, &l.word))
		return false;
	l.rt = cw_field(l.word, 25, 21);
	l.ra = cw_field(l.word, 20, 16);
	l.rb = cw_field(l.word, 15, 11);
	l.base = l.ra ? l.ra : CW_NO_REG;
	l.displacement = cw_signed_field(l.word, 15, 0);
	insn->size = 4;
	insn->is_padding = first == NOP || first == GROUP_ENDING_NOP;
	if (insn->is_padding)
		return true;
	return is_prefixed ? lower_prefixed(&l, first) : lower(&l);
}
