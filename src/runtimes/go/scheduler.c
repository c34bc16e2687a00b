#include "runtimes/go/scheduler.h"

/* In words. These fields of runtime.m have stayed since Go 1.5. */
enum {
	M_G0 = 0,
	M_AFTER_MOREBUF = 7,
};

/* How many words each search covers. */
enum {
	M_SEARCH = 48,
	STACK_SEARCH = 256,
	C_CALL_SEARCH = 32,
	SAVED_SP_REACH = 12,
	CALLBACK_SEARCH = 8,
	EMPTY_STACK = 8, /* what a goroutine uses of its stack before its first call */
	MAX_NESTED_CALLBACKS = 100000,
};

static struct cw_range stack_of(struct cw_space *space, uint64_t g)
{
	return (struct cw_range){ cw_dump_word_at(space->dump, g, CW_G_STACK_LOW),
				  cw_dump_word_at(space->dump, g, CW_G_STACK_HIGH) };
}

static bool is_m(struct cw_space *space, uint64_t m)
{
	return m &&
	       cw_dump_word_at(space->dump, cw_dump_word_at(space->dump, m, M_G0), CW_G_M) == m;
}

static bool is_running_g(struct cw_space *space, uint64_t g)
{
	return is_m(space, cw_dump_word_at(space->dump, g, CW_G_M));
}

/* Where the goroutine has the record that points back to it; 0 if it is no goroutine. */
static int sched_field(struct cw_space *space, uint64_t g)
{
	for (int sched = CW_G_SCHED; g && sched <= CW_G_SCHED + 1; sched++)
		if (cw_dump_word_at(space->dump, g, sched + CW_SCHED_G) == g)
			return sched;
	return 0;
}

bool cw_go_is_goroutine(struct cw_space *space, uint64_t address)
{
	return sched_field(space, address);
}

/* Of the goroutines that point back to the m, the one for signals has never left its stack. */
static uint64_t current_goroutine(struct cw_space *space, uint64_t m, uint64_t system_g)
{
	for (int i = M_AFTER_MOREBUF; i < M_SEARCH; i++) {
		uint64_t g = cw_dump_word_at(space->dump, m, i);

		if (g != system_g && cw_dump_word_at(space->dump, g, CW_G_M) == m &&
		    sched_field(space, g))
			return g;
	}
	return 0;
}

static void read_thread(struct cw_space *space, uint64_t m, struct cw_go_thread *ret)
{
	uint64_t system_g = cw_dump_word_at(space->dump, m, M_G0);
	uint64_t g = current_goroutine(space, m, system_g);
	int sched = sched_field(space, g);
	uint64_t link = cw_dump_word_at(space->dump, g, sched + CW_SCHED_LINK);

	*ret = (struct cw_go_thread){
		.system_g = system_g,
		.system_sp = g ? cw_dump_word_at(space->dump, system_g, sched + CW_SCHED_SP) : 0,
		.g = g,
		.stack = stack_of(space, g),
		.pc = cw_dump_word_at(space->dump, g, sched + CW_SCHED_PC),
		.sp = cw_dump_word_at(space->dump, g, sched + CW_SCHED_SP),
		.link = link ? link : cw_dump_word_at(space->dump, g, sched + CW_SCHED_LINK + 1),
	};
	if (!cw_range_has(ret->stack, ret->sp))
		ret->sp = 0;
	if (!cw_space_is_code(space, ret->link))
		ret->link = 0;
}

/* `pointer` may lead to a g or to an m. */
static bool leads_to_thread(struct cw_space *space, uint64_t pointer, uint64_t sp,
			    struct cw_go_thread *ret)
{
	uint64_t m = cw_dump_word_at(space->dump, pointer, CW_G_M);

	if (!is_m(space, m))
		m = pointer;
	if (!is_m(space, m))
		return false;
	read_thread(space, m, ret);
	return cw_range_has(ret->stack, sp) || cw_range_has(stack_of(space, ret->system_g), sp);
}

/* A shrunk dump must keep the way to the answer, but not all that was tried before. */
static bool leads_to_thread_quietly(struct cw_space *space, uint64_t slot, uint64_t sp,
				    struct cw_go_thread *ret)
{
	bool recording = space->dump->recording;

	space->dump->recording = false;
	bool found = leads_to_thread(space, cw_dump_word_at(space->dump, slot, 0), sp, ret);
	space->dump->recording = recording;
	return found && leads_to_thread(space, cw_dump_word_at(space->dump, slot, 0), sp, ret);
}

bool cw_go_find_thread(struct cw_space *space, uint64_t sp, uint64_t g, struct cw_go_thread *ret)
{
	if (leads_to_thread(space, g, sp, ret))
		return true;
	/* Where no register holds the goroutine, the runtime's frames nearby do. */
	for (uint64_t i = 0; i < STACK_SEARCH; i++) {
		uint64_t distance = i * space->dump->word;
		if (leads_to_thread_quietly(space, sp + distance, sp, ret) ||
		    leads_to_thread_quietly(space, sp - distance, sp, ret))
			return true;
	}
	return false;
}

/* Stacks move as they grow, so a call keeps the goroutine and a depth, in either order. */
static bool is_saved_depth(struct cw_space *space, uint64_t slot, uint64_t *ret_sp, uint64_t *ret_g)
{
	for (int order = 0; order < 2; order++) {
		uint64_t g = cw_dump_word_at(space->dump, slot, order);
		uint64_t depth = cw_dump_word_at(space->dump, slot, 1 - order);
		if (!depth || depth > INT32_MAX || depth % space->dump->word ||
		    !is_running_g(space, g))
			continue;

		struct cw_range stack = stack_of(space, g);
		if (cw_range_has(stack, stack.end - depth)) {
			*ret_sp = stack.end - depth;
			*ret_g = g;
			return true;
		}
	}
	return false;
}

/* On one stack a call keeps the sp itself, which lies just above. */
static bool is_saved_sp(struct cw_space *space, uint64_t slot, uint64_t *ret_sp)
{
	*ret_sp = cw_dump_word_at(space->dump, slot, 0);
	return *ret_sp > slot && *ret_sp - slot <= (uint64_t)SAVED_SP_REACH * space->dump->word;
}

bool cw_go_next_c_call(struct cw_space *space, uint64_t sp, struct cw_go_c_call *call)
{
	while (call->tried < 2 * C_CALL_SEARCH) {
		bool is_first_round = call->tried < C_CALL_SEARCH;
		uint64_t slot = sp + (uint64_t)(call->tried++ % C_CALL_SEARCH) * space->dump->word;

		call->g = 0;
		if (is_first_round ? is_saved_depth(space, slot, &call->sp, &call->g)
				   : is_saved_sp(space, slot, &call->sp))
			return true;
	}
	return false;
}

/* The goroutine's sp at a call into C that lies at the top of `frames`; 0 if none does. */
static uint64_t c_call_at_top(struct cw_space *space, struct cw_range frames, uint64_t g)
{
	for (uint64_t i = 2; i < C_CALL_SEARCH / 2; i++) {
		uint64_t slot = frames.end - i * space->dump->word;
		uint64_t sp, caller;
		if (cw_range_has(frames, slot) && is_saved_depth(space, slot, &sp, &caller) &&
		    caller == g)
			return sp;
	}
	return 0;
}

/*
 * Each callback's frame on the thread's stack keeps the system sp from before it, under which lies
 * the call into C that it came from. That call's depth picks the callback among nested ones.
 */
bool cw_go_find_callback(struct cw_space *space, const struct cw_go_thread *thread,
			 uint64_t frame_end, uint64_t *ret)
{
	uint64_t callback = thread->system_sp;

	for (unsigned budget = MAX_NESTED_CALLBACKS; callback && budget; budget--) {
		uint64_t earlier = 0, call = 0;
		for (int i = 0; i < CALLBACK_SEARCH && !call; i++) {
			earlier = cw_dump_word_at(space->dump, callback, i);
			call = c_call_at_top(space, (struct cw_range){ callback, earlier },
					     thread->g);
		}
		if (!call || call >= frame_end) {
			*ret = callback;
			/* With no such call, this can be the first on a thread of C's own. */
			return call ? call == frame_end
				    : thread->stack.end - frame_end <=
					       (uint64_t)EMPTY_STACK * space->dump->word;
		}
		callback = earlier;
	}
	return false;
}
