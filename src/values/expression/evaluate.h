/* Computes the value of an expression from the dump. No code is run. */
#pragma once

#include "values/expression/globals.h"
#include "values/expression/parse.h"
#include "values/variables.h"

/* Whether the name is that of a local variable, or of a member of `this`. */
bool cw_is_in_scope(struct cw_locals *locals, const char *name);
/* `locals` may be NULL. The value and the error's message lie in the context's scratch. */
bool cw_expression_value(const struct cw_expression *expression, const struct cw_viewpoint *from,
			 struct cw_locals *locals, struct cw_local *ret,
			 struct cw_expression_error *error);
