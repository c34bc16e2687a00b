/*
 * A variable with one place for the whole function has bytes there before it has a value. Those
 * with a list of places need no such care: the list begins where the value does.
 */
#include "base/text.h"
#include "values/dwarf_expression.h"
#include "values/frame_stores.h"
#include "values/printer.h"

/* 0 for a list of places, or for none. */
static unsigned first_operation(Dwarf_Die *variable)
{
	Dwarf_Attribute location;
	Dwarf_Block block;

	if (!dwarf_attr_integrate(variable, DW_AT_location, &location) ||
	    dwarf_formblock(&location, &block) || !block.length)
		return 0;
	return *block.data;
}

static bool has_fixed_place(Dwarf_Die *variable)
{
	unsigned first = first_operation(variable);

	return (first >= DW_OP_reg0 && first <= DW_OP_bregx) || first == DW_OP_call_frame_cfa;
}

/* Fortran's variables exist throughout, and an implicit one has the line of its first use. */
static bool is_fortran(Dwarf_Die *variable)
{
	int language = cw_language_of(variable, NULL);

	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

/* A function's body may include another file, whose lines are not to be compared with its own. */
static bool is_in_own_file(const struct cw_activation *frame, const struct cw_site *site,
			   Dwarf_Die *function)
{
	Dwarf_Addr entry;

	if (cw_is_inlined(site) || dwarf_entrypc(function, &entry))
		return true;

	struct cw_source_frames places = cw_symbols_lookup(frame->locals->analysis->symbols,
							   entry + frame->scopes->module->bias);
	return places.count && cw_same_text(places.items[places.count - 1].file, site->file);
}

bool cw_is_declared_later(const struct cw_activation *frame, const struct cw_site *site,
			  Dwarf_Die *function, Dwarf_Die *variable)
{
	/* In Go a variable's scope begins after its declaration, not within it. */
	uint64_t first_later = (uint64_t)site->line + !frame->go, line, file, function_file;

	if (dwarf_tag(variable) != DW_TAG_variable || !site->line ||
	    !cw_die_number(variable, DW_AT_decl_line, &line) || line < first_later ||
	    is_fortran(variable))
		return false;
	if (cw_die_number(variable, DW_AT_decl_file, &file) &&
	    cw_die_number(function, DW_AT_decl_file, &function_file) && file != function_file)
		return false;
	return is_in_own_file(frame, site, function);
}

/* The caller may have written its own frame; but Go's results lie there, and begin unset. */
static bool is_callees_to_write(const struct cw_activation *frame, Dwarf_Die *variable,
				uint64_t address)
{
	uint64_t entry_sp;

	if (!cw_entry_sp(frame, &entry_sp))
		return false;
	if (frame->go && cw_die_flag(variable, DW_AT_variable_parameter))
		return true;
	return (address >= entry_sp) == frame->locals->analysis->dump->arch->stack_grows_up;
}

/*
 * A structured binding, or a variable that nested functions share, is a part of a nameless object,
 * and is written through that one's address.
 */
static uint64_t offset_in_whole(const struct cw_activation *frame, Dwarf_Die *variable)
{
	struct cw_expression run;
	Dwarf_Attribute location;
	Dwarf_Op *ops;
	size_t count;
	uint64_t offset = 0;

	if (!dwarf_attr_integrate(variable, DW_AT_location, &location) ||
	    cw_expression_start(&run, frame, &location, &ops, &count) != CW_PRESENT)
		return 0;
	while (count && ops[--count].atom == DW_OP_plus_uconst)
		offset += ops[count].number;
	return offset;
}

static bool is_unset(const struct cw_activation *frame, Dwarf_Die *scope, Dwarf_Die *variable)
{
	struct cw_object object;
	Dwarf_Die type;

	if (!cw_plain_type_of(variable, &type))
		return false;

	uint64_t size = cw_size_of(&type);
	cw_locate(frame, variable, size, &object);

	struct cw_range slot = { object.address - offset_in_whole(frame, variable),
				 object.address + size };
	return size && object.in_memory && is_callees_to_write(frame, variable, object.address) &&
	       cw_is_first_written_later(frame, scope, slot,
					 cw_is_aggregate(&type) ||
						 dwarf_tag(&type) == DW_TAG_array_type);
}

/* Clang counts from a register, which leads elsewhere before the prologue and after the epilogue.
 */
static unsigned base_register(const struct cw_activation *frame, Dwarf_Die *variable)
{
	Dwarf_Die function = frame->scopes->items[0];
	Dwarf_Attribute attribute;
	uint64_t dwarf;

	if (first_operation(variable) != DW_OP_fbreg ||
	    !dwarf_attr_integrate(&function, DW_AT_frame_base, &attribute) ||
	    !cw_location_register(&attribute, &dwarf))
		return CW_NO_REG;
	return cw_arch_dwarf_register(frame->locals->analysis->dump->arch, dwarf);
}

const char *cw_why_stale(const struct cw_activation *frame, const struct cw_site *site,
			 Dwarf_Die *function, Dwarf_Die *scope, Dwarf_Die *variable)
{
	if (frame->tail_call || !has_fixed_place(variable))
		return NULL;

	unsigned base = base_register(frame, variable);
	if (cw_is_declared_later(frame, site, function, variable) ||
	    (base != CW_NO_REG && cw_is_at_return(frame)))
		return "<out of scope>";
	if ((base != CW_NO_REG && cw_precedes_frame_setup(frame, base)) ||
	    is_unset(frame, scope, variable))
		return "<not yet set>";
	return NULL;
}
