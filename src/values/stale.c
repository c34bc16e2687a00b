/*
 * A variable with one place for the whole function has bytes there before it has a value. Those
 * with a list of places need no such care: the list begins where the value does.
 */
#include "values/stale.h"

#include "base/text.h"
#include "values/dialect.h"
#include "values/dwarf_expression.h"
#include "values/frame_stores.h"
#include "values/value.h"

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
	int language = cw_dw_language(variable, NULL);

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

	struct cw_source_frames frames =
		cw_symbols_lookup(frame->context->symbols, entry + frame->scopes->module->bias);
	return frames.count && cw_same_text(frames.items[frames.count - 1].file, site->file);
}

bool cw_is_declared_later(const struct cw_activation *frame, const struct cw_site *site,
			  Dwarf_Die *function, Dwarf_Die *variable)
{
	uint64_t first_later = (uint64_t)site->line + !frame->dialect->scope_follows_declaration,
		 line, file, function_file;

	if (dwarf_tag(variable) != DW_TAG_variable || !site->line ||
	    !cw_dw_number(variable, DW_AT_decl_line, &line) || line < first_later ||
	    is_fortran(variable))
		return false;
	if (cw_dw_number(variable, DW_AT_decl_file, &file) &&
	    cw_dw_number(function, DW_AT_decl_file, &function_file) && file != function_file)
		return false;
	return is_in_own_file(frame, site, function);
}

/* The caller may have written its own frame. */
static bool is_callees_to_write(const struct cw_activation *frame, Dwarf_Die *variable,
				uint64_t address)
{
	return (frame->dialect->writes_results_to_caller &&
		cw_dw_flag(variable, DW_AT_variable_parameter)) ||
	       (address >= frame->entry_sp) == frame->context->space->dump->arch->stack_grows_up;
}

/*
 * A structured binding, or a variable that nested functions share, is a part of a nameless object,
 * and is written through that one's address.
 */
static uint64_t offset_in_whole(const struct cw_activation *frame, Dwarf_Die *variable)
{
	struct cw_evaluation run;
	Dwarf_Attribute location;
	Dwarf_Op *ops;
	size_t count;
	uint64_t offset = 0;

	if (!dwarf_attr_integrate(variable, DW_AT_location, &location) ||
	    cw_evaluation_start(&run, frame, &location, &ops, &count) != CW_PRESENT)
		return 0;
	while (count && ops[--count].atom == DW_OP_plus_uconst)
		offset += ops[count].number;
	return offset;
}

static bool is_unset(const struct cw_activation *frame, Dwarf_Die *scope, Dwarf_Die *variable)
{
	struct cw_assembled room;
	struct cw_typed_value value = cw_variable_value(frame, variable, &room);
	enum cw_type_kind kind = cw_type_kind(value.type);
	uint64_t size = cw_type_size(value.type), address = value.place.address;
	struct cw_range slot = { address - offset_in_whole(frame, variable), address + size };

	return size && !value.place.assembled && is_callees_to_write(frame, variable, address) &&
	       cw_is_first_written_later(frame, scope, slot,
					 kind == CW_TYPE_STRUCT || kind == CW_TYPE_ARRAY);
}

/* Clang counts from a register that points at the frame only between prologue and epilogue. */
static unsigned base_register(const struct cw_activation *frame, Dwarf_Die *variable)
{
	Dwarf_Die function = frame->scopes->items[0];
	Dwarf_Attribute attribute;
	uint64_t dwarf;

	if (first_operation(variable) != DW_OP_fbreg ||
	    !dwarf_attr_integrate(&function, DW_AT_frame_base, &attribute) ||
	    !cw_dw_register(&attribute, &dwarf))
		return CW_NO_REG;
	return cw_arch_dwarf_register(frame->context->space->dump->arch, dwarf);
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
