/*
 * Lowers PA-RISC instructions to the neutral operations. One that may nullify the next becomes a
 * jump over it.
 */
#include "arch/fixed_width.h"
#include "arch/hppa/hppa.h"

enum {
	NOP = 0x08000240,
	COPY_R31_TO_RP = 0x081f0242,
	TRAP = 0xb0003002,  /* addi,tc,<> 1, r0, r0 */
	ABORT = 0x04000000, /* iitlbp r0, (sr0, r0): privileged, so compilers trap with it */
};

struct lowering {
	struct cw_insn *insn;
	const struct cw_code_bytes *code;
	uint32_t word;
	unsigned first, second, last; /* the register fields from the top; CW_NO_REG for r0 */
};

static unsigned register_at(uint32_t word, unsigned low)
{
	unsigned reg = cw_field(word, low + 4, low);

	return reg ? reg : CW_NO_REG;
}

/* Most immediates have their sign in their lowest bit. */
static int64_t low_signed_field(uint32_t word, unsigned low, unsigned count)
{
	int64_t sign = cw_flag(word, low);

	return cw_field(word, low + count - 1, low + 1) - (sign << (count - 1));
}

/* The left part of a constant, for ldil and addil. */
static int64_t left_part(uint32_t word)
{
	uint32_t value = cw_flag(word, 0) << 20 | cw_field(word, 11, 1) << 9 |
			 cw_field(word, 15, 14) << 7 | cw_field(word, 20, 16) << 2 |
			 cw_field(word, 13, 12);

	return cw_sign_extend(value << 11, 32);
}

/* A branch's offset of 12, 17 or 22 bits, in bytes. */
static int64_t branch_offset(uint32_t word, unsigned bits)
{
	uint32_t low =
		cw_field(word, 25, 16) << 11 | cw_flag(word, 2) << 10 | cw_field(word, 12, 3);
	int64_t sign = word & 1;

	return (cw_field(low, bits - 2, 0) - (sign << (bits - 1))) * 4;
}

static uint64_t relative_target(const struct lowering *l, unsigned bits)
{
	return (uint32_t)(l->code->address + 8 + (uint64_t)branch_offset(l->word, bits));
}

/* As a condition on the first register field, which is the right side in the manual. */
static enum cw_condition comparison(unsigned code, bool negated)
{
	static const uint8_t conditions[8][2] = {
		[1] = { CW_IF_EQUAL, CW_IF_NOT_EQUAL },
		[4] = { CW_IF_ABOVE, CW_IF_BELOW_OR_EQUAL },
		[5] = { CW_IF_ABOVE_OR_EQUAL, CW_IF_BELOW },
	};

	if (!code && negated)
		return CW_ALWAYS;
	return conditions[code][negated] ? conditions[code][negated] : CW_IF_OTHER;
}

static void skip_next(struct lowering *l, enum cw_condition condition)
{
	cw_transfer(l->insn, CW_FLOW_JUMP, condition, l->code->address + 8);
}

/* True if the instruction may or may not nullify the next; its result then counts as unknown. */
static bool lower_nullification(struct lowering *l, bool sometimes, bool always, unsigned result)
{
	if (sometimes)
		cw_clobber(l->insn, result);
	if (sometimes || always)
		skip_next(l, sometimes ? CW_IF_OTHER : CW_ALWAYS);
	return sometimes;
}

static bool lower_arithmetic_condition(struct lowering *l, unsigned result)
{
	return lower_nullification(l, cw_field(l->word, 15, 13), cw_flag(l->word, 12), result);
}

static bool lower_shift_condition(struct lowering *l, unsigned result)
{
	return lower_nullification(l, cw_field(l->word, 14, 13), cw_flag(l->word, 15), result);
}

/* cmpclr and cmpiclr */
static void lower_comparison(struct lowering *l, struct cw_operand with, unsigned result)
{
	unsigned code = cw_field(l->word, 15, 13);
	bool negated = cw_flag(l->word, 12);

	cw_emit(l->insn, CW_OP_COMPARE, l->first, with.reg, with.constant);
	cw_clobber(l->insn, result);
	if (code || negated)
		skip_next(l, comparison(code, negated));
}

static void lower_arithmetic(struct lowering *l)
{
	unsigned operation = cw_field(l->word, 11, 6), shift = operation % 4;
	struct cw_operand right = { l->first, 0 };
	bool adds = operation / 4 == 6 || operation / 4 == 10;
	bool copies = operation == 9 && (l->first == CW_NO_REG || l->second == CW_NO_REG);

	if (l->word == NOP)
		l->insn->is_padding = true;
	else if (operation == 0x22)
		lower_comparison(l, (struct cw_operand){ l->second, 0 }, l->last);
	else if (lower_arithmetic_condition(l, l->last))
		return;
	else if (copies || (adds && !shift))
		cw_emit_add(l->insn, l->last, l->second, right);
	else if (adds)
		cw_op_index(cw_emit(l->insn, CW_OP_SET, cw_destination(l->last), l->first, 0),
			    l->second, shift);
	else if (operation == 0x10)
		cw_emit_subtract(l->insn, l->last, l->second, right);
	else
		cw_clobber(l->insn, l->last);
}

static void lower_immediate_arithmetic(struct lowering *l, unsigned opcode)
{
	struct cw_operand constant = { CW_NO_REG, low_signed_field(l->word, 0, 11) };

	if (l->word == TRAP)
		l->insn->flow = CW_FLOW_STOP;
	else if (opcode == 0x24)
		lower_comparison(l, constant, l->second);
	else if (opcode != 0x2c && lower_arithmetic_condition(l, l->second))
		return;
	else if (opcode == 0x25) /* subi */
		cw_clobber(l->insn, l->second);
	else
		cw_emit_add(l->insn, l->second, l->first, constant);
}

/* Extractions, and shifts of a pair of registers. */
static void lower_extraction(struct lowering *l)
{
	unsigned form = cw_field(l->word, 12, 10), result = form < 4 ? l->last : l->second;
	bool keeps_low_bits = form == 6 && cw_field(l->word, 9, 5) == 31;

	if (lower_shift_condition(l, result))
		return;
	if (keeps_low_bits)
		cw_emit_rotation(l->insn, result, l->first, 0,
				 CW_BITS(0, 31 - cw_field(l->word, 4, 0)));
	else
		cw_clobber(l->insn, result);
}

static void lower_deposit(struct lowering *l)
{
	unsigned form = cw_field(l->word, 12, 10), low = cw_field(l->word, 9, 5);
	uint64_t mask = (uint32_t)CW_BITS(low, low + 31 - cw_field(l->word, 4, 0));

	if (lower_shift_condition(l, l->first))
		return;
	if (form == 2) /* depw,z */
		cw_emit_rotation(l->insn, l->first, l->second, low, mask);
	else if (form == 7 && l->second == CW_NO_REG) /* depwi 0 */
		cw_emit_rotation(l->insn, l->first, l->first, 0, ~mask);
	else
		cw_clobber(l->insn, l->first);
}

struct access {
	bool is_store;
	unsigned reg, size;
	struct cw_operand offset;
	unsigned shift; /* of the offset's register */
	bool modifies, before;
};

static void emit_access(struct lowering *l, struct access access)
{
	struct cw_operand offset = access.offset;
	bool at_base = access.modifies && !access.before;
	struct cw_op *op = cw_emit_memory(l->insn, access.is_store ? CW_OP_STORE : CW_OP_LOAD,
					  access.is_store ? access.reg : cw_destination(access.reg),
					  l->first, at_base ? 0 : offset.constant, access.size);

	if (!at_base)
		cw_op_index(op, offset.reg, access.shift);
	if (access.modifies)
		cw_op_index(cw_emit(l->insn, CW_OP_SET, cw_destination(l->first), l->first,
				    offset.constant),
			    offset.reg, access.shift);
}

/* With an index or a five-bit displacement: of general registers (3) or floating-point ones. */
static void lower_short_access(struct lowering *l, unsigned opcode)
{
	static const uint8_t size_logs[8] = { 0, 1, 2, 3, 2, 3, 2, 2 };
	unsigned kind = cw_field(l->word, 8, 6);
	unsigned size_log = opcode == 3 ? size_logs[kind] : 2 + (opcode == 0x0b);
	bool flag = cw_flag(l->word, 13);
	struct access access = { .is_store = cw_flag(l->word, 9),
				 .reg = opcode == 3 ? l->last : CW_NO_REG,
				 .size = 1U << size_log,
				 .offset = { CW_NO_REG, low_signed_field(l->word, 16, 5) },
				 .modifies = cw_flag(l->word, 5),
				 .before = flag };

	if (opcode == 3 && access.is_store) {
		access.reg = l->second;
		access.offset.constant = low_signed_field(l->word, 0, 5);
	} else if (!cw_flag(l->word, 12)) {
		access.offset = (struct cw_operand){ l->second, 0 };
		access.shift = flag ? size_log : 0;
		access.before = false;
	}
	if (opcode == 3 && !access.is_store && kind == 7) { /* ldcw clears the word that it reads */
		cw_clobber(l->insn, access.reg);
		access.reg = CW_NO_REG;
		access.is_store = true;
	}
	emit_access(l, access);
}

static void lower_long_access(struct lowering *l, unsigned opcode)
{
	unsigned kind = opcode % 8;
	int64_t offset = low_signed_field(l->word, 0, 14);
	struct access access = { .is_store = opcode & 8,
				 .reg = l->second,
				 .size = kind < 2 ? kind + 1 : 4,
				 .modifies = kind == 3,
				 .before = offset < 0 };

	if (kind >= 4) { /* PA 2.0 keeps flags in the low bits of the displacement */
		bool is_float = kind == 4 ? l->word & 2 : kind == 6 || !(l->word & 4);
		access.reg = is_float ? CW_NO_REG : l->second;
		access.size = kind == 4 ? 8 : 4;
		access.modifies = kind == 4 ? l->word & 8 : kind == 6 || !is_float;
		access.before = kind == 7 ? offset >= 0 : l->word & 4;
		offset &= -(int64_t)access.size;
	}
	access.offset = (struct cw_operand){ CW_NO_REG, offset };
	emit_access(l, access);
}

static void lower_conditional_branch(struct lowering *l, enum cw_condition condition)
{
	uint64_t target = relative_target(l, 12);
	bool nullifies = l->word & 2, is_backward = l->word & 1;

	cw_transfer(l->insn, CW_FLOW_JUMP, condition, target);
	if (!nullifies)
		l->insn->delay = CW_DELAY_ALWAYS;
	else if (is_backward)
		l->insn->delay = CW_DELAY_IF_TAKEN;
}

/* cmpb, addb, bb and movb, each with a register or a five-bit constant. */
static void lower_testing_branch(struct lowering *l, unsigned opcode)
{
	unsigned code = cw_field(l->word, 15, 13);
	bool negated = opcode & 2;
	struct cw_operand operand = { l->second, 0 };

	if (opcode & 1)
		operand = (struct cw_operand){ CW_NO_REG, low_signed_field(l->word, 16, 5) };
	if (opcode / 4 == 8) {
		cw_emit(l->insn, CW_OP_COMPARE, l->first, operand.reg, operand.constant);
		lower_conditional_branch(l, comparison(code, negated));
	} else if (opcode / 2 == 0x15 && !code) { /* addb,tr */
		cw_emit_add(l->insn, l->first, l->first, operand);
		lower_conditional_branch(l, CW_ALWAYS);
	} else if (opcode / 2 == 0x19 && code == 4) { /* movb,tr */
		cw_emit_add(l->insn, l->first, CW_NO_REG, operand);
		lower_conditional_branch(l, CW_ALWAYS);
	} else {
		if (opcode / 4 == 10 || opcode / 2 == 0x19)
			cw_clobber(l->insn, l->first);
		lower_conditional_branch(l, CW_IF_OTHER);
	}
}

static void set_delay(struct lowering *l)
{
	if (!(l->word & 2))
		l->insn->delay = CW_DELAY_ALWAYS;
	else if (l->insn->flow == CW_FLOW_CALL)
		l->insn->delay = CW_DELAY_IF_NOT_TAKEN;
}

/*
 * A call that links through r31 is one to millicode, unless its delay slot copies the link to rp.
 * True in that case.
 */
static bool lower_r31_call(struct lowering *l)
{
	uint32_t slot;

	if (cw_fetch(l->code, 1, true, &slot) && slot == COPY_R31_TO_RP)
		return true;
	l->insn->helper_link = CW_HPPA_R31;
	l->insn->clobbers = CW_BIT(CW_HPPA_R1) | CW_BITS(25, 26) | CW_BIT(29) | CW_BIT(CW_HPPA_R31);
	return false;
}

/* What fetches the pc clears its privilege bits, or adds to it, in the delay slot. */
static bool uses_pc_at_once(const struct lowering *l)
{
	uint32_t slot;

	return cw_fetch(l->code, 1, true, &slot) && register_at(slot, 21) == l->first &&
	       (slot >> 26 == 0x35 || slot >> 26 == 0x0a || slot >> 26 == 0x0d);
}

static void lower_linking_branch(struct lowering *l, unsigned link, uint64_t target)
{
	struct cw_insn *insn = l->insn;
	uint64_t next = l->code->address + 8;
	bool calls = (link == CW_HPPA_RP || link == CW_HPPA_R31) &&
		     !(target == next && uses_pc_at_once(l));

	if (!calls && link != CW_NO_REG)
		cw_emit(insn, CW_OP_SET, link, CW_NO_REG, (int64_t)next);
	if (!calls && target == next && !(l->word & 2))
		return;
	cw_transfer(insn, calls ? CW_FLOW_CALL : CW_FLOW_JUMP, CW_ALWAYS, target);
	/* That is $$dyncall, which calls through a function pointer. */
	if (calls && link == CW_HPPA_R31 && lower_r31_call(l))
		cw_transfer_through(insn, CW_FLOW_CALL, CW_NO_REG);
	set_delay(l);
}

static void lower_jump_through(struct lowering *l, unsigned base, unsigned index, int64_t offset)
{
	bool is_plain = index == CW_NO_REG && !offset;

	if (is_plain && (base == CW_HPPA_RP || base == CW_HPPA_R31)) {
		cw_transfer_through(l->insn, CW_FLOW_RETURN, base);
		l->insn->helper_link = base == CW_HPPA_R31 ? CW_HPPA_R31 : 0;
	} else {
		cw_op_index(cw_emit(l->insn, CW_OP_SET, CW_TEMP, base, offset), index, 3);
		cw_transfer_through(l->insn, CW_FLOW_JUMP, CW_TEMP);
	}
	set_delay(l);
}

/* be and be,l. The latter enters the kernel if it has no base. */
static void lower_external_branch(struct lowering *l, bool links)
{
	struct cw_insn *insn = l->insn;
	int64_t offset = branch_offset(l->word, 17);

	if (!links) {
		lower_jump_through(l, l->first, CW_NO_REG, offset);
	} else if (l->first == CW_NO_REG) {
		uint32_t slot;
		/* Its number is set in the delay slot: `ldi N, r20`. */
		if (cw_fetch(l->code, 1, true, &slot) && cw_matches(slot, 0xffffc000, 0x34140000))
			cw_emit(insn, CW_OP_SET, CW_TEMP, CW_NO_REG, low_signed_field(slot, 0, 14));
		insn->is_system_call = true;
		insn->clobbers = CW_BIT(CW_HPPA_R1) | CW_BITS(19, 22) | CW_BITS(28, 29) |
				 CW_BIT(CW_HPPA_R31);
	} else {
		cw_emit(insn, CW_OP_SET, CW_TEMP, l->first, offset);
		cw_transfer_through(insn, CW_FLOW_CALL, CW_TEMP);
		lower_r31_call(l);
		set_delay(l);
	}
}

static bool lower_branch(struct lowering *l)
{
	switch (cw_field(l->word, 15, 13)) {
	case 0:
		lower_linking_branch(l, l->first, relative_target(l, 17));
		return true;
	case 2: /* blr, into the table that follows */
		cw_emit(l->insn, CW_OP_SET, CW_TEMP, CW_NO_REG, (int64_t)(l->code->address + 8));
		lower_jump_through(l, CW_TEMP, l->second, 0);
		cw_clobber(l->insn, l->first);
		return true;
	case 5:
		lower_linking_branch(l, CW_HPPA_RP, relative_target(l, 22));
		return true;
	case 6: /* bv, bve */
		lower_jump_through(l, l->first, l->second, 0);
		return true;
	case 7: /* bve,l */
		cw_transfer_through(l->insn, CW_FLOW_CALL, l->first);
		set_delay(l);
		return true;
	default:
		return false;
	}
}

static bool lower_system(struct lowering *l)
{
	unsigned function = cw_field(l->word, 12, 5);

	/* `break`, and the small numbers that make up a jump table. */
	if (!function)
		l->insn->flow = CW_FLOW_STOP;
	else if (function % 32 == 5) /* mfctl, mfsp, ldsid */
		cw_clobber(l->insn, l->last);
	return true;
}

static bool lower_other(struct lowering *l, unsigned opcode)
{
	if (l->word == ABORT)
		l->insn->flow = CW_FLOW_STOP;
	else if (opcode == 1) /* probe */
		cw_clobber(l->insn, l->last);
	else if ((l->word & 0xfc000620) == 0x30000420) /* ftest */
		skip_next(l, CW_IF_OTHER);
	else if (opcode == 0x36) /* extrd */
		lower_nullification(l, true, false, l->second);
	else if (opcode == 0x3c || opcode == 0x3d) /* depd */
		lower_nullification(l, true, false, l->first);
	else /* floating point */
		return opcode == 0x06 || opcode == 0x0c || opcode == 0x0e || opcode == 0x26 ||
		       opcode == 0x2e;
	return true;
}

static bool lower(struct lowering *l)
{
	unsigned opcode = l->word >> 26;

	if (opcode == 0x00)
		return lower_system(l);
	if (opcode == 0x3a)
		return lower_branch(l);
	if (opcode == 0x02)
		lower_arithmetic(l);
	else if (opcode == 0x03 || opcode == 0x09 || opcode == 0x0b)
		lower_short_access(l, opcode);
	else if (opcode == 0x08) /* ldil */
		cw_emit(l->insn, CW_OP_SET, cw_destination(l->first), CW_NO_REG,
			left_part(l->word));
	else if (opcode == 0x0a) /* addil */
		cw_emit(l->insn, CW_OP_SET, CW_HPPA_R1, l->first, left_part(l->word));
	else if (opcode == 0x0d) /* ldo */
		cw_emit(l->insn, CW_OP_SET, cw_destination(l->second), l->first,
			low_signed_field(l->word, 0, 14));
	else if (opcode / 16 == 1 && opcode % 8 != 5)
		lower_long_access(l, opcode);
	else if (opcode / 2 == 0x12 || opcode / 2 == 0x16)
		lower_immediate_arithmetic(l, opcode);
	else if (opcode / 4 == 8 || opcode / 4 == 10 || opcode / 4 == 12 || opcode == 0x27 ||
		 opcode == 0x2f || opcode == 0x3b)
		lower_testing_branch(l, opcode);
	else if (opcode == 0x34)
		lower_extraction(l);
	else if (opcode == 0x35)
		lower_deposit(l);
	else if (opcode == 0x38 || opcode == 0x39)
		lower_external_branch(l, opcode == 0x39);
	else
		return lower_other(l, opcode);
	return true;
}

bool cw_hppa_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	struct lowering l = { .insn = insn, .code = code };

	if (!cw_fetch(code, 0, true, &l.word))
		return false;
	l.first = register_at(l.word, 21);
	l.second = register_at(l.word, 16);
	l.last = register_at(l.word, 0);
	insn->size = 4;
	return lower(&l);
}
