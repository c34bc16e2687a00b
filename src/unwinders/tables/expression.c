#include "unwinders/tables/expression.h"

#include "base/cursor.h"
#include "symbols/dwarf/operands.h"

#include <dwarf.h>

enum {
	MAX_STEPS = 1000
};

struct machine {
	struct cw_space *space;
	const struct cw_regs *regs;
	struct cw_cursor code;
	struct cw_operands stack; /* its `failed` stands for any fault */
	bool lacks_memory;
};

static void push_register(struct machine *m, uint64_t dwarf)
{
	unsigned reg = cw_arch_dwarf_register(m->space->dump->arch, dwarf);

	if (cw_regs_has(m->regs, reg))
		cw_operand_push(&m->stack, m->regs->value[reg] + (uint64_t)cw_take_sleb(&m->code));
	else
		m->stack.failed = true;
}

static void dereference(struct machine *m, uint64_t size)
{
	uint64_t address = cw_operand_pop(&m->stack), value = 0;

	if (size < 1 || size > 8)
		m->stack.failed = true;
	else if (!m->stack.failed && !cw_space_read_number(m->space, address, size, &value))
		m->stack.failed = m->lacks_memory = true;
	cw_operand_push(&m->stack, value);
}

static void branch(struct machine *m, bool taken)
{
	int64_t distance = cw_take_signed(&m->code, 2);

	if (taken)
		cw_cursor_seek(&m->code, m->code.pos + (uint64_t)distance);
}

static uint64_t take_operand(struct cw_cursor *code, unsigned opcode)
{
	switch (opcode) {
	case DW_OP_const1u ... DW_OP_const8s: {
		size_t width = (size_t)1 << (opcode - DW_OP_const1u) / 2;
		bool is_signed = (opcode - DW_OP_const1u) % 2;
		return is_signed ? (uint64_t)cw_take_signed(code, width) : cw_take(code, width);
	}
	case DW_OP_constu:
	case DW_OP_plus_uconst:
		return cw_take_uleb(code);
	case DW_OP_consts:
		return (uint64_t)cw_take_sleb(code);
	case DW_OP_pick:
		return cw_take(code, 1);
	default:
		return 0;
	}
}

static void execute(struct machine *m, unsigned opcode)
{
	switch (opcode) {
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(m, opcode - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(m, cw_take_uleb(&m->code));
		break;
	case DW_OP_deref:
		dereference(m, m->stack.word);
		break;
	case DW_OP_deref_size:
		dereference(m, cw_take(&m->code, 1));
		break;
	case DW_OP_skip:
		branch(m, true);
		break;
	case DW_OP_bra:
		branch(m, cw_operand_pop(&m->stack) != 0);
		break;
	default:
		if (!cw_operate(&m->stack, (uint8_t)opcode, take_operand(&m->code, opcode)))
			m->stack.failed = true;
	}
}

enum cw_cfi_evaluation cw_evaluate(struct cw_space *space, const struct cw_regs *regs,
				   struct cw_bytes expression, const uint64_t *first, uint64_t *ret)
{
	struct machine m = { .space = space,
			     .regs = regs,
			     .code = cw_cursor_over(expression, space->dump->big_endian),
			     .stack.word = space->dump->word };

	if (first)
		cw_operand_push(&m.stack, *first);
	for (int steps = 0; cw_cursor_left(&m.code) && !m.stack.failed; steps++) {
		if (steps == MAX_STEPS)
			return CW_EVALUATION_FAILED;
		execute(&m, (unsigned)cw_take(&m.code, 1));
	}

	uint64_t value = cw_operand_pop(&m.stack);
	if (m.code.failed || m.stack.failed)
		return m.lacks_memory ? CW_EVALUATION_LACKS_MEMORY : CW_EVALUATION_FAILED;
	*ret = value;
	return CW_EVALUATED;
}
