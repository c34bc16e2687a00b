/* Searches the top level of a unit and, within a budget, that of the module's other units. */
#pragma once

#include "values/activation.h"
#include "values/type.h"

enum cw_c_dialect {
	CW_NOT_C,
	CW_PLAIN_C,
	CW_C_PLUS_PLUS,
};

/* Of the entry's unit; see cw_dw_language. */
enum cw_c_dialect cw_dialect_of_c(Dwarf_Die *entry, Dwarf_CU *user);

struct cw_global {
	const char *name;
	uint64_t address;
	struct cw_type type; /* void if only a symbol tells of it, and then it is one word long */
};

/* The global variable whose bytes include the address. */
bool cw_find_global_at(const struct cw_activation *frame, uint64_t address, struct cw_global *ret);
/* The definition of a struct that its unit only declares; else the type itself. */
struct cw_type cw_defined_type(const struct cw_activation *frame, struct cw_type type);
/* Whether the unit has a larger struct that a pointer to this one may really point to. */
bool cw_may_be_header(const struct cw_activation *frame, struct cw_type type);
