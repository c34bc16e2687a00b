#include "runtimes/python/placement.h"

#include "base/text.h"

enum {
	MAX_SIZES_TRIED = 64,
	MAX_EVAL_FRAME = 4096,
	MAX_SET_UP_DEPTH = 2, /* of the calls that the eval loop makes while it has no frame */
};

#define NOWHERE SIZE_MAX

struct placer {
	struct cw_python *python;
	const struct cw_stack *stack;
	struct cw_python_chain *chain;
	size_t next; /* no frame before this one runs what is still to be placed */
	/* To 3.10: a native frame for each frame that is running, innermost first. */
	CW_VECTOR(size_t) hosts;
};

static bool is_in_interpreter(const struct placer *placer, size_t index)
{
	return cw_range_has(placer->python->module->range, placer->stack->frames.items[index].pc);
}

/* NULL if no symbol holds it. */
static const char *symbol_of(const struct placer *placer, size_t index)
{
	struct cw_symbol symbol;

	return cw_symbols_at(placer->python->symbols,
			     cw_lookup_address(&placer->stack->frames.items[index]), &symbol)
		       ? symbol.name
		       : NULL;
}

static bool is_named_eval(const struct placer *placer, size_t index)
{
	const char *name = is_in_interpreter(placer, index) ? symbol_of(placer, index) : NULL;

	return name && cw_starts_with(name, "_PyEval_EvalFrameDefault");
}

static bool loses_callers(const struct cw_stack *stack, size_t index)
{
	return index + 1 < stack->frames.count ? stack->frames.items[index + 1].gap
					       : stack->stop != CW_STOP_OUTERMOST;
}

/* The frame that holds the address, or after which the frames that may hold it are lost. */
static size_t find_holder(const struct placer *placer, uint64_t anchor)
{
	const struct cw_stack *stack = placer->stack;

	for (size_t i = placer->next; i < stack->frames.count; i++) {
		const struct cw_stack_frame *frame = &stack->frames.items[i];

		if (i + 1 == stack->frames.count)
			return loses_callers(stack, i) ? i : NOWHERE;
		if (anchor >= frame->sp && anchor < frame[1].sp &&
		    (!frame[1].changes_stack || frame[1].gap))
			return i;
	}
	return NOWHERE;
}

static size_t find_host(struct placer *placer, uint64_t anchor, size_t previous_host)
{
	size_t holder = find_holder(placer, anchor);

	if (holder == NOWHERE)
		return NOWHERE;
	placer->next = holder;
	if (previous_host != NOWHERE && previous_host >= holder)
		return holder + 1;
	if (loses_callers(placer->stack, holder))
		return holder + !is_named_eval(placer, holder);
	return holder + !is_in_interpreter(placer, holder);
}

static bool place_by_anchors(struct placer *placer)
{
	uint64_t anchor = 0;
	size_t host = NOWHERE;

	CW_EACH (frame, placer->chain->frames) {
		if (frame->anchor && frame->anchor != anchor) {
			anchor = frame->anchor;
			host = find_host(placer, anchor, host);
		}
		if (host == NOWHERE)
			return false;
		frame->call.physical = host;
	}
	return true;
}

static bool list_hosts_by_anchors(struct placer *placer)
{
	size_t host = NOWHERE;

	CW_EACH (anchor, placer->chain->anchors) {
		host = find_host(placer, *anchor, host);
		if (host == NOWHERE)
			return false;
		/* A library of coroutines links in a CFrame of its own, which runs nothing. */
		if (is_in_interpreter(placer, placer->next) ||
		    loses_callers(placer->stack, placer->next))
			(void)cw_vector_push(&placer->hosts, host);
	}
	return true;
}

static uint64_t frame_size(const struct cw_stack *stack, size_t index)
{
	return index + 1 < stack->frames.count && !loses_callers(stack, index)
		       ? stack->frames.items[index + 1].sp - stack->frames.items[index].sp
		       : 0;
}

static bool is_nameless(const struct placer *placer, size_t index)
{
	return is_in_interpreter(placer, index) && !symbol_of(placer, index);
}

/* The eval loop's cold part has no name in a stripped build, but its frame has the same size. */
static void list_evals(struct placer *placer, uint64_t nameless_size)
{
	placer->hosts.count = 0;
	for (size_t i = 0; i < placer->stack->frames.count; i++)
		if (is_named_eval(placer, i) ||
		    (nameless_size && frame_size(placer->stack, i) == nameless_size &&
		     is_nameless(placer, i)))
			(void)cw_vector_push(&placer->hosts, i);
}

/* A host has saved its caller's pointer to the frame object, or has spilled its own. */
static bool hosts_hold_their_frames(const struct placer *placer)
{
	const size_t *host = placer->hosts.items;

	CW_EACH (frame, placer->chain->frames) {
		if (frame->is_suspended)
			continue;

		uint64_t sp = placer->stack->frames.items[*host].sp;
		uint64_t size = frame_size(placer->stack, *host);
		bool holds = is_named_eval(placer, *host++);
		for (uint64_t i = 0; !holds && i < CW_MIN(size, MAX_EVAL_FRAME) / CW_PYTHON_WORD;
		     i++)
			holds = cw_python_item(placer->python, sp, i) == frame->call.address;
		if (!holds)
			return false;
	}
	return true;
}

static void list_nameless_evals(struct placer *placer, size_t wanted)
{
	uint64_t known_size =
		placer->hosts.count ? frame_size(placer->stack, placer->hosts.items[0]) : 0;
	uint64_t best = 0;

	for (size_t i = 0; !known_size && i < CW_MIN(placer->stack->frames.count, MAX_SIZES_TRIED);
	     i++) {
		uint64_t size = frame_size(placer->stack, i);

		if (size <= best || !is_nameless(placer, i))
			continue;
		list_evals(placer, size);
		if (placer->hosts.count == wanted && hosts_hold_their_frames(placer))
			best = size;
	}
	list_evals(placer, known_size ? known_size : best);
	if (placer->hosts.count != wanted)
		list_evals(placer, 0);
}

/* Hosts are counted from both ends of the stack, and the frames between go into the gap. */
static void add_lost_hosts(struct placer *placer, size_t wanted)
{
	size_t last = 0, before = 0, count = placer->hosts.count;

	while (last < placer->stack->frames.count && !loses_callers(placer->stack, last))
		last++;
	if (last == placer->stack->frames.count ||
	    !cw_vector_reserve(&placer->hosts, wanted - count))
		return;

	size_t *hosts = placer->hosts.items;
	while (before < count && hosts[before] <= last)
		before++;
	memmove(hosts + before + wanted - count, hosts + before, (count - before) * sizeof(*hosts));
	for (size_t i = 0; i < wanted - count; i++)
		hosts[before + i] = last + 1;
	placer->hosts.count = wanted;
}

/* 3.9 links nothing into the C stack, so the eval loop's frames are counted. */
static void list_hosts_by_counting(struct placer *placer, size_t wanted)
{
	list_evals(placer, 0);
	if (placer->hosts.count < wanted)
		list_nameless_evals(placer, wanted);
	if (placer->hosts.count < wanted)
		add_lost_hosts(placer, wanted);
}

/*
 * Spare hosts are mostly the outermost: a greenlet's chain ends early, and so does one in 3.9 while
 * a generator passes an exception on. But the eval loop may also be just starting or ending.
 */
static bool pair_with_hosts(struct placer *placer, size_t running)
{
	const size_t *hosts = placer->hosts.items;
	size_t count = placer->hosts.count, frame_count = placer->chain->frames.count;
	/* In 3.10 a generator that is being traced looks suspended too. */
	bool pairs_all = count == frame_count && placer->python->build.minor == 10;

	if (!count || count < running)
		return false;

	size_t next =
		count == running + 1 && running == frame_count && hosts[0] <= MAX_SET_UP_DEPTH;
	CW_EACH (frame, placer->chain->frames) {
		frame->call.physical = hosts[CW_MIN(next, count - 1)];
		next += pairs_all || !frame->is_suspended;
	}
	return true;
}

bool cw_python_place_chain(struct cw_python *python, const struct cw_stack *stack,
			   struct cw_python_chain *chain)
{
	struct placer placer = { python, stack, chain };
	size_t running = 0;

	if (!chain->frames.count || python->build.minor >= 11)
		return place_by_anchors(&placer);
	CW_EACH (frame, chain->frames)
		running += !frame->is_suspended;
	if (python->build.minor == 9)
		list_hosts_by_counting(&placer, running);

	bool fits = list_hosts_by_anchors(&placer) && pair_with_hosts(&placer, running);
	cw_vector_deinit(&placer.hosts);
	return fits;
}
