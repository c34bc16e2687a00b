#pragma once

#include "values/activation.h"

/* `function` is the DIE of the call, inlined or not, that is at `site`. */
bool cw_is_declared_later(const struct cw_activation *frame, const struct cw_site *site,
			  Dwarf_Die *function, Dwarf_Die *variable);
/* What to show for a variable of `scope` whose bytes are not its value; else NULL. */
const char *cw_why_stale(const struct cw_activation *frame, const struct cw_site *site,
			 Dwarf_Die *function, Dwarf_Die *scope, Dwarf_Die *variable);
