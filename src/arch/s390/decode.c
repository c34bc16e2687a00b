/* Lowers s390 and z/Architecture instructions to the neutral operations. */
#include "arch/fixed_width.h"
#include "arch/s390/opcodes.h"
#include "arch/s390/s390.h"

struct lowering {
	struct cw_insn *insn;
	uint64_t address;
	uint64_t bits; /* the instruction, from the top of the low six bytes */
	struct cw_s390_opcode opcode;
	unsigned first;
	unsigned source; /* `first`, unless the format has a register for that */
	/* The second operand: a register, a constant, or an address with `index` added. */
	struct cw_operand second;
	unsigned index;
};

/* Fields by the manual's numbering, from the top. */
static unsigned field(const struct lowering *l, unsigned start, unsigned count)
{
	return (unsigned)(l->bits >> (48 - start - count) & CW_BITS(0, count - 1));
}

static unsigned address_register(const struct lowering *l, unsigned start)
{
	return field(l, start, 4) ? field(l, start, 4) : CW_NO_REG;
}

static int64_t constant(const struct lowering *l, unsigned start, unsigned count)
{
	unsigned action = l->opcode.action;
	bool is_signed = action == CW_S390_LOAD_SIGNED || action == CW_S390_ADD;

	return is_signed ? cw_sign_extend(field(l, start, count), count) : field(l, start, count);
}

static uint64_t relative(const struct lowering *l, unsigned count)
{
	return l->address + (uint64_t)(cw_sign_extend(field(l, 16, count), count) * 2);
}

static void read_address(struct lowering *l, bool is_indexed, bool is_long)
{
	l->second = (struct cw_operand){ address_register(l, 16), field(l, 20, 12) };
	if (is_long)
		l->second.constant += cw_sign_extend(field(l, 32, 8), 8) * 4096;
	if (!is_indexed)
		l->source = field(l, 12, 4);
	else if (l->second.reg == CW_NO_REG)
		l->second.reg = address_register(l, 12);
	else
		l->index = address_register(l, 12);
}

static void read_operands(struct lowering *l)
{
	unsigned format = l->opcode.format;
	bool is_extended = format == CW_S390_RRE || format == CW_S390_RRF;

	l->first = field(l, is_extended ? 24 : 8, 4);
	l->source = l->first;
	l->second = (struct cw_operand){ CW_NO_REG, 0 };
	l->index = CW_NO_REG;
	if (format == CW_S390_RR || format == CW_S390_RIE_REG) {
		l->second.reg = field(l, 12, 4);
	} else if (format == CW_S390_RRE) {
		l->second.reg = field(l, 28, 4);
	} else if (format == CW_S390_RRF) {
		l->source = field(l, 28, 4);
		l->second.reg = field(l, 16, 4);
	} else if (format == CW_S390_RI || format == CW_S390_RIL) {
		l->second.constant = constant(l, 16, format == CW_S390_RI ? 16 : 32);
	} else if (format == CW_S390_RIL_PC) {
		l->second.constant = (int64_t)relative(l, 32);
	} else if (format == CW_S390_RIE) {
		l->source = field(l, 12, 4);
		l->second.constant = constant(l, 16, 16);
	} else if (format == CW_S390_RIE_I8) {
		l->second.constant = field(l, 32, 8);
	} else {
		read_address(l, format == CW_S390_RX || format == CW_S390_RXY,
			     format == CW_S390_RXY || format == CW_S390_RSY);
	}
}

/* An operation on the second operand's address. */
static struct cw_op *emit_second(struct lowering *l, enum cw_op_kind kind, unsigned reg)
{
	struct cw_op *op = cw_emit_memory(l->insn, kind, reg, l->second.reg, l->second.constant,
					  l->opcode.size);

	cw_op_index(op, l->index, 0);
	return op;
}

/* The second operand's value, which is loaded if it lies in memory. */
static struct cw_operand second_value(struct lowering *l)
{
	if (!l->opcode.size)
		return l->second;
	emit_second(l, CW_OP_LOAD, CW_TEMP2)->is_signed =
		l->opcode.action == CW_S390_ADD && l->opcode.size < 8;
	return (struct cw_operand){ CW_TEMP2, 0 };
}

/* The registers wrap around from 15 to 0, and the base may be among those loaded. */
static void lower_multiple(struct lowering *l, enum cw_op_kind kind)
{
	unsigned count = (l->source - l->first) % 16 + 1, base = l->second.reg,
		 size = l->opcode.size;

	if (kind == CW_OP_LOAD && base != l->source) {
		cw_emit(l->insn, CW_OP_SET, CW_TEMP, base, 0);
		base = CW_TEMP;
	}
	for (unsigned i = 0; i < count; i++)
		cw_emit_memory(l->insn, kind, (l->first + i) % 16, base,
			       l->second.constant + (int64_t)i * size, size);
}

static void lower_shift(struct lowering *l)
{
	unsigned source = l->opcode.format == CW_S390_RS ? l->first : l->source;

	if (l->second.reg == CW_NO_REG)
		cw_emit_shift(l->insn, l->first, source, l->second.constant & 63);
	else
		cw_clobber(l->insn, l->first);
}

static void lower_bit_selection(struct lowering *l)
{
	unsigned start = field(l, 18, 6), end = field(l, 26, 6);
	bool clears_the_rest = field(l, 24, 1);

	if (clears_the_rest && start <= end)
		cw_emit_rotation(l->insn, l->first, l->source, field(l, 34, 6),
				 CW_BITS(63 - end, 63 - start));
	else
		cw_clobber(l->insn, l->first);
}

/* The mask's bits, from the top, stand for equal, low, high and overflow. */
static enum cw_condition condition_of(unsigned mask)
{
	static const uint8_t conditions[8] = {
		CW_IF_OTHER, CW_IF_ABOVE,          CW_IF_BELOW,          CW_IF_NOT_EQUAL,
		CW_IF_EQUAL, CW_IF_ABOVE_OR_EQUAL, CW_IF_BELOW_OR_EQUAL, CW_IF_OTHER,
	};

	return mask == 15 ? CW_ALWAYS : conditions[mask / 2];
}

static void set_target(struct lowering *l, enum cw_flow flow, enum cw_condition condition)
{
	unsigned format = l->opcode.format;

	cw_transfer(l->insn, flow, condition, 0);
	if (format == CW_S390_RR) {
		cw_transfer_through(l->insn, flow, l->second.reg);
	} else if (format == CW_S390_RX) {
		emit_second(l, CW_OP_SET, CW_TEMP);
		cw_transfer_through(l->insn, flow, CW_TEMP);
	} else {
		l->insn->target = relative(l, format == CW_S390_RIL_PC ? 32 : 16);
	}
}

/* A branch to r0 goes nowhere. */
static bool has_no_target(const struct lowering *l)
{
	return l->opcode.format == CW_S390_RR && l->second.reg == 0;
}

static void lower_branch(struct lowering *l)
{
	struct cw_insn *insn = l->insn;
	unsigned mask = l->first, format = l->opcode.format;
	bool returns = format == CW_S390_RR && l->second.reg == CW_S390_LINK;

	if (!mask || has_no_target(l))
		insn->is_padding = l->bits >> 32 == 0x0707;
	else if (format == CW_S390_RI && field(l, 16, 16) == 1) /* into itself: a trap */
		insn->flow = mask == 15 ? CW_FLOW_STOP : CW_FLOW_NEXT;
	else
		set_target(l, returns ? CW_FLOW_RETURN : CW_FLOW_JUMP, condition_of(mask));
}

static void lower_branch_and_save(struct lowering *l)
{
	struct cw_insn *insn = l->insn;

	if (l->first == CW_S390_LINK && !has_no_target(l)) {
		set_target(l, CW_FLOW_CALL, CW_ALWAYS);
		return;
	}
	/* Any other register gets the pc, or the address of the literal pool that is skipped. */
	if (!has_no_target(l))
		set_target(l, CW_FLOW_JUMP, CW_ALWAYS);
	cw_emit(insn, CW_OP_SET, l->first, CW_NO_REG, (int64_t)(l->address + insn->size));
}

static void lower_compare_and_branch(struct lowering *l)
{
	bool is_logical = l->bits & 1;
	unsigned mask = field(l, l->opcode.format == CW_S390_RIE_I8 ? 12 : 32, 4);

	if (is_logical)
		cw_emit(l->insn, CW_OP_COMPARE, l->first, l->second.reg, l->second.constant);
	set_target(l, CW_FLOW_JUMP, is_logical ? condition_of(mask) : CW_IF_OTHER);
}

static bool lower_flow(struct lowering *l)
{
	switch (l->opcode.action) {
	case CW_S390_BRANCH:
		lower_branch(l);
		return true;
	case CW_S390_BRANCH_AND_SAVE:
		lower_branch_and_save(l);
		return true;
	case CW_S390_BRANCH_ON_COUNT:
		cw_clobber(l->insn, l->first);
		set_target(l, CW_FLOW_JUMP, CW_IF_OTHER);
		return true;
	case CW_S390_COMPARE_AND_BRANCH:
		lower_compare_and_branch(l);
		return true;
	case CW_S390_SYSTEM_CALL:
		l->insn->is_system_call = true;
		cw_emit(l->insn, CW_OP_SET, CW_TEMP, CW_NO_REG, field(l, 8, 8));
		cw_clobber(l->insn, 2);
		return true;
	default:
		return false;
	}
}

static bool lower_data(struct lowering *l)
{
	struct cw_insn *insn = l->insn;
	struct cw_operand value;

	switch (l->opcode.action) {
	case CW_S390_LOAD:
	case CW_S390_LOAD_SIGNED:
		emit_second(l, l->opcode.size ? CW_OP_LOAD : CW_OP_SET, l->first)->is_signed =
			l->opcode.action == CW_S390_LOAD_SIGNED;
		return true;
	case CW_S390_STORE:
		emit_second(l, CW_OP_STORE, l->first);
		return true;
	case CW_S390_ADD:
	case CW_S390_ADD_LOGICAL:
		cw_emit_add(insn, l->first, l->source, second_value(l));
		return true;
	case CW_S390_SUBTRACT_LOGICAL:
		cw_emit_subtract(insn, l->first, l->source, l->second);
		return true;
	case CW_S390_COMPARE_LOGICAL:
		value = second_value(l);
		cw_emit(insn, CW_OP_COMPARE, l->first, value.reg, value.constant);
		return true;
	case CW_S390_KEEP_BYTES:
		cw_emit(insn, CW_OP_AND, l->first, l->second.reg,
			(int64_t)CW_BITS(0, l->opcode.size * 8 - 1));
		return true;
	case CW_S390_AND_LOW:
		cw_emit(insn, CW_OP_AND, l->first, l->first,
			l->second.constant | (int64_t)CW_BITS(insn->size == 4 ? 16 : 32, 63));
		return true;
	case CW_S390_SHIFT_LEFT:
		lower_shift(l);
		return true;
	case CW_S390_SELECT_BITS:
		lower_bit_selection(l);
		return true;
	case CW_S390_LOAD_MULTIPLE:
		lower_multiple(l, CW_OP_LOAD);
		return true;
	case CW_S390_STORE_MULTIPLE:
		lower_multiple(l, CW_OP_STORE);
		return true;
	case CW_S390_TO_FLOAT:
		cw_emit(insn, CW_OP_SET, CW_S390_F0 + l->first, l->second.reg, 0);
		return true;
	case CW_S390_FROM_FLOAT:
		cw_emit(insn, CW_OP_SET, l->first, CW_S390_F0 + l->second.reg, 0);
		return true;
	default:
		return false;
	}
}

/* For any other instruction: the memory that it touches and the registers that it writes. */
static void lower_effects(struct lowering *l)
{
	unsigned action = l->opcode.action;

	if (action == CW_S390_MOVE)
		cw_emit_memory(l->insn, CW_OP_LOAD, CW_TEMP2, address_register(l, 32),
			       field(l, 36, 12), 1);
	if (action == CW_S390_WRITE || action == CW_S390_SWAP || action == CW_S390_MOVE)
		emit_second(l, CW_OP_STORE, CW_NO_REG);
	else
		second_value(l);
	if (action == CW_S390_CHANGE_PAIR)
		cw_clobber(l->insn, l->first | 1);
	if (action == CW_S390_CHANGE_BOTH)
		cw_clobber(l->insn, l->second.reg);
	if (action == CW_S390_SWAP || (action >= CW_S390_CHANGE && action <= CW_S390_CHANGE_BOTH))
		cw_clobber(l->insn, l->first);
	/* Most of these set the condition code. */
	cw_forget_comparison(l->insn);
}

bool cw_s390_decode(const struct cw_code_bytes *code, struct cw_insn *insn)
{
	static const uint8_t sizes[4] = { 2, 4, 4, 6 };
	struct lowering l = { .insn = insn, .address = code->address };

	if (code->address % 2 || !code->bytes.size)
		return false;
	insn->size = sizes[code->bytes.data[0] >> 6];
	if (code->bytes.size < insn->size)
		return false;
	l.bits = cw_load(code->bytes.data, insn->size, true) << (6 - insn->size) * 8;
	l.opcode = cw_s390_opcode(l.bits);
	if (l.opcode.format == CW_S390_INVALID)
		return false;
	read_operands(&l);
	if (!lower_flow(&l) && !lower_data(&l))
		lower_effects(&l);
	return true;
}
