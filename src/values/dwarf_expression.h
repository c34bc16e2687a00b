/* DWARF expressions as libdw parses them, with the operations that only variables use. */
#pragma once

#include "symbols/dwarf/operands.h"
#include "values/locals.h"

struct cw_expression {
	const struct cw_activation *frame;
	struct cw_space *space;
	Dwarf_Attribute *attribute;
	struct cw_operands stack;
	/* The type of the top of the stack; size 0 for the generic one. */
	uint64_t type_size, type_encoding;
	bool is_frame_base;
};

/* Readies `run`, and gives the operations that apply at the frame's pc. */
enum cw_presence cw_expression_start(struct cw_expression *run, const struct cw_activation *frame,
				     Dwarf_Attribute *attribute, Dwarf_Op **ops, size_t *count);
/* The top of the stack after them. */
enum cw_presence cw_expression_run(struct cw_expression *run, const Dwarf_Op *ops, size_t count,
				   uint64_t *ret);

/* The DWARF register that an operation stands for. */
bool cw_op_register(const Dwarf_Op *op, uint64_t *ret);
enum cw_presence cw_read_register(const struct cw_activation *frame, uint64_t dwarf, uint8_t *ret,
				  size_t size);
