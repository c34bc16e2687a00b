/* Reads on all cores what a set of addresses will need. Whatever is left out is read on demand. */
#pragma once

#include "symbols/symbols.h"

void cw_symbols_prepare(struct cw_symbols *symbols, const uint64_t *addresses, size_t count);
