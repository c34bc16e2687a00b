#include "runtimes/linux/frame_records.h"

#include "arch/aarch64/aarch64.h"
#include "dump/kernel.h"
#include "runtimes/roles.h"
#include "unwinders/chains/frame_pointer.h"
#include "unwinders/point.h"

enum {
	RECORD_SIZE = 16,
	SAVED_REGISTERS = CW_AARCH64_PSTATE + 1,
	/* Since Linux 6.13 an exception's record is blank, and this word follows it. */
	MARKS_EXCEPTION = 2,
};

struct record {
	uint64_t address, fp, pc;
};

/* Whether the frame is in the assembly that takes an exception, or returns from one. */
static enum cw_proof is_entry_code(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	static const char names[] =
		"vectors el[01][ht]_[36][24]_* __bad_stack ret_to_kernel ret_to_user";
	struct cw_symbol function;

	if (!cw_symbols_at(unwinder->symbols,
			   frame->regs.value[CW_AARCH64_PC] - !frame->interrupted, &function))
		return CW_UNPROVABLE;
	return cw_matches_any(names, function.name) && !cw_matches_any("*_handler", function.name)
		       ? CW_PROVEN
		       : CW_DISPROVEN;
}

/* Whether the record lies in a pt_regs; then `ret` has the registers. */
static bool read_exception(struct cw_dump *dump, struct record record, struct cw_regs *ret)
{
	uint64_t saved = record.address - dump->kernel->exception_record_offset, value;
	struct cw_regs regs = { 0 };

	for (unsigned reg = 0; reg < SAVED_REGISTERS; reg++) {
		if (!cw_dump_read_number(dump, saved + (uint64_t)8 * reg, 8, &value))
			return false;
		cw_regs_set(&regs, reg, value);
	}
	if (record.fp ? record.fp != regs.value[CW_AARCH64_FP] ||
				record.pc != regs.value[CW_AARCH64_PC]
		      : cw_dump_word_at(dump, record.address, 2) != MARKS_EXCEPTION)
		return false;
	*ret = regs;
	return true;
}

enum cw_outcome cw_step_kernel_record(struct cw_unwinder *unwinder, const struct cw_step *frame,
				      struct cw_step *caller)
{
	struct cw_dump *dump = unwinder->space->dump;
	struct record record = { frame->regs.value[CW_AARCH64_FP] };
	enum cw_proof is_entry = is_entry_code(unwinder, frame);

	/* A leaf has no record, nor has a function in its prologue: the code tells. */
	if ((frame->interrupted && is_entry != CW_PROVEN) ||
	    !cw_regs_has(&frame->regs, CW_AARCH64_FP))
		return CW_NO_ANSWER;
	if (!(record.address & CW_BIT(63))) /* as user space left it */
		return is_entry == CW_PROVEN ? CW_OUTERMOST : CW_NO_ANSWER;
	if (!cw_dump_read_number(dump, record.address, 8, &record.fp) ||
	    !cw_dump_read_number(dump, record.address + 8, 8, &record.pc))
		return CW_MEMORY_MISSING;
	if (is_entry != CW_DISPROVEN && read_exception(dump, record, &caller->regs)) {
		caller->method = CW_METHOD_EXCEPTION;
		caller->interrupted = true;
		return CW_PROPOSED;
	}
	if (!record.fp && !record.pc)
		return CW_OUTERMOST;

	/* Until entry code has saved it, the interrupted pc is in a register that no dump has. */
	caller->gap = frame->interrupted;
	caller->method = CW_METHOD_FP;
	caller->return_slot = record.address + 8;
	cw_regs_set(&caller->regs, CW_AARCH64_FP, record.fp);
	cw_regs_set(&caller->regs, CW_AARCH64_PC, cw_return_pc(dump, record.pc));
	cw_regs_set(&caller->regs, CW_AARCH64_SP, record.address + RECORD_SIZE);
	cw_settle_sp(unwinder, unwinder->arch->frame_records, caller);
	return CW_PROPOSED;
}
