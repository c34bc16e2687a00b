/* Lowers RV64GC instructions, and those that index with a shift, to the neutral operations. */
#include "arch/riscv/riscv.h"

#include "arch/fixed_width.h"

enum opcode {
	LOAD = 0x03,
	LOAD_FLOAT = 0x07,
	FENCE = 0x0f,
	IMMEDIATE = 0x13,
	AUIPC = 0x17,
	IMMEDIATE_32 = 0x1b,
	STORE = 0x23,
	STORE_FLOAT = 0x27,
	ATOMIC = 0x2f,
	REGISTER = 0x33,
	LUI = 0x37,
	REGISTER_32 = 0x3b,
	MULTIPLY_ADD = 0x43, /* and the three after it, four apart */
	FLOAT = 0x53,
	VECTOR = 0x57,
	BRANCH = 0x63,
	JALR = 0x67,
	JAL = 0x6f,
	SYSTEM = 0x73,
};

enum {
	ZERO = 0,
	NOP = IMMEDIATE,
	ECALL = SYSTEM,
	EBREAK = 0x00100073,
	UNIMP = 0xc0001073,
};

/* The helpers take registers as they are encoded, with zero among them. */
static unsigned source(unsigned reg)
{
	return reg == ZERO ? CW_NO_REG : reg;
}

static unsigned result(unsigned reg)
{
	return reg == ZERO ? CW_TEMP : reg;
}

static void clobber(struct cw_insn *insn, unsigned reg)
{
	cw_clobber(insn, source(reg));
}

static struct cw_op *compute(struct cw_insn *insn, enum cw_op_kind kind, unsigned reg,
			     unsigned base, int64_t constant)
{
	return cw_emit(insn, kind, result(reg), source(base), constant);
}

static void combine(struct cw_insn *insn, enum cw_op_kind kind, unsigned reg, unsigned base,
		    unsigned index, unsigned shift)
{
	cw_op_index(compute(insn, kind, reg, base, 0), source(index), shift);
}

static struct cw_op *load(struct cw_insn *insn, unsigned reg, unsigned base, int64_t offset,
			  unsigned size)
{
	struct cw_op *op =
		cw_emit_memory(insn, CW_OP_LOAD, result(reg), source(base), offset, size);

	op->is_signed = true;
	return op;
}

static void store(struct cw_insn *insn, unsigned reg, unsigned base, int64_t offset, unsigned size)
{
	cw_emit_memory(insn, CW_OP_STORE, source(reg), source(base), offset, size);
}

/* A link in any register but ra is for millicode, such as a shared prologue: that is no frame. */
static void jump(struct cw_insn *insn, unsigned link, uint64_t pc, int64_t offset)
{
	insn->flow = link == CW_RISCV_RA ? CW_FLOW_CALL : CW_FLOW_JUMP;
	insn->target = pc + (uint64_t)offset;
	if (link != CW_RISCV_RA && link != ZERO)
		compute(insn, CW_OP_SET, link, ZERO, (int64_t)(pc + insn->size));
}

static void jump_to_register(struct cw_insn *insn, unsigned link, uint64_t pc, unsigned base,
			     int64_t offset)
{
	insn->target_reg = (uint8_t)base;
	if (offset || base == ZERO || base == link) {
		cw_emit(insn, CW_OP_SET, CW_TEMP, source(base), offset);
		insn->target_reg = CW_TEMP;
	}
	jump(insn, link, pc, 0);
	if (link == ZERO && insn->target_reg == CW_RISCV_RA)
		insn->flow = CW_FLOW_RETURN;
}

static void branch(struct cw_insn *insn, enum cw_condition condition, unsigned left, unsigned right,
		   uint64_t target)
{
	cw_emit(insn, CW_OP_COMPARE, source(left), source(right), 0);
	cw_transfer(insn, CW_FLOW_JUMP, condition, target);
}

/* Bits `high` to `low` of a scattered immediate, moved to start at bit `to`. */
static uint32_t piece(uint32_t word, unsigned high, unsigned low, unsigned to)
{
	return cw_field(word, high, low) << to;
}

/* Compressed instructions name x8 to x15 in three bits. */
static unsigned short_register(uint32_t half, unsigned low)
{
	return 8 + cw_field(half, low + 2, low);
}

static bool lower_quadrant_0(struct cw_insn *insn, uint32_t half)
{
	unsigned operation = cw_field(half, 15, 13), size = operation % 4 == 2 ? 4 : 8;
	unsigned reg = short_register(half, 2), base = short_register(half, 7);
	uint32_t offset = piece(half, 12, 10, 3) | piece(half, 5, 5, 6) |
			  piece(half, 6, 6, size == 4 ? 2 : 7);

	if (operation == 0) { /* c.addi4spn */
		offset = piece(half, 12, 11, 4) | piece(half, 10, 7, 6) | piece(half, 6, 6, 2) |
			 piece(half, 5, 5, 3);
		compute(insn, CW_OP_SET, reg, CW_RISCV_SP, offset);
		return offset != 0;
	}
	if (operation == 4) { /* bytes and halves */
		size = cw_flag(half, 10) ? 2 : 1;
		offset = piece(half, 5, 5, 1) | (size == 1 && cw_flag(half, 6));
		if (cw_flag(half, 11))
			store(insn, reg, base, offset, size);
		else
			load(insn, reg, base, offset, size)->is_signed =
				size == 2 && cw_flag(half, 6);
		return !cw_flag(half, 12);
	}
	if (operation % 4 == 1) /* floating point */
		reg = ZERO;
	if (operation < 4)
		load(insn, reg, base, offset, size);
	else
		store(insn, reg, base, offset, size);
	return true;
}

static void lower_short_arithmetic(struct cw_insn *insn, uint32_t half, int64_t immediate)
{
	unsigned reg = short_register(half, 7), other = short_register(half, 2);

	if (cw_field(half, 11, 10) == 0)
		compute(insn, CW_OP_SHIFT_RIGHT, reg, reg, immediate & 63);
	else if (cw_field(half, 11, 10) == 2)
		compute(insn, CW_OP_AND, reg, reg, immediate);
	else if (cw_matches(half, 0x0c60, 0x0c00)) /* c.sub, c.subw */
		combine(insn, CW_OP_SUBTRACT, reg, reg, other, 0);
	else if (cw_matches(half, 0x1c60, 0x1c20)) /* c.addw */
		combine(insn, CW_OP_SET, reg, reg, other, 0);
	else
		clobber(insn, reg);
}

static int64_t short_jump_offset(uint32_t half)
{
	return cw_sign_extend(piece(half, 12, 12, 11) | piece(half, 11, 11, 4) |
				      piece(half, 10, 9, 8) | piece(half, 8, 8, 10) |
				      piece(half, 7, 7, 6) | piece(half, 6, 6, 7) |
				      piece(half, 5, 3, 1) | piece(half, 2, 2, 5),
			      12);
}

static int64_t short_branch_offset(uint32_t half)
{
	return cw_sign_extend(piece(half, 12, 12, 8) | piece(half, 11, 10, 3) |
				      piece(half, 6, 5, 6) | piece(half, 4, 3, 1) |
				      piece(half, 2, 2, 5),
			      9);
}

static int64_t stack_adjustment(uint32_t half)
{
	return cw_sign_extend(piece(half, 12, 12, 9) | piece(half, 6, 6, 4) | piece(half, 5, 5, 6) |
				      piece(half, 4, 3, 7) | piece(half, 2, 2, 5),
			      10);
}

static void lower_quadrant_1(struct cw_insn *insn, uint32_t half, uint64_t pc)
{
	int64_t immediate = cw_sign_extend(piece(half, 12, 12, 5) | cw_field(half, 6, 2), 6);
	unsigned reg = cw_field(half, 11, 7);

	switch (cw_field(half, 15, 13)) {
	case 0: /* c.addi */
	case 1: /* c.addiw */
		insn->is_padding = reg == ZERO;
		compute(insn, CW_OP_SET, reg, reg, immediate);
		break;
	case 2: /* c.li */
		compute(insn, CW_OP_SET, reg, ZERO, immediate);
		break;
	case 3:
		if (reg == CW_RISCV_SP)
			compute(insn, CW_OP_SET, reg, reg, stack_adjustment(half));
		else /* c.lui */
			compute(insn, CW_OP_SET, reg, ZERO, immediate * 4096);
		break;
	case 4:
		lower_short_arithmetic(insn, half, immediate);
		break;
	case 5:
		jump(insn, ZERO, pc, short_jump_offset(half));
		break;
	default:
		branch(insn, cw_flag(half, 13) ? CW_IF_NOT_EQUAL : CW_IF_EQUAL,
		       short_register(half, 7), ZERO, pc + (uint64_t)short_branch_offset(half));
	}
}

static void lower_quadrant_2(struct cw_insn *insn, uint32_t half, uint64_t pc)
{
	unsigned operation = cw_field(half, 15, 13), scale = operation % 4 == 2 ? 2 : 3;
	unsigned reg = cw_field(half, 11, 7), other = cw_field(half, 6, 2);
	bool is_float = operation % 4 == 1, adds = cw_flag(half, 12);

	if (operation == 0) /* c.slli */
		combine(insn, CW_OP_SET, reg, ZERO, reg, piece(half, 12, 12, 5) | other);
	else if (operation < 4)
		load(insn, is_float ? ZERO : reg, CW_RISCV_SP,
		     piece(half, 12, 12, 5) | piece(half, 6, scale + 2, scale) |
			     piece(half, scale + 1, 2, 6),
		     1 << scale);
	else if (operation > 4)
		store(insn, is_float ? ZERO : other, CW_RISCV_SP,
		      piece(half, 12, scale + 7, scale) | piece(half, scale + 6, 7, 6), 1 << scale);
	else if (other != ZERO && adds)
		combine(insn, CW_OP_SET, reg, reg, other, 0);
	else if (other != ZERO) /* c.mv */
		compute(insn, CW_OP_SET, reg, other, 0);
	else if (reg != ZERO)
		jump_to_register(insn, adds ? CW_RISCV_RA : ZERO, pc, reg, 0);
	else /* c.ebreak */
		insn->flow = CW_FLOW_STOP;
}

static bool lower_compressed(struct cw_insn *insn, uint32_t half, uint64_t pc)
{
	insn->size = 2;
	if (!half) {
		insn->flow = CW_FLOW_STOP;
		insn->is_padding = true;
	} else if (half % 4 == 0) {
		return lower_quadrant_0(insn, half);
	} else if (half % 4 == 1) {
		lower_quadrant_1(insn, half, pc);
	} else {
		lower_quadrant_2(insn, half, pc);
	}
	return true;
}

/* The fields that most full-size instructions have. */
struct fields {
	unsigned opcode, function, reg, first, second;
	int64_t immediate;
};

static struct fields split(uint32_t word)
{
	return (struct fields){ .opcode = cw_field(word, 6, 0),
				.function = cw_field(word, 14, 12),
				.reg = cw_field(word, 11, 7),
				.first = cw_field(word, 19, 15),
				.second = cw_field(word, 24, 20),
				.immediate = cw_signed_field(word, 31, 20) };
}

static void lower_with_immediate(struct cw_insn *insn, uint32_t word, struct fields f)
{
	unsigned variant = cw_field(word, 31, 26), shift = cw_field(word, 25, 20);

	insn->is_padding = word == NOP;
	if (f.function == 0)
		compute(insn, CW_OP_SET, f.reg, f.first, f.immediate);
	else if (f.function == 1 && (variant == 0 || variant == 2)) /* slli, slli.uw */
		combine(insn, CW_OP_SET, f.reg, ZERO, f.first, shift);
	else if (f.function == 5 && variant == 0 && f.opcode == IMMEDIATE)
		compute(insn, CW_OP_SHIFT_RIGHT, f.reg, f.first, shift);
	else if (f.function >= 6)
		compute(insn, f.function == 6 ? CW_OP_OR : CW_OP_AND, f.reg, f.first, f.immediate);
	else
		clobber(insn, f.reg);
}

static void lower_with_registers(struct cw_insn *insn, uint32_t word, struct fields f)
{
	unsigned variant = cw_field(word, 31, 25);

	if (f.function == 0 && (variant == 0 || variant == 4)) /* add, add.uw */
		combine(insn, CW_OP_SET, f.reg, f.first, f.second, 0);
	else if (f.function == 0 && variant == 0x20)
		combine(insn, CW_OP_SUBTRACT, f.reg, f.first, f.second, 0);
	else if (f.function % 2 == 0 && variant == 0x10) /* sh1add, sh2add, sh3add */
		combine(insn, CW_OP_SET, f.reg, f.second, f.first, f.function / 2);
	else
		clobber(insn, f.reg);
}

static void lower_memory(struct cw_insn *insn, uint32_t word, struct fields f)
{
	bool is_float = f.opcode == LOAD_FLOAT || f.opcode == STORE_FLOAT;
	bool is_vector = is_float && (f.function == 0 || f.function > 4);
	unsigned size = 1 << f.function % 4;

	if (f.opcode == LOAD || f.opcode == LOAD_FLOAT) {
		load(insn, is_float ? ZERO : f.reg, f.first, is_vector ? 0 : f.immediate, size)
			->is_signed = f.function < 4;
	} else if (f.opcode != ATOMIC) {
		int64_t offset = cw_signed_field(word, 31, 25) * 32 + f.reg;
		store(insn, is_float ? ZERO : f.second, f.first, is_vector ? 0 : offset, size);
	} else if (cw_field(word, 31, 27) == 2) { /* lr */
		load(insn, f.reg, f.first, 0, size);
	} else {
		store(insn, ZERO, f.first, 0, size);
		clobber(insn, f.reg);
	}
}

static bool lower_branch(struct cw_insn *insn, uint32_t word, struct fields f, uint64_t pc)
{
	static const uint8_t conditions[8] = {
		[0] = CW_IF_EQUAL, [1] = CW_IF_NOT_EQUAL, [4] = CW_IF_OTHER,
		[5] = CW_IF_OTHER, [6] = CW_IF_ABOVE,     [7] = CW_IF_BELOW_OR_EQUAL,
	};
	int64_t offset = cw_sign_extend(piece(word, 31, 31, 12) | piece(word, 30, 25, 5) |
						piece(word, 11, 8, 1) | piece(word, 7, 7, 11),
					13);

	/* Read from right to left, as a range check has its bound on the left. */
	branch(insn, conditions[f.function], f.second, f.first, pc + (uint64_t)offset);
	return insn->condition != CW_ALWAYS;
}

static int64_t jump_offset(uint32_t word)
{
	return cw_sign_extend(piece(word, 31, 31, 20) | piece(word, 30, 21, 1) |
				      piece(word, 20, 20, 11) | piece(word, 19, 12, 12),
			      21);
}

/* A far call is an auipc and a jalr. Taken as one instruction, it has a known target. */
static void lower_auipc(struct cw_insn *insn, uint32_t word, const struct cw_code_bytes *code)
{
	int64_t upper = cw_signed_field(word, 31, 12) * 4096;
	unsigned reg = cw_field(word, 11, 7);
	struct fields next = split(
		code->bytes.size >= 8 ? (uint32_t)cw_load(code->bytes.data + 4, 4, false) : 0);

	compute(insn, CW_OP_SET, reg, ZERO, (int64_t)(code->address + (uint64_t)upper));
	if (next.opcode == JALR && next.first == reg && reg != ZERO) {
		insn->size = 8;
		jump(insn, next.reg, code->address, upper + next.immediate);
	}
}

static void lower_system(struct cw_insn *insn, uint32_t word, struct fields f)
{
	insn->is_system_call = word == ECALL;
	if (word == EBREAK || word == UNIMP)
		insn->flow = CW_FLOW_STOP;
	clobber(insn, insn->is_system_call ? CW_RISCV_A0 : f.reg);
}

/* Comparisons, conversions and moves to an integer, and setting the vector length. */
static bool writes_general_register(uint32_t word, struct fields f)
{
	unsigned operation = cw_field(word, 31, 27);

	if (f.opcode == VECTOR)
		return f.function == 7 || (f.function == 2 && cw_field(word, 31, 26) == 0x10);
	return operation == 0x14 || operation == 0x18 || operation == 0x1c;
}

static bool lower_full_size(struct cw_insn *insn, uint32_t word, const struct cw_code_bytes *code)
{
	struct fields f = split(word);

	insn->size = 4;
	switch (f.opcode) {
	case LOAD:
	case LOAD_FLOAT:
	case STORE:
	case STORE_FLOAT:
	case ATOMIC:
		lower_memory(insn, word, f);
		return true;
	case IMMEDIATE:
	case IMMEDIATE_32:
		lower_with_immediate(insn, word, f);
		return true;
	case REGISTER:
	case REGISTER_32:
		lower_with_registers(insn, word, f);
		return true;
	case LUI:
		compute(insn, CW_OP_SET, f.reg, ZERO, cw_signed_field(word, 31, 12) * 4096);
		return true;
	case AUIPC:
		lower_auipc(insn, word, code);
		return true;
	case BRANCH:
		return lower_branch(insn, word, f, code->address);
	case JAL:
		jump(insn, f.reg, code->address, jump_offset(word));
		return true;
	case JALR:
		jump_to_register(insn, f.reg, code->address, f.first, f.immediate);
		return f.function == 0;
	case SYSTEM:
		lower_system(insn, word, f);
		return true;
	case FLOAT:
	case VECTOR:
		clobber(insn, writes_general_register(word, f) ? f.reg : ZERO);
		return true;
	default:
		return f.opcode == FENCE || (f.opcode & ~0xcu) == MULTIPLY_ADD;
	}
}

bool cw_riscv64_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	if (code->bytes.size < 2 || code->address % 2)
		return false;
	uint32_t half = (uint32_t)cw_load(code->bytes.data, 2, false);

	if (half % 4 != 3)
		return lower_compressed(insn, half, code->address);
	return code->bytes.size >= 4 &&
	       lower_full_size(insn, (uint32_t)cw_load(code->bytes.data, 4, false), code);
}
