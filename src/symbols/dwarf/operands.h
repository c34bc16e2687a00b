/* The stack of a DWARF expression, and the operations that need nothing else. */
#pragma once

#include "base/util.h"

/* Failure is sticky, as a cursor's is. */
struct cw_operands {
	uint64_t items[64];
	size_t count;
	unsigned word; /* bytes in a value */
	bool failed;
};

void cw_operand_push(struct cw_operands *stack, uint64_t value);
uint64_t cw_operand_pop(struct cw_operands *stack);
/*
 * Constants, shuffles, arithmetic and comparisons; `operand` is the opcode's own, if it has one.
 * False, with nothing changed, for any other opcode.
 */
bool cw_operate(struct cw_operands *stack, uint8_t opcode, uint64_t operand);
