#include "values/die.h"

bool cw_dw_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), ret) != NULL;
}

bool cw_dw_number(Dwarf_Die *die, unsigned name, uint64_t *ret)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), ret);
}

bool cw_dw_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr(die, name, &attribute), &flag) && flag;
}

static int language_of(Dwarf_CU *unit)
{
	Dwarf_Die root;

	return dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL) ? dwarf_srclang(&root)
									     : -1;
}

int cw_dw_language(Dwarf_Die *die, Dwarf_CU *user)
{
	int language = language_of(die->cu);

	return language < 0 ? language_of(user) : language;
}

uint64_t cw_dw_first_index(Dwarf_Die *range, Dwarf_CU *user)
{
	Dwarf_Sword first;

	return dwarf_default_lower_bound(cw_dw_language(range, user), &first) ? 0 : (uint64_t)first;
}

bool cw_dw_count(Dwarf_Die *range, Dwarf_CU *user, uint64_t *ret)
{
	uint64_t first = cw_dw_first_index(range, user), last;

	if (cw_dw_number(range, DW_AT_count, ret))
		return true;
	if (!cw_dw_number(range, DW_AT_upper_bound, &last) ||
	    (dwarf_hasattr(range, DW_AT_lower_bound) &&
	     !cw_dw_number(range, DW_AT_lower_bound, &first)))
		return false;
	*ret = last + 1 - first;
	return true;
}

bool cw_dw_op_register(const Dwarf_Op *op, uint64_t *ret)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		*ret = op->atom - DW_OP_reg0;
	else if (op->atom == DW_OP_regx || op->atom == DW_OP_regval_type ||
		 op->atom == DW_OP_GNU_regval_type)
		*ret = op->number;
	else
		return false;
	return true;
}

bool cw_dw_register(Dwarf_Attribute *attribute, uint64_t *ret)
{
	Dwarf_Op *ops;
	size_t count;

	return !dwarf_getlocation(attribute, &ops, &count) && count == 1 &&
	       cw_dw_op_register(ops, ret);
}
