/* rustc merges functions that have the same code, and leaves no symbol or DWARF of the others. */
#pragma once

#include "symbols/provider.h"

extern const struct cw_symbol_provider cw_rust_symbols;
