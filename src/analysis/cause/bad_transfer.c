/* Calls, jumps and returns to something that is not code. */
#include "analysis/cause/fault.h"

#include "code/cache.h"
#include "code/call_site.h"

#include <ctype.h>
#include <inttypes.h>

static bool is_text(const struct cw_scene *scene, uint64_t word)
{
	for (unsigned i = 0; i < scene->dump->word; i++, word >>= 8) {
		if ((word & 0x80) || !isprint(word & 0x7f))
			return false;
	}
	return true;
}

/* An overrun that reaches a return address has passed over the registers saved before it. */
static bool shows_overrun(const struct cw_fault *fault)
{
	const struct cw_scene *scene = fault->scene;
	const struct cw_arch *arch = scene->dump->arch;
	const struct cw_stack_frame *frame = fault->suspect.frame;

	if (arch->call_push)
		return is_text(scene, cw_scene_word(scene, frame->sp, -2));
	for (unsigned reg = 0; reg < CW_MAX_REGS; reg++) {
		if ((arch->callee_saved & CW_BIT(reg)) && cw_regs_has(frame->regs, reg) &&
		    is_text(scene, frame->regs->value[reg]))
			return true;
	}
	return false;
}

/* Whether the address could have been that of code, which was then unmapped. */
static bool may_have_been_code(const struct cw_scene *scene, uint64_t address)
{
	return !cw_dump_mapping_at(scene->dump, address) && !is_text(scene, address) &&
	       cw_is_among_libraries(scene, address);
}

static bool explain_unloaded(struct cw_scene *scene, const char *arrival, uint64_t target)
{
	struct cw_unloaded_library library;

	return cw_find_unloaded_library(scene, target, &library) &&
	       cw_conclude(scene, "unloaded-code", "%s unloaded library %s, at offset 0x%" PRIx64,
			   arrival, library.name, library.offset);
}

static bool explain_return(struct cw_fault *fault, uint64_t target)
{
	struct cw_scene *scene = fault->scene;

	if (explain_unloaded(scene, "return into", target))
		return true;
	if (may_have_been_code(scene, target) && !shows_overrun(fault))
		return cw_conclude(scene, "bad-jump",
				   "return to unmapped address 0x%" PRIx64
				   ", perhaps into code that had been unloaded",
				   target);
	return cw_conclude(scene, "bad-return", "return to a corrupt address, %s",
			   cw_describe_address(scene, target));
}

static bool conclude_bad_jump(struct cw_scene *scene, const char *verb, uint64_t target)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(scene->dump, target);

	if (!target)
		return cw_conclude(scene, "null-call", "%s through a null pointer", verb);
	if (mapping && !(mapping->access & (CW_EXECUTE | CW_ACCESS_UNKNOWN)))
		return cw_conclude(scene, "bad-jump", "%s into non-executable memory at 0x%" PRIx64,
				   verb, target);
	return cw_conclude(scene, "bad-jump", "%s through a bad pointer, %s", verb,
			   cw_describe_address(scene, target));
}

/* A function that has no frame of its own looks just called for as long as it runs. */
static bool is_target_of_call(const struct cw_fault *fault, const struct cw_stack_frame *caller)
{
	const struct cw_scene *scene = fault->scene;
	struct cw_machine machine = fault->suspect.machine;
	struct cw_call_site call;
	uint64_t target;

	if (!cw_code_begin(scene->unwinder) ||
	    !cw_call_before(scene->unwinder, cw_scene_pc(scene, caller), &call))
		return false;
	machine.reads = CW_READS_ALL;
	cw_machine_set(&machine, scene->dump->arch->sp, caller->sp);
	cw_machine_run(&machine, call.insn);
	return cw_machine_target(&machine, call.insn, &target) && target == fault->suspect.address;
}

static bool has_just_returned(const struct cw_fault *fault)
{
	const struct cw_arch *arch = fault->scene->dump->arch;
	const struct cw_stack_frame *frame = fault->suspect.frame;
	uint64_t left;
	bool has_left =
		arch->call_push
			? cw_dump_read_number(fault->scene->dump, frame->sp - arch->call_push,
					      arch->call_push, &left)
			: cw_machine_get(&fault->suspect.machine, arch->link, &left);

	return has_left && (left ^ frame->pc) < 4;
}

/* How control got there shows in what a call or a return leaves behind. */
bool cw_explain_bad_pc(struct cw_fault *fault)
{
	struct cw_scene *scene = fault->scene;
	const struct cw_stack_frame *frame = fault->suspect.frame;
	const struct cw_stack_frame *caller = cw_scene_frame(scene, 1);
	bool has_caller =
		caller && !caller->gap && caller->sp == frame->sp + scene->dump->arch->call_push;
	bool was_called = has_caller && is_target_of_call(fault, caller);

	/* The stack's top may well be another return address, if the code that is gone had no
	 * frame. */
	if (has_just_returned(fault) &&
	    (!has_caller || (!was_called && may_have_been_code(scene, frame->pc))))
		return explain_return(fault, frame->pc);
	if (has_caller && !frame->pc && cw_explain_empty_slot(scene, cw_find_null_slot(fault)))
		return true;
	if (explain_unloaded(scene, was_called ? "call into" : "execution in", frame->pc))
		return true;
	if (!was_called && may_have_been_code(scene, frame->pc))
		return cw_conclude(scene, "bad-jump", "execution at unmapped address 0x%" PRIx64,
				   frame->pc);
	return conclude_bad_jump(scene, has_caller ? "call" : "jump", frame->pc);
}

bool cw_explain_bad_transfer(struct cw_fault *fault)
{
	const struct cw_suspect *suspect = &fault->suspect;

	if (suspect->insn.flow == CW_FLOW_RETURN)
		return explain_return(fault, suspect->target);
	return conclude_bad_jump(fault->scene, suspect->insn.flow == CW_FLOW_CALL ? "call" : "jump",
				 suspect->target);
}
