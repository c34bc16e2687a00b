/*
 * Finds the signal that a handler was dealing with when the process died. Some kernels leave a
 * signal frame's siginfo unwritten unless the handler asked for it, and the fault address there is
 * that of the thread's latest fault, however old: nothing in a frame is believed on its own.
 */
#include "runtimes/faulting_insn.h"

enum {
	MAX_PID = 4 * 1024 * 1024,
	SIGINFO_USED = 48, /* the kernel clears the rest */
	MAX_NESTED_SIGNALS = 64,
};

bool cw_is_fault(const struct cw_siginfo *signal)
{
	switch (signal->signal) {
	case CW_SIGSEGV:
	case CW_SIGBUS:
	case CW_SIGFPE:
	case CW_SIGILL:
	case CW_SIGTRAP:
	case CW_SIGEMT:
		return !signal->has_code || signal->code > 0;
	default:
		return false;
	}
}

bool cw_is_self_sent(const struct cw_scene *scene)
{
	const struct cw_siginfo *signal = &scene->signal;

	/* A signal frame has the pid of the process's own namespace, which a tracer may not share.
	 */
	return signal->has_sender &&
	       (signal->sender_pid == scene->dump->pid ||
		(signal->code < 0 && cw_scene_find(scene, "raise gsignal", NULL)));
}

/* A handler of any other signal is ordinary code, and what goes wrong in it is its own doing. */
static bool dumps_core(enum cw_signal signal)
{
	return cw_is_fault(&(struct cw_siginfo){ .signal = signal }) || signal == CW_SIGABRT ||
	       signal == CW_SIGQUIT || signal == CW_SIGSYS || signal == CW_SIGXCPU ||
	       signal == CW_SIGXFSZ;
}

static bool read_fault_address(const struct cw_scene *scene, const struct cw_stack_signal *handled,
			       uint64_t *ret)
{
	return handled->kind && handled->kind->fault_address &&
	       cw_dump_read_number(scene->dump, handled->context + handled->kind->fault_address,
				   scene->dump->arch->reg_size, ret);
}

static bool read_siginfo(const struct cw_scene *scene, const struct cw_stack_signal *handled,
			 struct cw_siginfo *ret)
{
	struct cw_dump *dump = scene->dump;
	uint8_t bytes[CW_SIGINFO_SIZE];

	if (!handled->kind || !handled->kind->has_siginfo ||
	    cw_dump_read(dump, handled->sp + (uint64_t)handled->kind->siginfo, bytes,
			 sizeof(bytes)) != sizeof(bytes) ||
	    !cw_siginfo_parse(dump->arch->signals, dump->word, dump->big_endian,
			      (struct cw_bytes){ bytes, sizeof(bytes) }, ret))
		return false;
	for (size_t i = SIGINFO_USED; ret->has_sender && i < sizeof(bytes); i++) {
		if (bytes[i])
			return false;
	}
	return ret->signal != CW_SIGNAL_OTHER && cw_signal_code_name(dump->arch->signals, ret);
}

static bool is_credible(const struct cw_scene *scene, const struct cw_stack_signal *handled,
			const struct cw_siginfo *info)
{
	uint64_t pc = scene->thread->stack.frames.items[handled->frame].pc, address;

	if (info->has_sender)
		return info->sender_pid && info->sender_pid <= MAX_PID;
	if (!info->has_address || !cw_is_fault(info))
		return true;
	/* These give the instruction's address, and the pc is there or just beyond. */
	if (info->signal != CW_SIGSEGV && info->signal != CW_SIGBUS)
		return pc - (info->address & ~scene->dump->arch->non_address_bits) <=
		       scene->dump->arch->max_call_size;
	if (read_fault_address(scene, handled, &address) && address && address != info->address)
		return false;
	return !cw_cannot_touch(scene, handled->frame, info->address);
}

/* Whether the process ended by sending itself a signal that faults raise. */
static bool raised_fault_signal(const struct cw_scene *scene)
{
	return cw_is_self_sent(scene) &&
	       cw_is_fault(&(struct cw_siginfo){ .signal = scene->signal.signal });
}

/* With no names: whether the handler and the code beneath it are at one place in raise(). */
static bool raises_abort_too(const struct cw_scene *scene, const struct cw_scene *interrupted)
{
	for (size_t depth = 0; depth < 2; depth++) {
		if (!cw_scene_frame(interrupted, depth) ||
		    cw_scene_frame(interrupted, depth)->pc != cw_scene_frame(scene, depth)->pc)
			return false;
	}
	return scene->signal.signal == CW_SIGABRT;
}

/* Without a siginfo, the interrupted code itself may show what it raised. */
static bool deduce_signal(const struct cw_scene *scene, const struct cw_stack_signal *handled,
			  struct cw_siginfo *ret)
{
	struct cw_scene interrupted = *scene;
	uint64_t address;
	bool has_address = read_fault_address(scene, handled, &address);

	*ret = (struct cw_siginfo){ .signal = cw_inevitable_signal(scene, handled->frame,
								   has_address ? &address : NULL) };
	/* A handler raises the signal that it got. One that came in a system call was sent. */
	if (!ret->signal && raised_fault_signal(scene)) {
		ret->signal = scene->signal.signal;
		ret->has_code = cw_is_in_system_call(scene, handled->frame);
	}
	if (cw_is_fault(ret) && (ret->signal == CW_SIGSEGV || ret->signal == CW_SIGBUS)) {
		ret->has_address = has_address && cw_touches(scene, handled->frame, address);
		ret->address = ret->has_address ? address : 0;
	}
	interrupted.origin = handled->frame;
	if (!ret->signal &&
	    (cw_scene_find(&interrupted, "abort", NULL) || raises_abort_too(scene, &interrupted)))
		ret->signal = CW_SIGABRT;
	return ret->signal != CW_SIGNAL_OTHER;
}

static bool identify(const struct cw_scene *scene, const struct cw_stack_signal *handled,
		     struct cw_siginfo *ret)
{
	bool is_told = read_siginfo(scene, handled, ret) && is_credible(scene, handled, ret) &&
		       dumps_core(ret->signal);

	if (!is_told && !deduce_signal(scene, handled, ret))
		return false;
	/* A signal that was only sent does not explain why its handler faulted. */
	return cw_is_fault(ret) || ret->signal == CW_SIGABRT || !scene->signal.has_code ||
	       !cw_is_fault(&scene->signal);
}

/* Decoders spell out the commonest instructions, which every processor has and none traps on. */
static bool may_have_raised(const struct cw_scene *scene, enum cw_signal signal)
{
	struct cw_suspect suspect;
	const struct cw_insn *insn = &suspect.insn;

	cw_examine(scene, 0, &suspect);
	if (!suspect.is_decoded || scene->dump->threads.count < 2)
		return true;
	if (insn->flow == CW_FLOW_JUMP && insn->delay == CW_DELAY_NONE &&
	    !suspect.machine.access_count)
		return false;
	if (signal == CW_SIGBUS && suspect.machine.access_count)
		return true;
	return insn->clobbers || insn->divisor_size || !insn->op_count ||
	       insn->ops[insn->op_count - 1].size > scene->dump->word ||
	       insn->ops[insn->op_count - 1].reg == CW_TEMP;
}

/*
 * A handler that raises its own signal while that is blocked, and returns, leaves no frame: the
 * signal arrives at the instruction that faulted.
 */
static void find_returned_handler(struct cw_scene *scene)
{
	enum cw_signal signal = scene->signal.signal;

	if (!raised_fault_signal(scene))
		return;
	/* Threads do send each other SIGSEGV and SIGTRAP, wherever they happen to be. */
	if (cw_inevitable_signal(scene, 0, NULL) == signal ||
	    (signal != CW_SIGSEGV && signal != CW_SIGTRAP && scene->dump->arch->decode &&
	     !cw_is_in_system_call(scene, 0) && may_have_raised(scene, signal))) {
		scene->signal = (struct cw_siginfo){ .signal = signal };
		scene->was_handled = true;
	}
}

/* A runtime that is killed amid its ordinary handling of a fault did not die of that fault. */
static bool is_unrelated(const struct cw_scene *death, const struct cw_scene *handled)
{
	bool is_from_outside =
		death->signal.has_sender && death->dump->pid && !cw_is_self_sent(death);

	return cw_is_fault(&handled->signal) && !cw_is_fault(&death->signal) &&
	       handled->signal.signal != death->signal.signal &&
	       (is_from_outside || cw_is_bystander(death)) && !cw_is_stuck_on_fault(handled);
}

void cw_find_origin(struct cw_scene *scene)
{
	const struct cw_stack *stack = &scene->thread->stack;
	struct cw_scene earlier = *scene;

	if (!stack->frames.count)
		return;
	/* A process that someone kills in its handler was still dealing with the first signal. */
	for (size_t i = stack->signals.count, tried = 0; i-- > 0 && tried < MAX_NESTED_SIGNALS;
	     tried++) {
		const struct cw_stack_signal *handled = &stack->signals.items[i];

		earlier.origin = handled->frame;
		if (handled->frame < stack->frames.count &&
		    identify(scene, handled, &earlier.signal) && !is_unrelated(scene, &earlier)) {
			*scene = earlier;
			scene->was_handled = true;
			return;
		}
	}
	find_returned_handler(scene);
}
