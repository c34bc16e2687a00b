/* DWARF expressions as libdw parses them, with the operations that only variables use. */
#pragma once

#include "symbols/dwarf/operands.h"
#include "values/activation.h"

struct cw_evaluation {
	const struct cw_activation *frame;
	struct cw_space *space;
	Dwarf_Attribute *attribute;
	struct cw_operands stack;
	/* The type of the top of the stack; size 0 for the generic one. */
	uint64_t type_size, type_encoding;
	bool is_frame_base;
};

/* Readies `run`, and gives the operations that apply at the frame's pc. */
enum cw_presence cw_evaluation_start(struct cw_evaluation *run, const struct cw_activation *frame,
				     Dwarf_Attribute *attribute, Dwarf_Op **ops, size_t *count);
/* The top of the stack after them. */
enum cw_presence cw_evaluation_run(struct cw_evaluation *run, const Dwarf_Op *ops, size_t count,
				   uint64_t *ret);
/* The number that an attribute's expression computes. */
enum cw_presence cw_compute(const struct cw_activation *frame, Dwarf_Attribute *attribute,
			    uint64_t *ret);

enum cw_presence cw_read_register(const struct cw_activation *frame, uint64_t dwarf, uint8_t *ret,
				  size_t size);
