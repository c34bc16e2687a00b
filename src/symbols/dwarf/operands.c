#include "symbols/dwarf/operands.h"

#include <dwarf.h>
#include <string.h>

void cw_operand_push(struct cw_operands *stack, uint64_t value)
{
	if (stack->count == CW_COUNT(stack->items))
		stack->failed = true;
	else
		stack->items[stack->count++] = stack->word == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct cw_operands *stack, uint64_t below)
{
	if (below < stack->count)
		return stack->items[stack->count - 1 - below];
	stack->failed = true;
	return 0;
}

uint64_t cw_operand_pop(struct cw_operands *stack)
{
	uint64_t value = peek(stack, 0);

	stack->count -= stack->count > 0;
	return value;
}

static int64_t as_signed(const struct cw_operands *stack, uint64_t value)
{
	return cw_sign_extend(value, stack->word * 8);
}

static uint64_t combine(struct cw_operands *stack, unsigned opcode)
{
	uint64_t right = cw_operand_pop(stack), left = cw_operand_pop(stack);
	int64_t signed_left = as_signed(stack, left), signed_right = as_signed(stack, right);

	switch (opcode) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_div:
		if (!signed_right)
			break;
		return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
	case DW_OP_mod:
		if (!right)
			break;
		return left % right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_left >> CW_MIN(right, 63));
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return signed_left < signed_right;
	case DW_OP_le:
		return signed_left <= signed_right;
	case DW_OP_gt:
		return signed_left > signed_right;
	case DW_OP_ge:
		return signed_left >= signed_right;
	}
	stack->failed = true;
	return 0;
}

/* Moves the top of the stack beneath the `count` - 1 values below it. */
static void rotate(struct cw_operands *stack, size_t count)
{
	uint64_t top = peek(stack, 0);

	if (stack->count < count) {
		stack->failed = true;
		return;
	}

	uint64_t *bottom = &stack->items[stack->count - count];
	memmove(bottom + 1, bottom, (count - 1) * sizeof(*bottom));
	*bottom = top;
}

bool cw_operate(struct cw_operands *stack, uint8_t opcode, uint64_t operand)
{
	uint64_t result;

	switch (opcode) {
	case DW_OP_nop:
		return true;
	case DW_OP_drop:
		cw_operand_pop(stack);
		return true;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(stack, opcode == DW_OP_swap ? 2 : 3);
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		result = (uint64_t)(opcode - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		result = operand;
		break;
	case DW_OP_dup:
	case DW_OP_over:
		result = peek(stack, opcode == DW_OP_over);
		break;
	case DW_OP_pick:
		result = peek(stack, operand);
		break;
	case DW_OP_abs:
		result = cw_operand_pop(stack);
		result = as_signed(stack, result) < 0 ? -result : result;
		break;
	case DW_OP_neg:
		result = -cw_operand_pop(stack);
		break;
	case DW_OP_not:
		result = ~cw_operand_pop(stack);
		break;
	case DW_OP_plus_uconst:
		result = cw_operand_pop(stack) + operand;
		break;
	case DW_OP_and ... DW_OP_mul:
	case DW_OP_or:
	case DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
	case DW_OP_eq ... DW_OP_ne:
		result = combine(stack, opcode);
		break;
	default:
		return false;
	}
	cw_operand_push(stack, result);
	return true;
}
