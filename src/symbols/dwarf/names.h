/* A function's name, from the DIEs that it refers to and those that enclose it. */
#pragma once

#include "symbols/dwarf/reader.h"
#include "symbols/unit_table.h"

/* What is known of the function that `reference` means. Its strings live as long as the reader. */
struct cw_debug_name cw_dwarf_name(struct cw_dwarf_unit *unit, uint64_t reference);
