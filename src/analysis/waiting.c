/* What a thread was doing when the process died: sending the signal, waiting, or neither. */
#include "analysis/suspect.h"

#include "base/cursor.h"

enum {
	/* The kernel's results for a system call that it means to restart. No program sees them. */
	FIRST_RESTART_CODE = -516,
	LAST_RESTART_CODE = -512,
	MAX_WAIT_DEPTH = 6, /* glibc's cancellation adds three frames to a blocking call */
	MAX_SPIN = 16,      /* instructions */
	STACK_REACH = 64 * 1024,
};

static bool has_restart_code(const struct cw_scene *scene, const struct cw_regs *regs)
{
	for (unsigned reg = 0; reg < CW_MAX_REGS; reg++) {
		int64_t value = cw_sign_extend(regs->value[reg], scene->dump->word * 8);

		if (cw_regs_has(regs, reg) && !(scene->dump->arch->callee_saved & CW_BIT(reg)) &&
		    value >= FIRST_RESTART_CODE && value <= LAST_RESTART_CODE)
			return true;
	}
	return false;
}

/* Some kernels set the pc back to a system call that they interrupt; others leave their code. */
static bool is_blocked(const struct cw_scene *scene, const struct cw_suspect *top)
{
	const char *waits =
		"pause *sleep *poll *select epoll_*wait* *futex*wait* pthread_cond_*wait "
		"pthread_join sem_*wait *lock_wait read recv* accept* wait* sig*wait* *sched_yield";
	size_t depth;

	if (top->is_decoded && !cw_is_in_system_call(scene, scene->origin))
		return false;
	return top->insn.is_system_call || has_restart_code(scene, top->frame->regs) ||
	       (cw_scene_find(scene, waits, &depth) && depth < MAX_WAIT_DEPTH);
}

/* Whether it is in a short loop that calls nothing. */
static bool is_spinning(const struct cw_scene *scene, const struct cw_suspect *top)
{
	uint64_t at = top->address;
	struct cw_insn insn;

	for (int i = 0; i < MAX_SPIN && cw_instruction_at(scene->space, at, &insn); i++) {
		bool is_jump = insn.flow == CW_FLOW_JUMP && insn.target_reg == CW_NO_REG;

		if (insn.flow != CW_FLOW_NEXT && !is_jump)
			return false;
		if (is_jump && insn.target <= top->address)
			return true;
		at = is_jump && insn.condition == CW_ALWAYS ? insn.target : at + insn.size;
	}
	return false;
}

bool cw_is_bystander(const struct cw_scene *scene)
{
	struct cw_suspect top;

	cw_examine(scene, scene->origin, &top);
	if (!top.frame || cw_scene_find(scene, "abort raise gsignal *kill", NULL))
		return false;
	return is_blocked(scene, &top) ||
	       (top.is_decoded && !cw_is_in_system_call(scene, scene->origin));
}

/* Most of a short handler's time is spent in the kernel, on the way in and out. */
static bool is_lingering(const struct cw_scene *handled)
{
	struct cw_scene handler = *handled;
	struct cw_suspect top;

	handler.origin = 0;
	cw_examine(&handler, 0, &top);
	if (!top.frame || top.frame->is_signal_trampoline ||
	    cw_scene_find(&handler, "*longjmp*", NULL))
		return false;
	if (is_blocked(&handler, &top) || is_spinning(&handler, &top))
		return true;
	/* It has called something, and is not just back from the kernel. */
	return handled->origin > 2 && !cw_is_in_system_call(&handler, 0);
}

/*
 * Collectors, pagers and safepoints protect pages in order to catch accesses to them, and compiled
 * bytecode leaves its null checks to the processor.
 */
static bool may_be_intended(const struct cw_scene *handled)
{
	const struct cw_siginfo *signal = &handled->signal;
	struct cw_suspect suspect;

	cw_examine(handled, handled->origin, &suspect);
	if (!suspect.frame)
		return true;
	if (cw_space_is_code(handled->space, suspect.frame->pc) &&
	    !cw_space_module_at(handled->space, suspect.frame->pc))
		return true;

	const struct cw_access *access = cw_forbidden_access(handled, &suspect);
	if (signal->signal != CW_SIGSEGV || (!signal->has_address && !access))
		return false;

	uint64_t address = signal->has_address ? signal->address : access->address;
	uint64_t sp = cw_scene_sp(handled, suspect.frame);
	return cw_dump_mapping_at(handled->dump, address) && address != suspect.frame->pc &&
	       !cw_space_module_at(handled->space, address) &&
	       !cw_range_has(cw_range_around(sp, STACK_REACH, STACK_REACH), address);
}

/* The frame of a harmless signal may still hold the siginfo of a fault that is long past. */
static bool is_proven(const struct cw_scene *handled)
{
	const struct cw_siginfo *signal = &handled->signal;
	struct cw_suspect suspect;

	if (cw_inevitable_signal(handled, handled->origin,
				 signal->has_address ? &signal->address : NULL))
		return true;
	cw_examine(handled, handled->origin, &suspect);
	return signal->has_code && signal->has_address &&
	       (!suspect.is_decoded || signal->signal != CW_SIGSEGV ||
		cw_touches(handled, handled->origin, signal->address) ||
		signal->address < CW_NULL_ZONE);
}

bool cw_is_stuck_on_fault(const struct cw_scene *handled)
{
	return cw_is_fault(&handled->signal) && is_proven(handled) && !may_be_intended(handled) &&
	       is_lingering(handled);
}
