/* How a compiler's frames and DWARF depart from those of C. Every member's zero is C's way. */
#pragma once

#include "symbols/symbols.h"
#include "values/type.h"

struct cw_stack_frame;

struct cw_dialect {
	/* Whether this compiler made the frame's code. Gives its `entry_sp`, or 0. */
	bool (*owns)(struct cw_symbols *symbols, struct cw_module *module,
		     const struct cw_stack_frame *frame, uint64_t *entry_sp);
	/* For a variable that is listed as a pointer to itself, its own name; else NULL. */
	const char *(*indirect_name)(Dwarf_Die *variable);
	/* Flags the padding in a type's first `size` bytes, where pieces may leave it out. */
	void (*mark_padding)(struct cw_type type, size_t size, bool *ret);

	const char *internal_initials;  /* with which the names of the compiler's variables begin */
	bool lists_by_address;          /* its locals are not in the source's order */
	bool scope_follows_declaration; /* a variable does not exist until the line after it */
	bool saves_no_registers;
	bool cfa_is_from_entry_sp;     /* and not from the caller's sp */
	bool writes_results_to_caller; /* they lie in the caller's frame, and begin unset */
};
