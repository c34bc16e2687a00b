/* Names the stubs through which a module calls imported and indirect functions. */
#pragma once

#include "symbols/module_symbols.h"

/* Fills in the function and the symbol, as NAME@plt. False if no stub has the link-time address. */
bool cw_plt_name(struct cw_module_symbols *own, uint64_t address, struct cw_source_frame *place);
void cw_plt_close(struct cw_plt *plt);
