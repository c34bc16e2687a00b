#include "runtimes/linux/frame_records.h"

#include "arch/aarch64/aarch64.h"
#include "dump/kernel.h"
#include "runtimes/roles.h"
#include "unwinders/chains/frame_pointer.h"

enum {
	RECORD_SIZE = 16,
	SAVED_REGISTERS = CW_AARCH64_PSTATE + 1,
	/* Since Linux 6.13 an exception's record is blank, and this word follows it. */
	MARKS_EXCEPTION = 2,
};

struct record {
	uint64_t address, fp, pc;
};

static bool may_be_exception_entry(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	struct cw_symbol function;

	return !cw_symbols_at(unwinder->symbols, frame->regs.value[CW_AARCH64_PC] - 1, &function) ||
	       cw_matches_any("el1[ht]_64_* __bad_stack", function.name);
}

/* Whether the record lies in a pt_regs; then `ret` has the registers. */
static bool read_exception(struct cw_unwinder *unwinder, const struct cw_step *frame,
			   struct record record, struct cw_regs *ret)
{
	struct cw_dump *dump = unwinder->space->dump;
	uint64_t saved = record.address - dump->kernel->exception_record_offset, value;
	struct cw_regs regs = { 0 };

	if (frame->interrupted || !may_be_exception_entry(unwinder, frame))
		return false;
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

	/* A leaf has no record, nor has a function in its prologue: the code tells. */
	if ((frame->interrupted && cw_regs_has(&frame->regs, CW_AARCH64_LR)) ||
	    !cw_regs_has(&frame->regs, CW_AARCH64_FP) || !record.address || record.address % 8)
		return CW_NO_ANSWER;
	if (!cw_dump_read_number(dump, record.address, 8, &record.fp) ||
	    !cw_dump_read_number(dump, record.address + 8, 8, &record.pc))
		return CW_MEMORY_MISSING;
	if (read_exception(unwinder, frame, record, &caller->regs)) {
		caller->method = CW_METHOD_EXCEPTION;
		caller->interrupted = true;
		return CW_PROPOSED;
	}
	if (!record.fp && !record.pc)
		return CW_OUTERMOST;

	caller->method = CW_METHOD_FP;
	caller->return_slot = record.address + 8;
	cw_regs_set(&caller->regs, CW_AARCH64_FP, record.fp);
	cw_regs_set(&caller->regs, CW_AARCH64_PC, cw_return_pc(dump, record.pc));
	cw_regs_set(&caller->regs, CW_AARCH64_SP, record.address + RECORD_SIZE);
	cw_settle_sp(unwinder, unwinder->arch->frame_records, caller);
	return CW_PROPOSED;
}
