/* Lowers AArch64 instructions to the neutral operations. */
#include "arch/aarch64/aarch64.h"

#include "arch/arm/conditions.h"
#include "arch/fixed_width.h"

enum {
	NOP = 0xd503201f
};

/* Register 31 is sp in some places and zero in others. These two are for the latter. */
static unsigned source_at(uint32_t word, unsigned low)
{
	unsigned reg = cw_field(word, low + 4, low);

	return reg == 31 ? CW_NO_REG : reg;
}

static unsigned result_at(uint32_t word, unsigned low)
{
	unsigned reg = source_at(word, low);

	return reg == CW_NO_REG ? CW_TEMP : reg;
}

static void clobber_at(struct cw_insn *insn, uint32_t word, unsigned low)
{
	cw_clobber(insn, source_at(word, low));
}

static uint64_t width_mask(uint32_t word)
{
	return cw_flag(word, 31) ? UINT64_MAX : UINT32_MAX;
}

/* The immediate of a logical instruction: a rotated run of ones, repeated. 0 if it is invalid. */
static uint64_t repeated_mask(uint32_t word)
{
	unsigned sizes = cw_field(word, 22, 22) << 6 | (~cw_field(word, 15, 10) & 63);

	if (sizes < 2)
		return 0;
	unsigned size = 1u << (31 - __builtin_clz(sizes));
	unsigned rotation = cw_field(word, 21, 16) & (size - 1);
	uint64_t mask = CW_BITS(0, cw_field(word, 15, 10) & (size - 1));
	if (rotation)
		mask = (mask >> rotation | mask << (size - rotation)) & CW_BITS(0, size - 1);
	for (; size < 64; size *= 2)
		mask |= mask << size;
	return mask & width_mask(word);
}

static void lower_add_immediate(struct cw_insn *insn, uint32_t word)
{
	bool subtracts = cw_flag(word, 30), sets_flags = cw_flag(word, 29);
	int64_t amount = cw_field(word, 21, 10) << (cw_flag(word, 22) ? 12 : 0);
	unsigned base = cw_field(word, 9, 5), reg = cw_field(word, 4, 0);

	if (sets_flags)
		cw_emit(insn, CW_OP_COMPARE, subtracts ? base : CW_NO_REG, CW_NO_REG, amount);
	if (!sets_flags || reg != 31)
		cw_emit(insn, CW_OP_SET, reg, base, subtracts ? -amount : amount);
}

static void lower_logical_immediate(struct cw_insn *insn, uint32_t word)
{
	unsigned operation = cw_field(word, 30, 29), base = source_at(word, 5);
	unsigned reg = operation == 3 ? result_at(word, 0) : cw_field(word, 4, 0);
	int64_t mask = (int64_t)repeated_mask(word);

	if (operation == 3)
		cw_forget_comparison(insn);
	if (operation == 2)
		insn->clobbers |= CW_BIT(reg);
	else if (operation != 1)
		cw_emit(insn, CW_OP_AND, reg, base, mask);
	else
		cw_emit(insn, base == CW_NO_REG ? CW_OP_SET : CW_OP_OR, reg, base, mask);
}

static void lower_move_wide(struct cw_insn *insn, uint32_t word)
{
	unsigned reg = result_at(word, 0), shift = cw_field(word, 22, 21) * 16;
	uint64_t value = (uint64_t)cw_field(word, 20, 5) << shift;

	if (cw_field(word, 30, 29) == 3) {
		cw_emit(insn, CW_OP_AND, reg, reg, (int64_t)~CW_BITS(shift, shift + 15));
		cw_emit(insn, CW_OP_OR, reg, reg, (int64_t)value);
		return;
	}
	if (!cw_flag(word, 30))
		value = ~value & width_mask(word);
	cw_emit(insn, CW_OP_SET, reg, CW_NO_REG, (int64_t)value);
}

/* The forms that widen a 32-bit index or shift it left. */
static void lower_bit_field(struct cw_insn *insn, uint32_t word)
{
	unsigned rotation = cw_field(word, 21, 16), top = cw_field(word, 15, 10);
	unsigned width = cw_flag(word, 31) ? 64 : 32, operation = cw_field(word, 30, 29);
	unsigned reg = result_at(word, 0), base = source_at(word, 5);
	bool is_whole = top == 31 || top == 63 || (operation == 2 && top + 1 == rotation);

	if (operation != 1 && is_whole && (!rotation || top < rotation))
		cw_op_index(cw_emit(insn, CW_OP_SET, reg, CW_NO_REG, 0), base,
			    (width - rotation) % width);
	else if (operation == 2 && !rotation)
		cw_emit(insn, CW_OP_AND, reg, base, (int64_t)CW_BITS(0, top));
	else
		clobber_at(insn, word, 0);
}

static void lower_address(struct cw_insn *insn, uint32_t word, uint64_t pc)
{
	uint64_t offset = (uint64_t)cw_signed_field(word, 23, 5) * 4 + cw_field(word, 30, 29);
	uint64_t address =
		cw_flag(word, 31) ? (pc & ~UINT64_C(0xfff)) + (offset << 12) : pc + offset;

	cw_emit(insn, CW_OP_SET, result_at(word, 0), CW_NO_REG, (int64_t)address);
}

static void lower_with_immediate(struct cw_insn *insn, uint32_t word, uint64_t pc)
{
	switch (cw_field(word, 25, 23)) {
	case 0:
	case 1:
		lower_address(insn, word, pc);
		break;
	case 2:
		lower_add_immediate(insn, word);
		break;
	case 4:
		lower_logical_immediate(insn, word);
		break;
	case 5:
		lower_move_wide(insn, word);
		break;
	case 6:
		lower_bit_field(insn, word);
		break;
	default:
		clobber_at(insn, word, 0);
	}
}

/* A register with the second operand of an `add` that extends it. */
static unsigned extended_index(struct cw_insn *insn, uint32_t word)
{
	unsigned index = source_at(word, 16), bits = 8 << cw_field(word, 14, 13);

	if (bits >= 32 || index == CW_NO_REG)
		return index;
	if (cw_flag(word, 15))
		cw_emit_memory(insn, CW_OP_EXTEND, CW_TEMP2, index, 0, bits / 8);
	else
		cw_emit(insn, CW_OP_AND, CW_TEMP2, index, (int64_t)CW_BITS(0, bits - 1));
	return CW_TEMP2;
}

static void lower_add_register(struct cw_insn *insn, uint32_t word)
{
	bool subtracts = cw_flag(word, 30), sets_flags = cw_flag(word, 29);
	bool extends = cw_flag(word, 21), shifts_right = !extends && cw_field(word, 23, 22);
	unsigned base = extends ? cw_field(word, 9, 5) : source_at(word, 5);
	unsigned reg = extends && !sets_flags ? cw_field(word, 4, 0) : result_at(word, 0);
	unsigned index = extends ? extended_index(insn, word) : source_at(word, 16);
	unsigned shift = cw_field(word, extends ? 12 : 15, 10);

	if (sets_flags && subtracts && !shift)
		cw_emit(insn, CW_OP_COMPARE, base, index, 0);
	else if (sets_flags)
		cw_forget_comparison(insn);
	if (shifts_right)
		clobber_at(insn, word, 0);
	else if (reg != CW_TEMP)
		cw_op_index(cw_emit(insn, subtracts ? CW_OP_SUBTRACT : CW_OP_SET, reg, base, 0),
			    index, shift);
}

static void lower_with_registers(struct cw_insn *insn, uint32_t word)
{
	if (cw_matches(word, 0x1f000000, 0x0b000000)) {
		lower_add_register(insn, word);
	} else if (cw_matches(word, 0x7fe0ffe0, 0x2a0003e0)) { /* mov */
		cw_emit(insn, CW_OP_SET, result_at(word, 0), source_at(word, 16), 0);
	} else if (cw_matches(word, 0x1fe00000, 0x1a400000)) { /* ccmp, ccmn */
		cw_forget_comparison(insn);
	} else if (cw_matches(word, 0xffff8000, 0xdac10000)) {
		/* Signing a pointer, or checking it, leaves its address as it is. */
	} else {
		if (cw_matches(word, 0x7f000000, 0x6a000000)) /* ands, bics */
			cw_forget_comparison(insn);
		clobber_at(insn, word, 0);
	}
}

/* One register to or from memory. `reg` is CW_NO_REG for a vector register or zero. */
static struct cw_op *transfer(struct cw_insn *insn, bool loads, unsigned reg, unsigned base,
			      int64_t offset, unsigned size)
{
	if (loads && reg == CW_NO_REG)
		reg = CW_TEMP;
	return cw_emit_memory(insn, loads ? CW_OP_LOAD : CW_OP_STORE, reg, base, offset, size);
}

static unsigned data_at(uint32_t word, unsigned low)
{
	return cw_flag(word, 26) ? CW_NO_REG : source_at(word, low);
}

static void lower_pair(struct cw_insn *insn, uint32_t word)
{
	unsigned size = 4 << (cw_flag(word, 26) ? cw_field(word, 31, 30) : cw_flag(word, 31));
	unsigned mode = cw_field(word, 24, 23), base = cw_field(word, 9, 5);
	int64_t step = cw_signed_field(word, 21, 15) * size, offset = mode == 1 ? 0 : step;
	const unsigned regs[] = { data_at(word, 0), data_at(word, 10) };
	bool loads = cw_flag(word, 22);
	/* A load into the base must come last. */
	unsigned first = loads && regs[0] == base;

	for (unsigned i = 0; i < 2; i++) {
		unsigned half = i ^ first;
		transfer(insn, loads, regs[half], base, offset + (int64_t)half * size, size);
	}
	if (mode & 1)
		cw_emit(insn, CW_OP_SET, base, base, step);
}

/* An access of which only the address can be told. */
static void lower_opaque_access(struct cw_insn *insn, uint32_t word, bool loads)
{
	transfer(insn, loads, CW_NO_REG, cw_field(word, 9, 5), 0, 1 << cw_field(word, 31, 30));
}

static void lower_single(struct cw_insn *insn, uint32_t word)
{
	unsigned scale = cw_field(word, 31, 30), operation = cw_field(word, 23, 22);
	unsigned base = cw_field(word, 9, 5), mode = cw_field(word, 11, 10);
	bool is_vector = cw_flag(word, 26), is_scaled = cw_flag(word, 24);

	if (!is_scaled && cw_flag(word, 21) && mode != 2) { /* atomics, ldapr, ldraa */
		lower_opaque_access(insn, word, mode || cw_field(word, 15, 12) == 12);
		clobber_at(insn, word, 0);
		return;
	}
	if (!is_vector && scale == 3 && operation == 2) /* prfm */
		return;
	if (is_vector && (operation & 2))
		scale = 4;
	bool loads = is_vector ? operation & 1 : operation;
	struct cw_op *op = transfer(insn, loads, data_at(word, 0), base, 0, 1 << scale);
	op->is_signed = !is_vector && operation >= 2;
	if (is_scaled) {
		op->constant = cw_field(word, 21, 10) << scale;
	} else if (cw_flag(word, 21)) {
		cw_op_index(op, source_at(word, 16), cw_flag(word, 12) ? scale : 0);
	} else {
		int64_t step = cw_signed_field(word, 20, 12);
		op->constant = mode == 1 ? 0 : step;
		if (mode & 1)
			cw_emit(insn, CW_OP_SET, base, base, step);
	}
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void lower_exclusive(struct cw_insn *insn, uint32_t word)
{
	bool is_ordered = cw_flag(word, 23), is_pair = cw_flag(word, 21);
	bool swaps = is_pair && (is_ordered || !cw_flag(word, 31));
	bool loads = cw_flag(word, 22) && !swaps;

	lower_opaque_access(insn, word, loads);
	if (loads)
		clobber_at(insn, word, 0);
	if (loads && is_pair)
		clobber_at(insn, word, 10);
	if (swaps || (!loads && !is_ordered))
		clobber_at(insn, word, 16);
}

static void lower_literal(struct cw_insn *insn, uint32_t word, uint64_t pc)
{
	unsigned operation = cw_field(word, 31, 30);
	uint64_t address = pc + (uint64_t)cw_signed_field(word, 23, 5) * 4;

	if (operation != 3) /* prfm */
		transfer(insn, true, data_at(word, 0), CW_NO_REG, (int64_t)address,
			 operation == 1 ? 8 : 4)
			->is_signed = operation == 2;
}

static void lower_memory(struct cw_insn *insn, uint32_t word, uint64_t pc)
{
	if (cw_field(word, 29, 28) == 3) {
		lower_single(insn, word);
	} else if (cw_field(word, 29, 28) == 2) {
		lower_pair(insn, word);
	} else if (cw_matches(word, 0x3b000000, 0x18000000)) {
		lower_literal(insn, word, pc);
	} else if (cw_matches(word, 0x3f000000, 0x08000000)) {
		lower_exclusive(insn, word);
	} else if (cw_matches(word, 0xbe000000, 0x0c000000)) { /* ld1, st1 and their like */
		lower_opaque_access(insn, word, cw_flag(word, 22));
		if (cw_flag(word, 23))
			insn->clobbers |= CW_BIT(cw_field(word, 9, 5));
	} else if (cw_matches(word, 0x3f200c00, 0x19000000)) { /* ldapur, stlur */
		transfer(insn, cw_field(word, 23, 22), data_at(word, 0), cw_field(word, 9, 5),
			 cw_signed_field(word, 20, 12), 1 << cw_field(word, 31, 30));
	}
}

static void branch(struct cw_insn *insn, enum cw_condition condition, uint64_t pc, int64_t words)
{
	cw_transfer(insn, CW_FLOW_JUMP, condition, pc + (uint64_t)words * 4);
}

static bool lower_register_branch(struct cw_insn *insn, uint32_t word)
{
	static const uint8_t flows[] = { CW_FLOW_JUMP, CW_FLOW_CALL, CW_FLOW_RETURN };
	unsigned operation = cw_field(word, 23, 21);
	bool authenticates = cw_flag(word, 11);

	if (operation >= CW_COUNT(flows) || !cw_matches(word, 0x001ff000, 0x001f0000))
		return false;
	insn->flow = flows[operation];
	insn->target_reg = (uint8_t)result_at(word, 5);
	if (insn->flow == CW_FLOW_RETURN && authenticates)
		insn->target_reg = CW_AARCH64_LR;
	return true;
}

static bool lower_control(struct cw_insn *insn, uint32_t word, uint64_t pc)
{
	if (cw_matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
		branch(insn, CW_ALWAYS, pc, cw_signed_field(word, 25, 0));
		insn->flow = cw_flag(word, 31) ? CW_FLOW_CALL : CW_FLOW_JUMP;
	} else if (cw_matches(word, 0xff000000, 0x54000000)) {
		branch(insn, cw_arm_condition(cw_field(word, 3, 0)), pc,
		       cw_signed_field(word, 23, 5));
	} else if (cw_matches(word, 0x7e000000, 0x34000000)) { /* cbz, cbnz: they leave the flags */
		branch(insn, CW_IF_OTHER, pc, cw_signed_field(word, 23, 5));
	} else if (cw_matches(word, 0x7e000000, 0x36000000)) { /* tbz, tbnz */
		branch(insn, CW_IF_OTHER, pc, cw_signed_field(word, 18, 5));
	} else if (cw_matches(word, 0xfe000000, 0xd6000000)) {
		return lower_register_branch(insn, word);
	} else if (cw_matches(word, 0xffe0001f, 0xd4000001)) { /* svc */
		insn->is_system_call = true;
		insn->clobbers = CW_BIT(0);
	} else if (cw_matches(word, 0xff000000, 0xd4000000)) { /* brk, hlt */
		insn->flow = CW_FLOW_STOP;
	} else if (cw_matches(word, 0xffffffe0, 0xd50b7420)) { /* dc zva */
		transfer(insn, false, CW_NO_REG, source_at(word, 0), 0, 64);
	} else if (cw_matches(word, 0xffe00000, 0xd5200000)) { /* mrs */
		clobber_at(insn, word, 0);
	} else {
		insn->is_padding = word == NOP;
		return cw_matches(word, 0xffe00000, 0xd5000000);
	}
	return true;
}

/* Of floating-point and vector instructions, only those that write a general register matter. */
static void lower_vector(struct cw_insn *insn, uint32_t word)
{
	unsigned conversion = cw_field(word, 18, 16);
	bool to_integer = conversion != 2 && conversion != 3 && conversion != 7;

	if (cw_matches(word, 0x5f20fc00, 0x1e200000) || cw_matches(word, 0x5f200000, 0x1e000000)) {
		if (to_integer)
			clobber_at(insn, word, 0);
	} else if (cw_matches(word, 0xbfe0ec00, 0x0e002c00)) { /* smov, umov */
		clobber_at(insn, word, 0);
	} else if (cw_matches(word, 0xff20fc00, 0x1e202000)) { /* fcmp */
		cw_forget_comparison(insn);
	}
}

static void lower_scalable(struct cw_insn *insn, uint32_t word)
{
	if (cw_matches(word, 0xff20f800, 0x04205000)) /* addvl, addpl: they may move sp */
		insn->clobbers |= CW_BIT(cw_field(word, 4, 0));
	else if (cw_matches(word, 0xff20e000, 0x0420e000)) /* cntb, incb and their like */
		clobber_at(insn, word, 0);
	else if (cw_field(word, 31, 29) == 5 || cw_field(word, 31, 29) == 7)
		transfer(insn, !cw_flag(word, 30), CW_NO_REG, cw_field(word, 9, 5), 0, 1);
}

bool cw_aarch64_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	uint32_t word;

	if (!cw_fetch(code, 0, false, &word))
		return false;
	insn->size = 4;
	if (word <= 0xffff) { /* udf */
		insn->flow = CW_FLOW_STOP;
		insn->is_padding = !word;
	} else if (cw_field(word, 28, 26) == 4) {
		lower_with_immediate(insn, word, code->address);
	} else if (cw_field(word, 28, 26) == 5) {
		return lower_control(insn, word, code->address);
	} else if (cw_flag(word, 27) && !cw_flag(word, 25)) {
		lower_memory(insn, word, code->address);
	} else if (cw_field(word, 27, 25) == 5) {
		lower_with_registers(insn, word);
	} else if (cw_field(word, 27, 25) == 7) {
		lower_vector(insn, word);
	} else if (cw_field(word, 28, 25) == 2) {
		lower_scalable(insn, word);
	} else {
		return false;
	}
	return true;
}
