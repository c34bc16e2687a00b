/* What is particular to the DWARF that Go's compiler writes. */
#pragma once

#include "values/dialect.h"
#include "values/value.h"

extern const struct cw_dialect cw_go_dialect;

/* As in package reflect. */
enum {
	CW_GO_KIND_SLICE = 23,
	CW_GO_KIND_STRING = 24,
};

/* False for a type that Go did not describe. */
bool cw_go_kind(struct cw_type type, uint64_t *ret);

struct cw_go_type {
	const char *name;
	struct cw_type type;
};

/* The type of that descriptor, in the interface's module. NULL for one made at run time. */
const struct cw_go_type *cw_go_dynamic_type(struct cw_typed_value interface, uint64_t descriptor);
