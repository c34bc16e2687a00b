/* Names from the symbol tables that a kernel keeps in memory. */
#pragma once

#include "symbols/provider.h"

extern const struct cw_symbol_provider cw_linux_symbols;
