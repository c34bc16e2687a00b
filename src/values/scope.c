/* From an address to the DIEs around it. libdw's own searches are slow, and fail under LTO. */
#include "values/scope.h"

#include "symbols/dwarf/libdw_unit.h"

enum {
	MAX_NESTING = 32
};

/* Most functions are at the top or in a namespace; lambdas and the like may be anywhere. */
static bool find_function(Dwarf_Die *parent, uint64_t address, bool anywhere, unsigned nesting,
			  Dwarf_Die *ret)
{
	CW_EACH_CHILD (child, parent) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_subprogram && dwarf_haspc(child, address) > 0) {
			*ret = *child;
			return true;
		}
		if ((anywhere || tag == DW_TAG_namespace || tag == DW_TAG_module) &&
		    nesting < MAX_NESTING &&
		    find_function(child, address, anywhere, nesting + 1, ret))
			return true;
	}
	return false;
}

static bool find_inner_scope(Dwarf_Die *parent, uint64_t address, Dwarf_Die *ret)
{
	CW_EACH_CHILD (child, parent) {
		int tag = dwarf_tag(child);

		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
		     tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    dwarf_haspc(child, address) > 0) {
			*ret = *child;
			return true;
		}
	}
	return false;
}

size_t cw_find_scopes(struct cw_symbols *symbols, struct cw_module *module, uint64_t address,
		      Dwarf_Die found[CW_MAX_SCOPES])
{
	Dwarf_Die unit;
	size_t count = 1;

	if (!cw_symbols_libdw_unit(symbols, module, address, &unit) ||
	    (!find_function(&unit, address, false, 0, found) &&
	     !find_function(&unit, address, true, 0, found)))
		return 0;
	while (count < CW_MAX_SCOPES && find_inner_scope(&found[count - 1], address, &found[count]))
		count++;
	return count;
}
