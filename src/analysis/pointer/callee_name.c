#include "analysis/pointer/callee_name.h"

#include "analysis/pointer/selector.h"
#include "base/text.h"
#include "code/imports.h"
#include "runtimes/roles.h"
#include "symbols/demangle.h"

/* Without the scopes before it, and the template arguments or the "@plt" after it. */
static const char *unqualified(struct cw_arena *arena, const char *name)
{
	const char *start = name;
	int nesting = 0;

	for (const char *at = name; *at && (nesting || !cw_starts_with(start, "operator")); at++) {
		nesting += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (!nesting && cw_starts_with(at, "::"))
			start = at + 2;
	}
	return cw_starts_with(start, "operator")
		       ? start
		       : cw_arena_strndup(arena, start, strcspn(start, "<[@"));
}

static struct cw_source_frame function_at(struct cw_evidence *evidence, uint64_t address)
{
	struct cw_source_frames frames = cw_symbols_lookup(evidence->symbols, address);

	return frames.count ? frames.items[frames.count - 1] : (struct cw_source_frame){ 0 };
}

/* A stub or a slot has the name that the source used, where the library has some variant's. */
static struct cw_callee identify(struct cw_calls *calls, struct cw_stopped_call *call,
				 struct cw_flow_node *transfer)
{
	struct cw_evidence *evidence = calls->evidence;
	struct cw_provenance *target = cw_provenance_of_target(call, transfer);
	struct cw_callee callee = { cw_target_of(call, transfer) };
	struct cw_source_frame function = { 0 };
	struct cw_import import = { 0 };
	uint64_t slot;

	if (cw_provenance_is(target, CW_OP_LOAD) && cw_provenance_address(target, &slot) &&
	    cw_import_at(evidence->code, slot, &import) && import.name)
		function.function = cw_function_name(evidence->scratch, import.name);
	else if (callee.entry)
		function = function_at(evidence, callee.entry);

	const char *name =
		function.function ? unqualified(evidence->scratch, function.function) : NULL;
	callee.is_accessor = cw_is_system_header(function.file) ||
			     cw_matches_any("operator-> operator\\* operator\\[]", name);
	if (name && *name && !function.is_ambiguous && !cw_starts_with(name, "operator") &&
	    !cw_is_reserved_name(name) && !strpbrk(name, "{(*$ "))
		callee.name = name;
	return callee;
}

struct cw_callee cw_identify_callee(struct cw_calls *calls, struct cw_provenance *result)
{
	return identify(calls, result->call, result->definition);
}

struct cw_callee cw_identify_current_callee(struct cw_calls *calls, struct cw_call *call)
{
	return identify(calls, &call->code, call->code.stop);
}

bool cw_result_type(struct cw_calls *calls, const struct cw_callee *callee, struct cw_type *ret)
{
	const struct cw_scopes *scopes =
		cw_own_scopes_at(calls, cw_skip_stub(calls, callee->entry));

	*ret = (struct cw_type){ 0 };
	if (!scopes->count)
		return true;

	Dwarf_Die function = scopes->items[0];
	*ret = cw_type_of_die(&function, function.cu);
	return cw_is_address_type(*ret);
}
