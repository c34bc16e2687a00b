#pragma once

#include "values/activation.h"

/* A type's or a variable's name after those of its namespaces and classes, but for unnamed ones. */
const char *cw_qualified_name(struct cw_value_context *context, Dwarf_Die *die);
