#include "analysis/backtrace.h"

#include "analysis/recursion.h"
#include "base/memory.h"
#include "report/site_pool.h"
#include "symbols/icf/resolve.h"
#include "symbols/tail_calls.h"

enum {
	MAX_TAIL_CALLS = 16
};

/* A physical frame's sites, innermost first. */
struct site_list {
	uint32_t number; /* from 1, in the order that the lists were made */
	size_t count;
	struct cw_site items[];
};

/* How a caller's call reached a frame. */
struct route {
	size_t count;
	bool is_unfolded; /* a call site chose among identical functions */
	struct hop {
		uint64_t pc;                      /* of a tail call */
		struct cw_source_frames unfolded; /* empty if the pc alone tells the function */
	} hops[]; /* the frame itself, then `count` tail calls on the way to it */
};

static const struct site_list *sites_of(struct cw_lister *lister,
					const struct cw_stack_frame *frame,
					struct cw_source_frames unfolded)
{
	struct cw_analysis *analysis = lister->analysis;
	struct cw_arena *arena = &analysis->report->arena;
	uint64_t address = cw_lookup_address(frame);
	struct cw_map *known = &lister->sites[frame->method == CW_METHOD_TAILCALL ? CW_TAIL_CALL_PCS
					      : address == frame->pc              ? CW_EXACT_PCS
								     : CW_RETURN_ADDRESSES];
	uint64_t key = unfolded.count
			       ? cw_hash(frame->pc, (const void *)&unfolded.items, sizeof(void *))
			       : frame->pc;
	struct site_list *list = cw_map_get(known, key);

	if (list)
		return list;

	struct cw_source_frames calls =
		unfolded.count ? unfolded : cw_symbols_lookup(analysis->symbols, address);
	const struct cw_module *module = cw_space_module_at(analysis->space, address);
	size_t count = CW_MAX(calls.count, 1);
	list = cw_arena_alloc(arena, 1, sizeof(*list) + count * sizeof(struct cw_site));
	if (!list || !cw_map_put(known, key, list))
		return NULL;

	list->number = ++lister->site_list_count;
	list->count = count;
	for (size_t i = 0; i < count; i++) {
		struct cw_source_frame call =
			calls.count ? calls.items[i] : (struct cw_source_frame){ 0 };
		list->items[i] = (struct cw_site){
			.pc = frame->pc,
			.module =
				module ? analysis->report->modules.items[module->index].name : NULL,
			.offset = module ? frame->pc - module->range.start : 0,
			.function = cw_arena_strdup(arena, call.function),
			.symbol = cw_arena_strdup(arena, call.symbol),
			.file = cw_arena_strdup(arena, call.file),
			.line = call.line,
			.kind = cw_frame_kind(i + 1 < count, frame->method),
			.is_signal_trampoline = frame->is_signal_trampoline,
			.is_ambiguous = call.is_ambiguous,
			.twins = cw_names_copy(arena, call.twins),
		};
	}
	return list;
}

static const struct route *route_to(struct cw_lister *lister, const struct cw_stack *stack,
				    size_t index)
{
	struct cw_analysis *analysis = lister->analysis;
	const struct cw_stack_frame *callee = &stack->frames.items[index], *caller = callee + 1;
	uint64_t methods = analysis->options->methods;

	bool was_called = index + 1 < stack->frames.count && !caller->gap &&
			  cw_lookup_address(caller) != caller->pc;
	uint64_t pair[] = { cw_lookup_address(callee), was_called ? caller->pc : 0 };
	uint64_t pcs[MAX_TAIL_CALLS];
	uint64_t key = cw_hash(CW_HASH_SEED, pair, sizeof(pair));
	const struct route *known = cw_map_get(&lister->routes, key);
	if (known)
		return known;

	size_t count = 0;
	if (was_called && (!methods || (methods & CW_BIT(CW_METHOD_TAILCALL))))
		count = cw_symbols_tail_calls(analysis->symbols, pair[0], pair[1], pcs,
					      CW_COUNT(pcs));
	struct route *found = cw_arena_alloc(&analysis->report->arena, 1,
					     sizeof(*found) + (count + 1) * sizeof(struct hop));
	if (!found || !cw_map_put(&lister->routes, key, found))
		return NULL;
	found->count = count;
	for (size_t i = 0; i <= count; i++) {
		struct hop *hop = &found->hops[i];
		struct cw_arrival arrival = { i < count ? pcs[i] : pair[1], i < count };
		hop->pc = i ? pcs[i - 1] : callee->pc;
		hop->unfolded = cw_symbols_resolve_twins(analysis->symbols,
							 i ? hop->pc - 1 : pair[0], arrival);
		found->is_unfolded |= hop->unfolded.count != 0;
	}
	return found;
}

struct cw_register_list cw_list_registers(struct cw_analysis *analysis, const struct cw_regs *regs)
{
	const struct cw_arch *arch = analysis->dump->arch;
	struct cw_register_list list = { 0 };

	if (!arch)
		return list;

	struct cw_regs raw = cw_arch_raw_registers(arch, *regs);
	list.items = CW_NEW(&analysis->report->arena, struct cw_named_value,
			    (size_t)__builtin_popcountll(regs->known));
	for (unsigned reg = 0; list.items && reg < arch->register_count; reg++)
		if (cw_regs_has(regs, reg))
			list.items[list.count++] =
				(struct cw_named_value){ arch->registers[reg].name,
							 raw.value[reg] };
	return list;
}

static bool add_sites(struct cw_lister *lister, const struct cw_stack_frame *frame,
		      struct cw_source_frames unfolded, size_t physical)
{
	struct cw_report *report = lister->analysis->report;
	const struct site_list *sites = sites_of(lister, frame, unfolded);

	for (size_t i = 0; sites && i < sites->count; i++) {
		struct cw_frame listed = {
			.site = &sites->items[i],
			.sp = frame->sp,
			.physical = (uint32_t)physical,
			.method = frame->method,
			.gap = frame->gap && i == 0,
			.doubtful = frame->doubtful,
			.interrupted = frame->interrupted || frame->is_context_start,
		};
		if (lister->analysis->options->registers && frame->regs &&
		    cw_frame_details(report, &listed))
			listed.details->registers =
				cw_list_registers(lister->analysis, frame->regs);
		if (!cw_vector_push(&lister->frames, listed))
			return false;
	}
	return sites != NULL;
}

/* Adds a physical frame, and the tail calls that led to it. */
static bool add_frame(struct cw_lister *lister, const struct cw_stack *stack, size_t index)
{
	const struct route *route = route_to(lister, stack, index);
	bool ok = route &&
		  add_sites(lister, &stack->frames.items[index], route->hops[0].unfolded, index);

	for (size_t i = 1; ok && i <= route->count; i++) {
		struct cw_stack_frame jump = { .pc = route->hops[i].pc,
					       .sp = stack->frames.items[index + 1].sp,
					       .method = CW_METHOD_TAILCALL };
		ok = add_sites(lister, &jump, route->hops[i].unfolded, index + 1);
	}
	return ok;
}

/* Gives frames the same key if they are shown the same, and no frames are lost before them. */
static bool key_frames(struct cw_lister *lister, const struct cw_stack *stack)
{
	lister->keys.count = 0;
	if (!cw_vector_reserve(&lister->keys, stack->frames.count))
		return false;
	CW_EACH (frame, stack->frames) {
		const struct site_list *sites =
			sites_of(lister, frame, (struct cw_source_frames){ 0 });
		lister->keys.items[lister->keys.count++] =
			sites && !frame->gap ? sites->number << 1 | frame->interrupted : 0;
	}
	return true;
}

/* The last round leads to another caller, perhaps through other tail calls: then it is listed. */
static struct cw_cycle foldable_cycle(struct cw_lister *lister, const struct cw_stack *stack,
				      size_t first)
{
	struct cw_cycle cycle =
		cw_find_cycle(lister->keys.items + first, lister->keys.count - first);

	if (!cycle.rounds)
		return cycle;
	cycle.listed = lister->frames.count;
	(void)cw_vector_push(&lister->cycles, cycle);

	const struct route *inner = route_to(lister, stack, first + cycle.length - 1);
	const struct route *outer =
		route_to(lister, stack, first + cycle.length * cycle.rounds - 1);
	cycle.rounds -= inner && outer && inner != outer &&
			(inner->count || outer->count || inner->is_unfolded || outer->is_unfolded);
	return cycle;
}

static bool add_frames(struct cw_lister *lister, const struct cw_stack *stack,
		       struct cw_listing_style style)
{
	bool folds = !style.unfolded && stack->frames.count >= CW_MIN_ROUNDS;

	if (folds && !key_frames(lister, stack))
		return false;
	for (size_t next = 0; next < stack->frames.count;) {
		struct cw_cycle cycle =
			folds ? foldable_cycle(lister, stack, next) : (struct cw_cycle){ 0 };
		size_t first = lister->frames.count;

		if (style.max_frames && first > style.max_frames)
			break;
		for (size_t i = 0; i < CW_MAX(cycle.length, 1); i++)
			if (!add_frame(lister, stack, next + i))
				return false;
		if (cycle.rounds) {
			lister->frames.items[first].repeat_frames =
				(uint32_t)(lister->frames.count - first);
			lister->frames.items[first].repeat_times = (uint32_t)cycle.rounds;
		}
		next += CW_MAX(cycle.length * cycle.rounds, 1);
	}
	return true;
}

void cw_list_frames(struct cw_lister *lister, struct cw_traced_thread *thread,
		    struct cw_listing_style style)
{
	struct cw_arena *arena = &lister->analysis->report->arena;
	struct cw_backtrace *backtrace = &thread->listed->frames;

	lister->frames.count = lister->cycles.count = 0;
	bool is_listed = add_frames(lister, &thread->stack, style);
	backtrace->stop = thread->stack.stop;
	backtrace->items = cw_arena_copy(arena, lister->frames.items, lister->frames.count,
					 sizeof(struct cw_frame));
	thread->cycles.items = cw_arena_copy(arena, lister->cycles.items, lister->cycles.count,
					     sizeof(struct cw_cycle));
	is_listed = is_listed && !cw_out_of_memory();
	backtrace->count = is_listed ? lister->frames.count : 0;
	thread->cycles.count = is_listed ? lister->cycles.count : 0;
}

void cw_lister_deinit(struct cw_lister *lister)
{
	for (size_t i = 0; i < CW_COUNT(lister->sites); i++)
		cw_map_deinit(&lister->sites[i]);
	cw_map_deinit(&lister->routes);
	cw_vector_deinit(&lister->frames);
	cw_vector_deinit(&lister->keys);
	cw_vector_deinit(&lister->cycles);
}
