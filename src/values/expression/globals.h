/* Finds variables and types by name, in all of a process's modules. */
#pragma once

#include "values/value.h"

/* Where a name is used. That decides among several things of one name. */
struct cw_viewpoint {
	struct cw_value_context *context;
	const struct cw_scopes *scopes; /* never NULL, but they may be empty */
	const char *function;           /* with its namespaces; or NULL */
};

enum cw_search_result {
	CW_NOT_FOUND,
	CW_FOUND,
	CW_FOUND_SYMBOL, /* the value is void, but it has an address */
	CW_AMBIGUOUS,
};

/* A global or thread-local variable, or an enumerator. */
enum cw_search_result cw_find_global(const struct cw_viewpoint *from, const char *name,
				     struct cw_typed_value *ret);
/* The name may begin with `struct` or its like. Only a definition counts. */
enum cw_search_result cw_find_type(const struct cw_viewpoint *from, const char *name,
				   struct cw_type *ret);
