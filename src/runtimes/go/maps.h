#pragma once

#include "values/print.h"

bool cw_is_go_map(struct cw_type type);
/* False, with nothing written, for a map that cannot be read. */
bool cw_print_go_map(struct cw_printing *printing, struct cw_typed_value pointer);
