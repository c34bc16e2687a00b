/* Lists the arguments and local variables of a thread's frames. */
#include "values/locals.h"
#include "analysis/passes.h"

#include <string.h>

enum {
	MAX_FRAMES = 1024,
	MAX_VARIABLES = 256,
	OPERATIONS_PER_VARIABLE = 4096,
};

struct listing {
	Dwarf_Die dies[MAX_VARIABLES];
	size_t count;
};

static void add(struct listing *listing, Dwarf_Die *variable)
{
	Dwarf_Attribute artificial;
	bool is_hidden = dwarf_tag(variable) == DW_TAG_variable &&
			 dwarf_attr_integrate(variable, DW_AT_artificial, &artificial);

	if (listing->count < MAX_VARIABLES && dwarf_diename(variable) && !is_hidden &&
	    !dwarf_hasattr_integrate(variable, DW_AT_declaration))
		listing->dies[listing->count++] = *variable;
}

static void add_children(struct listing *listing, Dwarf_Die *scope, int tag)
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

static Dwarf_Die *instance_of(struct listing *listing, Dwarf_Die *abstract)
{
	for (size_t i = 0; i < listing->count; i++) {
		Dwarf_Die origin;

		if (cw_die_follow(&listing->dies[i], DW_AT_abstract_origin, &origin) &&
		    origin.addr == abstract->addr)
			return &listing->dies[i];
	}
	return NULL;
}

/*
 * An optimised or inlined instance of a function reorders its variables and leaves some out. The
 * abstract one has all of the outermost block's, as the source does.
 */
static void add_in_source_order(struct listing *listing, Dwarf_Die *scopes, size_t count, int tag)
{
	struct listing concrete = { .count = 0 }, abstract = { .count = 0 };
	Dwarf_Die origin;

	for (size_t i = 0; i < count; i++)
		add_children(&concrete, &scopes[i], tag);
	if (cw_die_follow(&scopes[0], DW_AT_abstract_origin, &origin))
		add_children(&abstract, &origin, tag);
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

	cw_die_number(variable, DW_AT_decl_line, &line);
	return line;
}

/* Go lists its own helpers too, and its locals in the order of their places in the frame. */
static void tidy_go_variables(struct listing *listing, const struct cw_activation *activation,
			      const struct cw_site *site, Dwarf_Die *function)
{
	size_t kept = 0;

	for (size_t i = 0; i < listing->count; i++) {
		Dwarf_Die variable = listing->dies[i];
		size_t at = kept;

		if (strchr(".#", *dwarf_diename(&variable)) ||
		    cw_is_declared_later(activation, site, function, &variable))
			continue;
		for (; at && dwarf_tag(&listing->dies[at - 1]) == DW_TAG_variable &&
		       line_of(&listing->dies[at - 1]) > line_of(&variable);
		     at--)
			listing->dies[at] = listing->dies[at - 1];
		listing->dies[at] = variable;
		kept++;
	}
	listing->count = kept;
}

static Dwarf_Die *scope_of(Dwarf_Die *scopes, size_t count, const Dwarf_Die *variable)
{
	while (--count) {
		CW_EACH_CHILD (child, &scopes[count]) {
			if (child->addr == variable->addr)
				return &scopes[count];
		}
	}
	return scopes;
}

static void read_frame(const struct cw_activation *activation, struct cw_frame *frame,
		       size_t inline_depth)
{
	struct cw_report *report = activation->locals->analysis->report;
	struct listing listing = { .count = 0 };
	Dwarf_Die scopes[CW_MAX_SCOPES];
	size_t count = scopes_of_call(activation->scopes, inline_depth, cw_is_inlined(frame->site),
				      scopes);

	/*
	 * Without a file the DWARF here may be that of a function which was folded with
	 * this one.
	 */
	if (!count || !frame->site->file)
		return;
	add_in_source_order(&listing, scopes, count, DW_TAG_formal_parameter);
	add_in_source_order(&listing, scopes, count, DW_TAG_variable);
	if (activation->go)
		tidy_go_variables(&listing, activation, frame->site, scopes);

	struct cw_variable *variables = CW_NEW(&report->arena, struct cw_variable, listing.count);
	if (!listing.count || !variables || !cw_frame_details(report, frame))
		return;
	for (size_t i = 0; i < listing.count; i++) {
		Dwarf_Die *die = &listing.dies[i];

		activation->locals->budget = OPERATIONS_PER_VARIABLE;

		const char *stale = cw_why_stale(activation, frame->site, scopes,
						 scope_of(scopes, count, die), die);
		variables[i] = (struct cw_variable){
			.name = cw_arena_strdup(&report->arena,
						dwarf_diename(die) + cw_is_escaped(die)),
			.type = cw_type_text(&report->arena, die),
			.value = stale ? stale : cw_value_text(activation, die, &report->arena),
			.argument = dwarf_tag(die) == DW_TAG_formal_parameter,
		};
	}
	frame->details->variables.items = variables;
	frame->details->variables.count = listing.count;
}

void cw_read_variables(struct cw_analysis *analysis, const struct cw_traced_thread *thread)
{
	struct cw_locals locals = { .analysis = analysis, .thread = thread };
	struct cw_report_thread *listed = thread->listed;
	size_t inline_depth = 0, tail_call = 0;

	for (size_t i = 0; i < CW_MIN(listed->frames.count, MAX_FRAMES); i++) {
		struct cw_frame *frame = &listed->frames.items[i];
		struct cw_activation activation;

		if (!inline_depth)
			tail_call = frame->method == CW_METHOD_TAILCALL ? tail_call + 1 : 0;
		if (cw_activate(&locals, thread->listed->frames.items[i].physical, tail_call,
				&activation))
			read_frame(&activation, frame, inline_depth);
		inline_depth = cw_is_inlined(frame->site) ? inline_depth + 1 : 0;
	}
	if (listed->frames.count > MAX_FRAMES)
		cw_warn(&analysis->report->warnings,
			"variables are shown for the first %d frames of a thread only", MAX_FRAMES);
	analysis->report->arena.failed |= locals.scratch.failed;
	cw_map_deinit(&locals.scopes);
	cw_map_deinit(&locals.stores);
	cw_map_deinit(&locals.go_types);
	cw_arena_deinit(&locals.scratch);
}
