/* rustc merges functions that have the same code, and leaves no symbol or DWARF of the others. */
#pragma once

#include "symbols/module_symbols.h"

/* False for any other language's function, and where the code shows that it stands for one alone.
 */
bool cw_rust_may_have_merged(struct cw_module_symbols *own, const struct cw_symbol_entry *entry);
