#pragma once

#include "values/value.h"

#include <stdio.h>

/* Writes a number, a character or an enumeration, if it is present. */
enum cw_presence cw_print_number(FILE *out, struct cw_typed_value value);
