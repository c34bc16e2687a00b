#include "analysis/cause/faults/bad_transfer.h"

#include "analysis/cause/faults/landmark.h"
#include "analysis/cause/faults/null_slot.h"
#include "code/call_site.h"
#include "code/instructions.h"

#include <ctype.h>
#include <inttypes.h>

static bool is_text(const struct cw_evidence *evidence, uint64_t word)
{
	for (unsigned i = 0; i < evidence->dump->word; i++, word >>= 8) {
		if ((word & 0x80) || !isprint(word & 0x7f))
			return false;
	}
	return true;
}

/* An overrun that reaches a return address has passed over the registers saved before it. */
static bool shows_overrun(const struct cw_fault *fault)
{
	const struct cw_evidence *evidence = fault->evidence;
	const struct cw_arch *arch = evidence->dump->arch;
	const struct cw_stack_frame *frame = fault->faulting.frame;

	if (arch->call_push)
		return is_text(evidence, cw_evidence_word(evidence, frame->sp, -2));
	for (unsigned reg = 0; reg < CW_MAX_REGS; reg++) {
		if ((arch->callee_saved & CW_BIT(reg)) && cw_regs_has(frame->regs, reg) &&
		    is_text(evidence, frame->regs->value[reg]))
			return true;
	}
	return false;
}

/* Whether the address could have been that of code, which was then unmapped. */
static bool may_have_been_code(const struct cw_evidence *evidence, uint64_t address)
{
	return !cw_dump_mapping_at(evidence->dump, address) && !is_text(evidence, address) &&
	       cw_is_among_libraries(evidence, address);
}

static bool explain_by_target(struct cw_evidence *evidence, const char *arrival, uint64_t target)
{
	struct cw_address_description found;

	return cw_describe_address(evidence, target, &found) &&
	       cw_conclude(evidence, found.kind, "%s %s", arrival, found.text);
}

static bool explain_by_slot(struct cw_evidence *evidence, uint64_t slot)
{
	CW_EACH_RUNTIME (runtime)
		if (slot && runtime->explain_null_call &&
		    runtime->explain_null_call(evidence, slot))
			return true;
	return false;
}

static bool explain_return(struct cw_fault *fault, uint64_t target)
{
	struct cw_evidence *evidence = fault->evidence;

	if (explain_by_target(evidence, "return into", target))
		return true;
	if (may_have_been_code(evidence, target) && !shows_overrun(fault))
		return cw_conclude(evidence, CW_CRASH_BAD_JUMP,
				   "return to unmapped address 0x%" PRIx64
				   ", perhaps into code that had been unloaded",
				   target);
	return cw_conclude(evidence, CW_CRASH_BAD_RETURN, "return to a corrupt address, %s",
			   cw_address_text(evidence, target));
}

static bool conclude_bad_jump(struct cw_evidence *evidence, const char *verb, uint64_t target)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(evidence->dump, target);

	if (!target)
		return cw_conclude(evidence, CW_CRASH_NULL_CALL, "%s through a null pointer", verb);
	if (mapping && !(mapping->access & (CW_EXECUTE | CW_ACCESS_UNKNOWN)))
		return cw_conclude(evidence, CW_CRASH_BAD_JUMP,
				   "%s into non-executable memory at 0x%" PRIx64, verb, target);
	return cw_conclude(evidence, CW_CRASH_BAD_JUMP, "%s through a bad pointer, %s", verb,
			   cw_address_text(evidence, target));
}

/* A function that has no frame of its own looks just called for as long as it runs. */
static bool is_target_of_call(const struct cw_fault *fault, const struct cw_stack_frame *caller)
{
	const struct cw_evidence *evidence = fault->evidence;
	struct cw_emulator emulator = fault->faulting.emulator;
	struct cw_call_site call;
	uint64_t target;

	if (!cw_code_begin(evidence->code) ||
	    !cw_call_before(evidence->code, cw_evidence_pc(evidence, caller), &call))
		return false;
	emulator.reads = CW_READS_ALL;
	cw_emulator_set(&emulator, evidence->dump->arch->sp, caller->sp);
	cw_emulator_run(&emulator, call.insn);
	return cw_emulator_target(&emulator, call.insn, &target) &&
	       target == fault->faulting.address;
}

static bool has_just_returned(const struct cw_fault *fault)
{
	const struct cw_arch *arch = fault->evidence->dump->arch;
	const struct cw_stack_frame *frame = fault->faulting.frame;
	uint64_t left;
	bool has_left =
		arch->call_push
			? cw_dump_read_number(fault->evidence->dump, frame->sp - arch->call_push,
					      arch->call_push, &left)
			: cw_emulator_get(&fault->faulting.emulator, arch->link, &left);

	return has_left && (left ^ frame->pc) < 4;
}

/* How control got there shows in what a call or a return leaves behind. */
bool cw_explain_bad_pc(struct cw_fault *fault)
{
	struct cw_evidence *evidence = fault->evidence;
	const struct cw_stack_frame *frame = fault->faulting.frame;
	const struct cw_stack_frame *caller = cw_evidence_frame(evidence, 1);
	bool has_caller =
		caller && !caller->gap && caller->sp == frame->sp + evidence->dump->arch->call_push;
	bool was_called = has_caller && is_target_of_call(fault, caller);

	/* The stack's top may well be another return address, if the code that is gone had no
	 * frame. */
	if (has_just_returned(fault) &&
	    (!has_caller || (!was_called && may_have_been_code(evidence, frame->pc))))
		return explain_return(fault, frame->pc);
	if (has_caller && !frame->pc && explain_by_slot(evidence, cw_find_null_slot(fault)))
		return true;
	if (explain_by_target(evidence, was_called ? "call into" : "execution in", frame->pc))
		return true;
	if (!was_called && may_have_been_code(evidence, frame->pc))
		return cw_conclude(evidence, CW_CRASH_BAD_JUMP,
				   "execution at unmapped address 0x%" PRIx64, frame->pc);
	return conclude_bad_jump(evidence, has_caller ? "call" : "jump", frame->pc);
}

bool cw_explain_bad_transfer(struct cw_fault *fault)
{
	const struct cw_faulting_insn *faulting = &fault->faulting;

	if (faulting->insn.flow == CW_FLOW_RETURN)
		return explain_return(fault, faulting->target);
	return conclude_bad_jump(fault->evidence,
				 faulting->insn.flow == CW_FLOW_CALL ? "call" : "jump",
				 faulting->target);
}
