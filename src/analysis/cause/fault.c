/* Sorts the processor's faults, and puts those that are not about memory into words. */
#include "analysis/cause/fault.h"

static bool explain_arithmetic(struct cw_fault *fault)
{
	static const struct {
		const char *code, *kind, *summary;
	} errors[] = {
		{ "FPE_INTDIV", "division-by-zero", "integer division by zero" },
		{ "FPE_FLTDIV", "division-by-zero", "floating-point division by zero" },
		{ "FPE_INTOVF", "arithmetic-error", "integer overflow" },
		{ "FPE_FLTOVF", "arithmetic-error", "floating-point overflow" },
		{ "FPE_FLTUND", "arithmetic-error", "floating-point underflow" },
		{ "FPE_FLTRES", "arithmetic-error", "inexact floating-point result" },
		{ "FPE_CONDTRAP", "trap", "a conditional trap was taken" },
		{ "FPE_FLTINV", "arithmetic-error", "invalid floating-point operation" },
	};
	struct cw_scene *scene = fault->scene;

	if (fault->suspect.has_divisor && fault->suspect.divisor)
		return cw_conclude(scene, "arithmetic-error", "integer overflow in a division");
	const char *code = fault->suspect.has_divisor ? "FPE_INTDIV" : fault->code;
	for (size_t i = 0; i < CW_COUNT(errors); i++) {
		if (!strcmp(code, errors[i].code))
			return cw_conclude(scene, errors[i].kind, "%s", errors[i].summary);
	}
	return cw_conclude(scene, "arithmetic-error", "arithmetic error");
}

static bool is_trap_at(struct cw_fault *fault, uint64_t address)
{
	struct cw_insn insn;

	if (!cw_instruction_at(fault->scene->space, address, &insn) || insn.flow != CW_FLOW_STOP)
		return false;
	fault->suspect.address = address;
	return true;
}

/* Some processors stop after the instruction, whose own address the signal may give. */
static bool is_trap(struct cw_fault *fault)
{
	const struct cw_scene *scene = fault->scene;
	const struct cw_suspect *suspect = &fault->suspect;

	if (!suspect->frame)
		return false;
	if (scene->signal.has_address && scene->signal.address != suspect->frame->pc)
		return is_trap_at(fault, scene->signal.address);
	if (cw_fault_is(fault, "SI_KERNEL") && scene->signal.signal == CW_SIGTRAP)
		return is_trap_at(fault, suspect->address - scene->dump->arch->code_alignment);
	return is_trap_at(fault, suspect->address);
}

static bool explain_instruction(struct cw_fault *fault)
{
	struct cw_scene *scene = fault->scene;

	if (is_trap(fault))
		return cw_conclude_trap(scene);
	if (scene->signal.signal == CW_SIGFPE)
		return explain_arithmetic(fault);
	if (scene->signal.signal != CW_SIGILL)
		return cw_conclude(scene, "trap", "a breakpoint or a trap was reached");
	if (cw_fault_is(fault, "ILL_PRVOPC") || cw_fault_is(fault, "ILL_PRVREG"))
		return cw_conclude(scene, "illegal-instruction", "privileged instruction");
	return cw_conclude(scene, "illegal-instruction", "illegal instruction");
}

/* A dump with no siginfo does not say whether the signal was a fault or was sent. */
static bool may_have_been_sent(const struct cw_scene *scene)
{
	size_t depth;

	if (scene->signal.has_code || scene->was_handled || !cw_scene_frame(scene, 0) ||
	    cw_inevitable_signal(scene, scene->origin, NULL))
		return false;
	return (cw_scene_find(scene, "raise gsignal kill pthread_kill", &depth) && depth < 3) ||
	       (cw_is_in_system_call(scene, scene->origin) &&
		cw_cannot_touch(scene, scene->origin, scene->signal.address));
}

bool cw_explain_fault(struct cw_scene *scene)
{
	struct cw_fault fault = { .scene = scene };

	if (!cw_is_fault(&scene->signal))
		return false;
	if (may_have_been_sent(scene)) {
		scene->crash->has_address = false; /* what stands in its place is the sender */
		return false;
	}
	fault.code = cw_signal_code_name(cw_dump_signals(scene->dump), &scene->signal);
	if (!fault.code)
		fault.code = "";
	cw_examine(scene, scene->origin, &fault.suspect);
	if (scene->signal.signal == CW_SIGSEGV || scene->signal.signal == CW_SIGBUS)
		cw_explain_memory_fault(&fault);
	else
		explain_instruction(&fault);
	if (fault.suspect.frame && !fault.is_asynchronous &&
	    cw_space_is_code(scene->space, fault.suspect.frame->pc))
		scene->crash->instruction =
			cw_instruction_text(scene->space, fault.suspect.address, scene->arena);
	return true;
}
