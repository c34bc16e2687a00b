#include "values/variables.h"

#include "values/dialect.h"
#include "values/stale.h"

#include <string.h>

enum {
	OPERATIONS_PER_VARIABLE = 4096
};

static void add(struct cw_die_list *listing, Dwarf_Die *variable)
{
	Dwarf_Attribute artificial;
	bool is_hidden = dwarf_tag(variable) == DW_TAG_variable &&
			 dwarf_attr_integrate(variable, DW_AT_artificial, &artificial);

	if (listing->count < CW_MAX_LOCALS && dwarf_diename(variable) && !is_hidden &&
	    !dwarf_hasattr_integrate(variable, DW_AT_declaration))
		listing->dies[listing->count++] = *variable;
}

static void add_children(struct cw_die_list *listing, Dwarf_Die *scope, int tag)
{
	CW_EACH_CHILD (child, scope) {
		if (dwarf_tag(child) == tag)
			add(listing, child);
		if (dwarf_tag(child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		CW_EACH_CHILD (packed, child) {
			if (dwarf_tag(packed) == tag)
				add(listing, packed);
		}
	}
}

static Dwarf_Die *instance_of(struct cw_die_list *listing, Dwarf_Die *abstract)
{
	for (size_t i = 0; i < listing->count; i++) {
		Dwarf_Die abstract_origin;

		if (cw_dw_follow(&listing->dies[i], DW_AT_abstract_origin, &abstract_origin) &&
		    abstract_origin.addr == abstract->addr)
			return &listing->dies[i];
	}
	return NULL;
}

/*
 * An optimised or inlined instance of a function reorders its variables and leaves some out. The
 * abstract one has all of the outermost block's, as the source does.
 */
static void add_in_source_order(struct cw_die_list *listing, struct cw_die_list *scopes, int tag)
{
	struct cw_die_list concrete = { .count = 0 }, abstract = { .count = 0 };
	Dwarf_Die abstract_origin;

	for (size_t i = 0; i < scopes->count; i++)
		add_children(&concrete, &scopes->dies[i], tag);
	if (cw_dw_follow(scopes->dies, DW_AT_abstract_origin, &abstract_origin))
		add_children(&abstract, &abstract_origin, tag);
	for (size_t i = 0; i < abstract.count; i++) {
		Dwarf_Die *instance = instance_of(&concrete, &abstract.dies[i]);

		add(listing, instance ? instance : &abstract.dies[i]);
		if (instance)
			memmove(instance, instance + 1,
				(size_t)(concrete.dies + --concrete.count - instance) *
					sizeof(*instance));
	}
	for (size_t i = 0; i < concrete.count; i++)
		add(listing, &concrete.dies[i]);
}

/* The scopes of the call that is `inline_depth` out from the innermost one. Returns how many. */
static size_t scopes_of_call(const struct cw_scopes *scopes, size_t inline_depth, bool is_inlined,
			     Dwarf_Die ret[CW_MAX_SCOPES])
{
	size_t end = scopes->count;

	for (size_t i = scopes->count; i-- > 0;) {
		Dwarf_Die scope = scopes->items[i];

		if (i && dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		if (is_inlined ? i && !inline_depth-- : !i) {
			memcpy(ret, scopes->items + i, (end - i) * sizeof(*ret));
			return end - i;
		}
		end = i;
	}
	return 0;
}

static uint64_t line_of(Dwarf_Die *variable)
{
	uint64_t line = 0;

	cw_dw_number(variable, DW_AT_decl_line, &line);
	return line;
}

static bool is_hidden_by_dialect(struct cw_locals *locals, Dwarf_Die *variable)
{
	const struct cw_dialect *dialect = locals->frame->dialect;

	return (dialect->internal_initials &&
		strchr(dialect->internal_initials, *dwarf_diename(variable))) ||
	       (dialect->scope_follows_declaration &&
		cw_is_declared_later(locals->frame, locals->site, locals->scopes.dies, variable));
}

static void apply_dialect(struct cw_locals *locals)
{
	Dwarf_Die *dies = locals->variables.dies;
	size_t kept = 0;

	for (size_t i = 0; i < locals->variables.count; i++) {
		Dwarf_Die variable = dies[i];
		size_t at = kept;

		if (is_hidden_by_dialect(locals, &variable))
			continue;
		for (; locals->frame->dialect->lists_by_address && at &&
		       dwarf_tag(&dies[at - 1]) == DW_TAG_variable &&
		       line_of(&dies[at - 1]) > line_of(&variable);
		     at--)
			dies[at] = dies[at - 1];
		dies[at] = variable;
		kept++;
	}
	locals->variables.count = kept;
}

/* Many frames have the same site. */
struct known_list {
	const struct cw_scopes *scopes;
	size_t inline_depth, count;
	Dwarf_Die dies[];
};

static void list_variables(struct cw_locals *locals, size_t inline_depth)
{
	struct cw_value_context *context = locals->frame->context;
	struct known_list *known = cw_map_get(&context->variable_lists, (uintptr_t)locals->site);
	struct cw_die_list *variables = &locals->variables;

	if (known && known->scopes == locals->frame->scopes &&
	    known->inline_depth == inline_depth) {
		variables->count = known->count;
		memcpy(variables->dies, known->dies, known->count * sizeof(Dwarf_Die));
		return;
	}
	add_in_source_order(variables, &locals->scopes, DW_TAG_formal_parameter);
	add_in_source_order(variables, &locals->scopes, DW_TAG_variable);
	known = cw_arena_alloc(&context->scratch, 1,
			       sizeof(*known) + variables->count * sizeof(Dwarf_Die));
	if (!known)
		return;
	*known = (struct known_list){ locals->frame->scopes, inline_depth, variables->count };
	memcpy(known->dies, variables->dies, known->count * sizeof(Dwarf_Die));
	cw_map_put(&context->variable_lists, (uintptr_t)locals->site, known);
}

size_t cw_list_locals(const struct cw_activation *frame, const struct cw_site *site,
		      size_t inline_depth, struct cw_locals *ret)
{
	ret->frame = frame;
	ret->site = site;
	ret->variables.count = 0;
	ret->scopes.count =
		scopes_of_call(frame->scopes, inline_depth, cw_is_inlined(site), ret->scopes.dies);
	/* Without a file, the DWARF may be that of another function with identical code. */
	if (!ret->scopes.count || !site->file)
		return 0;
	list_variables(ret, inline_depth);
	apply_dialect(ret);
	return ret->variables.count;
}

static Dwarf_Die *scope_of(struct cw_die_list *scopes, const Dwarf_Die *variable)
{
	for (size_t i = scopes->count; --i;) {
		CW_EACH_CHILD (child, &scopes->dies[i]) {
			if (child->addr == variable->addr)
				return &scopes->dies[i];
		}
	}
	return scopes->dies;
}

static void follow_indirect(struct cw_local *local, const char *name)
{
	local->name = name;
	local->type = cw_type_target(local->type);
	if (cw_presence_of(local->value) != CW_PRESENT)
		return;
	local->value = cw_dereference(local->value);
	if (!local->value.place.address)
		local->value = cw_void_value(local->value);
}

struct cw_local cw_local_at(struct cw_locals *locals, size_t index, struct cw_assembled *room)
{
	const struct cw_activation *frame = locals->frame;
	Dwarf_Die *die = &locals->variables.dies[index];
	struct cw_local local = { dwarf_diename(die), dwarf_tag(die) == DW_TAG_formal_parameter };

	frame->context->budget = OPERATIONS_PER_VARIABLE;
	local.stale = cw_why_stale(frame, locals->site, locals->scopes.dies,
				   scope_of(&locals->scopes, die), die);
	local.value = cw_variable_value(frame, die, room);
	local.type = local.value.type;
	CW_EACH (dialect, frame->context->dialects) {
		const char *name =
			(*dialect)->indirect_name ? (*dialect)->indirect_name(die) : NULL;

		if (name)
			follow_indirect(&local, name);
	}
	return local;
}
