#include "runtimes/waiter.h"

struct cw_regs cw_waiter_registers(const struct cw_waiter *waiter, size_t depth)
{
	const struct cw_evidence *evidence = waiter->evidence;
	size_t index = evidence->origin + depth;
	struct cw_stack stack = { 0 };
	struct cw_regs regs = { 0 };

	if (cw_walk(waiter->unwinder, &evidence->thread->thread->regs, true, &stack) &&
	    index < stack.frames.count && stack.frames.items[index].regs)
		regs = *stack.frames.items[index].regs;
	cw_stack_deinit(&stack);
	return regs;
}
