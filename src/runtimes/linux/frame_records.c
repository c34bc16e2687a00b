#include "runtimes/linux/frame_records.h"

#include "arch/aarch64/aarch64.h"
#include "dump/kernel.h"
#include "runtimes/roles.h"
#include "unwinders/chains/frame_pointer.h"
#include "unwinders/point.h"

enum {
	RECORD_SIZE = 16,
	MAX_UNKNOWN_CALLERS = 1024,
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

/* As in BPF, a module that the dump does not list, or a page that it lacks. */
static bool is_in_unknown_code(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	uint64_t pc = frame->regs.value[CW_AARCH64_PC];

	return cw_space_is_code(unwinder->space, pc) != cw_has_code_bytes(unwinder->code, pc);
}

static bool read_record(struct cw_dump *dump, uint64_t address, struct record *ret)
{
	ret->address = address;
	return cw_dump_read_number(dump, address, 8, &ret->fp) &&
	       cw_dump_read_number(dump, address + 8, 8, &ret->pc);
}

enum cw_outcome cw_step_kernel_record(struct cw_unwinder *unwinder, const struct cw_step *frame,
				      struct cw_step *caller)
{
	struct cw_dump *dump = unwinder->space->dump;
	uint64_t fp = frame->regs.value[CW_AARCH64_FP];
	enum cw_proof is_entry = is_entry_code(unwinder, frame);
	struct record record, outer;

	/* A leaf has no record, nor has a function in its prologue: the code tells. */
	if ((frame->interrupted && is_entry != CW_PROVEN && !is_in_unknown_code(unwinder, frame)) ||
	    !cw_regs_has(&frame->regs, CW_AARCH64_FP))
		return CW_NO_ANSWER;
	if (!(fp & CW_BIT(63))) /* as user space left it */
		return is_entry == CW_PROVEN ? CW_OUTERMOST : CW_NO_ANSWER;
	/* A search would have to guess the sp, and then can find one return address twice. */
	caller->exceptions = CW_FORBIDS_SEARCH;
	if (!read_record(dump, fp, &record))
		return CW_MEMORY_MISSING;
	if (is_entry != CW_DISPROVEN && read_exception(dump, record, &caller->regs)) {
		caller->method = CW_METHOD_EXCEPTION;
		caller->interrupted = true;
		return CW_PROPOSED;
	}
	if (!record.fp && !record.pc)
		return CW_OUTERMOST;

	/* The record may be the caller's, and entry code may not have saved the interrupted pc. */
	caller->gap = frame->interrupted;
	for (unsigned left = MAX_UNKNOWN_CALLERS;
	     left && !cw_space_is_code(unwinder->space, cw_return_pc(dump, record.pc) - 1) &&
	     record.fp > record.address && read_record(dump, record.fp, &outer);
	     left--) {
		record = outer;
		caller->gap = true;
	}
	caller->method = CW_METHOD_FP;
	caller->return_slot = record.address + 8;
	cw_regs_set(&caller->regs, CW_AARCH64_FP, record.fp);
	cw_regs_set(&caller->regs, CW_AARCH64_PC, cw_return_pc(dump, record.pc));
	cw_regs_set(&caller->regs, CW_AARCH64_SP, record.address + RECORD_SIZE);
	cw_settle_sp(unwinder, unwinder->arch->frame_records, caller);
	return CW_PROPOSED;
}
