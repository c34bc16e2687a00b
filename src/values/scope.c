/* From an address to the DIEs around it. libdw's own searches are slow, and fail under LTO. */
#include "values/locals.h"

#include "runtimes/go/table.h"
#include "symbols/tail_calls.h"

enum {
	MAX_NESTING = 32,
	MAX_TAIL_CALLS = 16,
};

bool cw_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), ret) != NULL;
}

bool cw_die_number(Dwarf_Die *die, unsigned name, uint64_t *ret)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), ret);
}

bool cw_die_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr(die, name, &attribute), &flag) && flag;
}

int cw_language_of(Dwarf_Die *type, Dwarf_Die *user)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(type, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return language < 0 && user ? cw_language_of(user, NULL) : language;
}

uint64_t cw_first_index(Dwarf_Die *type, Dwarf_Die *user)
{
	Dwarf_Sword first;

	return dwarf_default_lower_bound(cw_language_of(type, user), &first) ? 0 : (uint64_t)first;
}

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

const struct cw_scopes *cw_scopes_at(struct cw_locals *locals, uint64_t address)
{
	static const struct cw_scopes none = { 0 };
	struct cw_analysis *analysis = locals->analysis;
	struct cw_scopes *scopes = cw_map_get(&locals->scopes, address);
	struct cw_module *module = cw_space_module_at(analysis->space, address);
	Dwarf_Die found[CW_MAX_SCOPES];

	if (scopes || !module)
		return scopes ? scopes : &none;
	uint64_t linked = cw_arch_address(analysis->dump->arch, address - module->bias);
	size_t count = cw_find_scopes(analysis->symbols, module, linked, found);

	scopes = cw_arena_alloc(&locals->scratch, 1, sizeof(*scopes) + count * sizeof(*found));
	if (!scopes || !cw_map_put(&locals->scopes, address, scopes)) {
		locals->scratch.failed = true;
		return &none;
	}
	*scopes = (struct cw_scopes){ .module = module, .address = linked, .count = count };
	for (size_t i = 0; i < count; i++)
		scopes->items[i] = found[i];
	return scopes;
}

static bool find_tail_call(const struct cw_locals *locals, size_t caller, size_t which,
			   uint64_t *ret)
{
	const struct cw_stack_frame *frames = locals->thread->stack.frames.items;
	uint64_t pcs[MAX_TAIL_CALLS];

	if (!caller || which > cw_symbols_tail_calls(locals->analysis->symbols,
						     cw_lookup_address(&frames[caller - 1]),
						     frames[caller].pc, pcs, CW_COUNT(pcs)))
		return false;
	*ret = pcs[which - 1];
	return true;
}

bool cw_activate(struct cw_locals *locals, size_t physical, size_t tail_call,
		 struct cw_activation *ret)
{
	if (physical >= locals->thread->stack.frames.count)
		return false;

	const struct cw_stack_frame *frame = &locals->thread->stack.frames.items[physical];
	*ret = (struct cw_activation){
		.locals = locals, .physical = physical, .tail_call = tail_call, .pc = frame->pc
	};
	if (frame->regs)
		ret->regs = *frame->regs;
	if (tail_call) {
		/* By the jump, these are as the caller will find them; the frame itself is gone. */
		ret->regs.known &= locals->analysis->dump->arch->callee_saved;
		if (!find_tail_call(locals, physical, tail_call, &ret->pc))
			return false;
	}
	ret->scopes = cw_scopes_at(locals, tail_call ? ret->pc - 1 : cw_lookup_address(frame));
	if (!ret->scopes->count)
		return false;

	struct cw_go_table *table = cw_go_table_of(locals->analysis->symbols, ret->scopes->module);
	ret->go = table && !tail_call ? cw_go_table_frame(table, cw_lookup_address(frame)) : NULL;
	return true;
}

bool cw_entry_sp(const struct cw_activation *frame, uint64_t *ret)
{
	const struct cw_arch *arch = frame->locals->analysis->dump->arch;
	const struct cw_stack *stack = &frame->locals->thread->stack;
	const struct cw_stack_frame *caller = &stack->frames.items[frame->physical + 1];

	if (frame->go) {
		*ret = caller[-1].sp + frame->go->size;
		return !frame->go->writes_sp;
	}
	if (frame->tail_call || frame->physical + 1 == stack->frames.count || caller->gap ||
	    !caller->regs || !cw_regs_has(caller->regs, arch->sp))
		return false;
	*ret = caller->regs->value[arch->sp] - arch->call_push;
	return true;
}

bool cw_is_escaped(Dwarf_Die *variable)
{
	const char *name = dwarf_diename(variable);

	return name && *name == '&' && cw_language_of(variable, NULL) == DW_LANG_Go;
}

void cw_assume_scratch_kept(struct cw_activation *frame)
{
	const struct cw_stack_frame *frames = frame->locals->thread->stack.frames.items;
	uint64_t callee_saved = frame->locals->analysis->dump->arch->callee_saved;
	size_t top = frame->physical;

	/* The compiler sees only the callees in its own module. */
	while (top && !frames[top].interrupted) {
		if (frames[top].gap ||
		    !cw_range_has(frame->scopes->module->range, frames[--top].pc))
			return;
	}
	for (unsigned reg = 0; frames[top].regs && reg < CW_MAX_REGS; reg++) {
		if (!cw_regs_has(&frame->regs, reg) && !(callee_saved & CW_BIT(reg)) &&
		    cw_regs_has(frames[top].regs, reg))
			cw_regs_set(&frame->regs, reg, frames[top].regs->value[reg]);
	}
}
