#include "runtimes/python/gil.h"

#include "runtimes/roles.h"

enum {
	MAX_LIBRARY_FRAMES = 8, /* between the interpreter and the system call */
	CONDITION_SIZE = 48,
	MAX_SEARCHED = 1024,
};

uint64_t cw_python_gil_holder(struct cw_python *python, uint64_t gil)
{
	return cw_python_int(python, gil, CW_PY_GIL_LOCKED) == 1
		       ? cw_python_word(python, gil, CW_PY_GIL_HOLDER)
		       : 0;
}

/* The interpreter's innermost frame, if that called for a timed wait on a condition; or NULL. */
static const struct cw_stack_frame *find_waiter(struct cw_python *python,
						const struct cw_stack *stack)
{
	for (size_t i = 1; i < CW_MIN(stack->frames.count, MAX_LIBRARY_FRAMES); i++) {
		const struct cw_stack_frame *frame = &stack->frames.items[i];
		struct cw_symbol callee;

		if (cw_range_has(python->module->range, frame->pc))
			return cw_symbols_at(python->symbols, cw_lookup_address(frame - 1),
					     &callee) &&
					       cw_matches_any("*pthread_cond_timedwait*",
							      callee.name)
				       ? frame
				       : NULL;
	}
	return NULL;
}

/* No version before 3.15 records its waiters, so the C library's frames must show the lock. */
bool cw_python_waits_for_gil(struct cw_python *python, const struct cw_traced_thread *thread,
			     uint64_t gil)
{
	const struct cw_stack_frame *waiter = find_waiter(python, &thread->stack);
	const struct cw_regs *regs = &thread->thread->regs;
	uint64_t start = gil + python->offsets[CW_PY_GIL_CONDITION];
	struct cw_range condition = { start, start + CONDITION_SIZE };

	if (!waiter)
		return false;
	for (unsigned reg = 0; reg < CW_MAX_REGS; reg++)
		if (cw_regs_has(regs, reg) && cw_range_has(condition, regs->value[reg]))
			return true;

	uint64_t sp = thread->stack.frames.items[0].sp;
	for (uint64_t i = 0; i < CW_MIN(waiter->sp - sp, MAX_SEARCHED) / CW_PYTHON_WORD; i++)
		if (cw_range_has(condition, cw_python_item(python, sp, i)))
			return true;
	return false;
}
