#include "runtimes/python/gil.h"

#include "runtimes/roles.h"

enum {
	MAX_LIBRARY_FRAMES = 8, /* between the interpreter and the system call */
	CONDITION_SIZE = 48,
	MAX_SEARCHED = 1024,
	MAX_INTERPRETERS = 256,
};

uint64_t cw_python_gil_holder(struct cw_python *python, uint64_t gil)
{
	return cw_python_int(python, gil, CW_PY_GIL_LOCKED) == 1
		       ? cw_python_word(python, gil, CW_PY_GIL_HOLDER)
		       : 0;
}

/* The condition variable on which the lock's waiters sleep. */
static struct cw_range condition_of(const struct cw_python *python, uint64_t gil)
{
	uint64_t start = gil + python->offsets[CW_PY_GIL_CONDITION];

	return (struct cw_range){ start, start + CONDITION_SIZE };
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
	struct cw_range condition = condition_of(python, gil);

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

/* The module that called the C library, or NULL. */
static struct cw_module *calling_module(const struct cw_evidence *evidence)
{
	struct cw_module *library =
		cw_space_module_at(evidence->space, cw_evidence_frame(evidence, 0)->pc);

	for (size_t depth = 1; library && depth < MAX_LIBRARY_FRAMES; depth++) {
		const struct cw_stack_frame *frame = cw_evidence_frame(evidence, depth);

		if (frame && !cw_range_has(library->range, frame->pc))
			return cw_space_module_at(evidence->space, frame->pc);
	}
	return library;
}

/* 0 if it waits for no interpreter's lock. It may be caught between two of its futex calls. */
static uint64_t awaited_gil(struct cw_python *python, const struct cw_waiter *waiter)
{
	uint64_t interpreter = cw_python_word(python, python->runtime, CW_PY_RUNTIME_INTERPRETERS);

	for (unsigned seen = 0; interpreter && seen < MAX_INTERPRETERS; seen++) {
		uint64_t gil = cw_python_gil_of(python, interpreter);

		if (waiter->futex.operation
			    ? cw_range_has(condition_of(python, gil), waiter->futex.address)
			    : cw_python_waits_for_gil(python, waiter->evidence->thread, gil))
			return gil;
		interpreter = cw_python_word(python, interpreter, CW_PY_INTERPRETER_NEXT);
	}
	return 0;
}

/* As the process itself knows it; 0 if the lock is free. */
static uint32_t holders_tid(struct cw_python *python, const struct cw_evidence *evidence,
			    uint64_t gil)
{
	uint64_t state = cw_python_gil_holder(python, gil);
	const struct cw_thread *holder = state ? cw_python_thread_of(python, state) : NULL;

	for (const struct cw_runtime *const *runtime = evidence->runtimes; holder && *runtime;
	     runtime++) {
		uint32_t tid =
			(*runtime)->inner_tid ? (*runtime)->inner_tid(evidence->space, holder) : 0;

		if (tid)
			return tid;
	}
	return holder ? holder->tid : 0;
}

/* A waiter wakes every few milliseconds, but only to ask the holder to let go. */
bool cw_python_explain_wait(struct cw_waiter *waiter)
{
	const struct cw_evidence *evidence = waiter->evidence;
	bool may_wait = waiter->futex.operation ? waiter->futex.has_timeout : !waiter->wait.kind;
	struct cw_module *module = may_wait ? calling_module(evidence) : NULL;
	struct cw_python python = { 0 };
	uint64_t gil =
		module && cw_python_find_in(&python, evidence->space, evidence->symbols, module)
			? awaited_gil(&python, waiter)
			: 0;

	if (gil) {
		uint32_t holder = holders_tid(&python, evidence, gil);

		waiter->wait = (struct cw_wait){ CW_WAIT_GIL, gil, .holder = holder };
	}
	cw_python_deinit(&python);
	return gil;
}
