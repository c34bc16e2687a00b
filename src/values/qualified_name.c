#include "values/qualified_name.h"

enum {
	MAX_NESTING = 32
};

/* libdw has no way up from a DIE, so this goes down from the root, by their offsets. */
static const char *spell(struct cw_arena *arena, Dwarf_Die die)
{
	const char *name = "";
	Dwarf_Die scope;

	for (int i = 0; i < MAX_NESTING && (cw_dw_follow(&die, DW_AT_abstract_origin, &die) ||
					    cw_dw_follow(&die, DW_AT_specification, &die));)
		i++;
	if (!dwarf_diecu(&die, &scope, NULL, NULL))
		return name;
	for (int i = 0; i < MAX_NESTING && name && scope.addr != die.addr; i++) {
		Dwarf_Die parent = scope;

		CW_EACH_CHILD (child, &parent) {
			if (child->addr > die.addr)
				break;
			scope = *child;
		}
		if (scope.addr != parent.addr && dwarf_diename(&scope))
			name = cw_arena_printf(arena, "%s%s%s", name, *name ? "::" : "",
					       dwarf_diename(&scope));
	}
	return name ?: "";
}

const char *cw_qualified_name(struct cw_value_context *context, Dwarf_Die *die)
{
	const char *name = cw_map_get(&context->qualified_names, (uintptr_t)die->addr);

	if (!name) {
		name = spell(&context->scratch, *die);
		cw_map_put(&context->qualified_names, (uintptr_t)die->addr, name);
	}
	return name;
}
