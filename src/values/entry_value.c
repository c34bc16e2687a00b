#include "values/entry_value.h"

enum {
	MAX_ENTRY_NESTING = 12,
	MAX_TAIL_CALLEES = 32,
};

typedef bool site_fn(Dwarf_Die *site, void *data);

static bool any_call_site(Dwarf_Die *scope, unsigned nesting, site_fn *test, void *data)
{
	CW_EACH_CHILD (child, scope) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
			if (test(child, data))
				return true;
		} else if (tag != DW_TAG_subprogram && nesting < CW_MAX_SCOPES &&
			   any_call_site(child, nesting + 1, test, data)) {
			return true;
		}
	}
	return false;
}

/* DWARF 5 renamed what GCC had invented. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned old_name,
			       Dwarf_Attribute *ret)
{
	return dwarf_attr(die, name, ret) ? ret : dwarf_attr(die, old_name, ret);
}

struct site_search {
	uint64_t return_address; /* at link time */
	unsigned tail_call_size; /* the most, if a tail call is sought; else 0 */
	Dwarf_Die found;
};

static bool returns_there(Dwarf_Die *site, void *data)
{
	struct site_search *search = data;
	Dwarf_Attribute attribute;
	Dwarf_Addr address;

	search->found = *site;
	if (!dwarf_formaddr(either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute), &address))
		return address == search->return_address;
	return !dwarf_formaddr(dwarf_attr(site, DW_AT_call_pc, &attribute), &address) &&
	       search->return_address - address - 1 < search->tail_call_size;
}

/* A function in several ranges starts with the first. */
static bool find_entry(Dwarf_Die *function, const struct cw_module *module, uint64_t *ret)
{
	Dwarf_Addr base, start, end;

	if (dwarf_entrypc(function, &start) && dwarf_ranges(function, 0, &base, &start, &end) <= 0)
		return false;
	*ret = start + module->bias;
	return true;
}

static bool callee_of(Dwarf_Die *site, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(either(site, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
				 ret) != NULL;
}

/* Where the function that a site names begins, if that is in `module`. */
static bool resolve(struct cw_value_context *context, Dwarf_Die *named, struct cw_module *module,
		    uint64_t *ret)
{
	Dwarf_Attribute attribute;
	struct cw_symbol symbol;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(named, DW_AT_linkage_name, &attribute));

	if (!name)
		name = dwarf_diename(named);
	if (!name || !cw_symbols_find(context->symbols, module, name, &symbol))
		return false;
	*ret = symbol.range.start;
	return true;
}

/* If the site calls some other function, that one jumped here with arguments of its own. */
static bool is_entry(const struct cw_activation *frame, uint64_t target, uint64_t entry)
{
	return !((target ^ entry) & ~frame->context->space->dump->arch->mode_bits);
}

struct tail_search {
	struct cw_value_context *context;
	struct cw_module *module;
	uint64_t entries[MAX_TAIL_CALLEES]; /* the function itself, then all that it may jump to */
	size_t count;
};

static bool may_jump_back(Dwarf_Die *site, void *data)
{
	struct tail_search *search = data;
	Dwarf_Die named;
	uint64_t target;

	if (!cw_dw_flag(site, DW_AT_call_tail_call) && !cw_dw_flag(site, DW_AT_GNU_tail_call))
		return false;
	if (!callee_of(site, &named))
		return true;
	if (!find_entry(&named, search->module, &target) &&
	    !resolve(search->context, &named, search->module, &target))
		return false;
	for (size_t i = 0; i < search->count; i++) {
		if (search->entries[i] == target)
			return i == 0;
	}
	if (search->count == CW_COUNT(search->entries))
		return true;
	search->entries[search->count++] = target;
	return false;
}

/* A function that tail calls can lead back to may not be in the call that its caller made. */
static bool may_have_reentered(const struct cw_activation *frame, uint64_t entry)
{
	struct tail_search search = { frame->context, frame->scopes->module, { entry }, 1 };

	for (size_t i = 0; i < search.count; i++) {
		const struct cw_scopes *scopes =
			i ? cw_scopes_at(frame->context, search.entries[i]) : frame->scopes;
		if (!scopes->count)
			continue;

		Dwarf_Die function = scopes->items[0];
		if (any_call_site(&function, 0, may_jump_back, &search))
			return true;
	}
	return false;
}

static bool find_caller(const struct cw_activation *frame, struct cw_activation *ret)
{
	const struct cw_stack *stack = frame->context->stack;
	size_t physical = frame->physical + !frame->tail_call;

	if (physical >= stack->frames.count || stack->frames.items[physical].gap ||
	    stack->frames.items[physical].interrupted)
		return false;
	return cw_activate(frame->context, physical, frame->tail_call + 1, ret) ||
	       cw_activate(frame->context, physical, 0, ret);
}

static bool passes(Dwarf_Die *passed, uint64_t dwarf_register, Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Die named;
	uint64_t reg;

	if (!parameter)
		return dwarf_attr(passed, DW_AT_location, &attribute) &&
		       cw_dw_register(&attribute, &reg) && reg == dwarf_register;
	return dwarf_formref_die(
		       either(passed, DW_AT_call_parameter, DW_AT_abstract_origin, &attribute),
		       &named) &&
	       named.addr == parameter->addr;
}

/* What the code alone says of a call. Many threads make the same ones. */
struct call {
	const struct cw_scopes *callee, *caller;
	Dwarf_Die site; /* zeroed if its arguments cannot be the callee's */
	uint64_t entry;
	bool is_indirect;
};

static bool describe_call(const struct cw_activation *callee, const struct cw_activation *caller,
			  struct call *call)
{
	struct cw_value_context *context = callee->context;
	Dwarf_Die function = callee->scopes->items[0], outer = caller->scopes->items[0], named;
	struct site_search search = {
		.return_address = caller->scopes->address + 1,
		.tail_call_size = caller->tail_call ? context->space->dump->arch->max_call_size : 0,
	};
	uint64_t target;

	if (!find_entry(&function, callee->scopes->module, &call->entry) ||
	    !any_call_site(&outer, 0, returns_there, &search) ||
	    may_have_reentered(callee, call->entry))
		return false;
	call->site = search.found;
	call->is_indirect = !callee_of(&call->site, &named);
	return call->is_indirect || ((find_entry(&named, caller->scopes->module, &target) ||
				      resolve(context, &named, callee->scopes->module, &target)) &&
				     is_entry(callee, target, call->entry));
}

static struct call *find_call(const struct cw_activation *callee,
			      const struct cw_activation *caller)
{
	struct cw_value_context *context = callee->context;
	const struct cw_scopes *ends[] = { callee->scopes, caller->scopes };
	uint64_t key = cw_hash(CW_HASH_SEED, (const void *)ends, sizeof(ends));
	struct call *call = cw_map_get(&context->call_sites, key);

	if (!call || call->callee != ends[0] || call->caller != ends[1]) {
		call = CW_NEW(&context->scratch, struct call, 1);
		if (!call || !cw_map_put(&context->call_sites, key, call))
			return NULL;
		*call = (struct call){ ends[0], ends[1] };
		if (!describe_call(callee, caller, call))
			call->site = (Dwarf_Die){ 0 };
	}
	return call->site.addr ? call : NULL;
}

bool cw_entry_value(const struct cw_activation *frame, uint64_t dwarf_register,
		    Dwarf_Die *parameter, cw_compute_fn *compute, uint64_t *ret)
{
	struct cw_activation caller;
	Dwarf_Attribute value;
	uint64_t target;

	if (frame->nesting == MAX_ENTRY_NESTING || !frame->scopes->count ||
	    !find_caller(frame, &caller))
		return false;
	caller.nesting = frame->nesting + 1;

	struct call *call = find_call(frame, &caller);
	if (!call || (call->is_indirect && (!either(&call->site, DW_AT_call_target,
						    DW_AT_GNU_call_site_target, &value) ||
					    compute(&caller, &value, &target) != CW_PRESENT ||
					    !is_entry(frame, target, call->entry))))
		return false;
	CW_EACH_CHILD (passed, &call->site) {
		if (passes(passed, dwarf_register, parameter) &&
		    either(passed, DW_AT_call_value, DW_AT_GNU_call_site_value, &value))
			return compute(&caller, &value, ret) == CW_PRESENT;
	}
	return false;
}
