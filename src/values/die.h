/* Shorthands for reading DWARF's entries through libdw. */
#pragma once

#include "symbols/dwarf/libdw.h"

#define CW_EACH_CHILD(child, parent)                                             \
	for (Dwarf_Die child##_die,                                              \
	     *(child) = dwarf_child(parent, &child##_die) ? NULL : &child##_die; \
	     (child); (child) = dwarf_siblingof(child, child) ? NULL : (child))

/* The DIE that an attribute of `die`, or of its abstract origin, refers to. `ret` may be `die`. */
bool cw_dw_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret);
bool cw_dw_number(Dwarf_Die *die, unsigned name, uint64_t *ret);
bool cw_dw_flag(Dwarf_Die *die, unsigned name);
/* The language of the DIE's unit or, since dwz's units have none, of `user`; else -1. */
int cw_dw_language(Dwarf_Die *die, Dwarf_CU *user);
/* The index at which that language starts an array. */
uint64_t cw_dw_first_index(Dwarf_Die *range, Dwarf_CU *user);
/* The number of indexes in an array's range, if its bounds are constants. */
bool cw_dw_count(Dwarf_Die *range, Dwarf_CU *user, uint64_t *ret);

/* The DWARF register that an operation stands for, or that is all of an attribute's expression. */
bool cw_dw_op_register(const Dwarf_Op *op, uint64_t *ret);
bool cw_dw_register(Dwarf_Attribute *attribute, uint64_t *ret);
