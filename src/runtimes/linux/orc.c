#include "runtimes/linux/orc.h"

#include "arch/x86/x86.h"
#include "base/cursor.h"
#include "code/call_site.h"
#include "dump/kernel.h"
#include "runtimes/roles.h"

enum {
	ENTRY_SIZE = 6,
	/* pt_regs ends with what the processor pushes, and is how a core's note has registers. */
	PT_REGS_SIZE = 168,
	PT_REGS_IN_PRSTATUS = 112,
	PUSHED_AT = 128,
	CS_AT = 136,
	DIRECT_CALL = 0xe8,
};

enum type {
	UNDEFINED,
	END_OF_STACK,
	CALL,
	REGISTERS,
	PUSHED_REGISTERS,
};

/* Bases that are no register. */
enum {
	UNCHANGED = CW_MAX_REGS,
	CALLERS_SP,
	AT_SP,
	AT_BP,
	UNKNOWN,
};

struct entry {
	enum type type;
	uint8_t sp_base, bp_base;
	int64_t sp_offset, bp_offset;
	bool is_interrupted; /* the caller */
};

static uint8_t base_numbered(enum cw_orc_format format, unsigned number)
{
	static const uint8_t older[] = { UNCHANGED, CALLERS_SP, CW_X86_DX,  CW_X86_DI,
					 CW_X86_BP, CW_X86_SP,  CW_X86_R10, CW_X86_R13,
					 AT_BP,     AT_SP,      CW_X86_AX };
	static const uint8_t newer[] = { UNCHANGED,  CW_X86_AX, CW_X86_DX,  CW_X86_SP,
					 CW_X86_BP,  CW_X86_DI, CW_X86_R10, CW_X86_R13,
					 CALLERS_SP, AT_SP,     AT_BP };

	if (number >= CW_COUNT(older))
		return UNKNOWN;
	return format == CW_ORC_RENUMBERED ? newer[number] : older[number];
}

static struct entry parse_entry(enum cw_orc_format format, uint64_t bits)
{
	unsigned flags = (unsigned)(bits >> 32);
	struct entry entry = { .type = flags >> 8 & 7,
			       .sp_base = base_numbered(format, flags & 0xf),
			       .bp_base = base_numbered(format, flags >> 4 & 0xf),
			       .sp_offset = cw_sign_extend(bits, 16),
			       .bp_offset = cw_sign_extend(bits >> 16, 16),
			       .is_interrupted = flags >> 11 & 1 };

	if (format != CW_ORC_TWO_BIT_TYPE)
		return entry;
	/* The bit for the end of the stack is one of two, by version. */
	if (entry.sp_base == UNCHANGED)
		entry.type = flags >> 10 & 3 ? END_OF_STACK : UNDEFINED;
	else
		entry.type = CALL + (flags >> 8 & 3);
	entry.is_interrupted = entry.type != CALL;
	return entry;
}

/* Each address is an offset from its own place, and they are sorted. */
static struct entry find_entry(struct cw_dump *dump, uint64_t address)
{
	const struct cw_kernel_module *module = cw_kernel_module_at(dump->kernel, address);
	uint64_t low = 0, high = module ? module->orc_count : 0, start = 0, bits;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2,
			 place = module->orc_addresses + 4 * middle;

		if (!cw_dump_read_number(dump, place, 4, &bits))
			return (struct entry){ UNDEFINED };
		place += (uint64_t)cw_sign_extend(bits, 32);
		if (place <= address) {
			low = middle + 1;
			start = place;
		} else {
			high = middle;
		}
	}
	if (!low || start < module->range.start ||
	    !cw_dump_read_number(dump, module->orc_entries + (low - 1) * ENTRY_SIZE, ENTRY_SIZE,
				 &bits))
		return (struct entry){ UNDEFINED };
	return parse_entry(dump->kernel->orc_format, bits);
}

static enum cw_outcome find_callers_sp(struct cw_dump *dump, const struct entry *entry,
				       const struct cw_regs *regs, uint64_t *ret)
{
	unsigned base = entry->sp_base == AT_SP   ? CW_X86_SP
			: entry->sp_base == AT_BP ? CW_X86_BP
						  : entry->sp_base;

	if (!cw_regs_has(regs, base))
		return CW_NO_ANSWER;
	*ret = regs->value[base];
	if (entry->sp_base == AT_SP && !cw_dump_read_number(dump, *ret, 8, ret))
		return CW_MEMORY_MISSING;
	*ret += (uint64_t)entry->sp_offset;
	if (entry->sp_base == AT_BP && !cw_dump_read_number(dump, *ret, 8, ret))
		return CW_MEMORY_MISSING;
	return CW_PROPOSED;
}

static void restore_bp(struct cw_dump *dump, const struct entry *entry, const struct cw_regs *regs,
		       uint64_t sp, struct cw_regs *caller)
{
	uint64_t bp = regs->value[CW_X86_BP];
	bool is_known = cw_regs_has(regs, CW_X86_BP);

	if (entry->bp_base == CALLERS_SP || (entry->bp_base == CW_X86_BP && is_known))
		is_known = cw_dump_read_number(
			dump, (entry->bp_base == CALLERS_SP ? sp : bp) + (uint64_t)entry->bp_offset,
			8, &bp);
	else if (entry->bp_base != UNCHANGED)
		is_known = false;
	if (is_known)
		cw_regs_set(caller, CW_X86_BP, bp);
}

static enum cw_outcome cross_exception(struct cw_unwinder *unwinder, const struct entry *entry,
				       uint64_t address, struct cw_step *caller)
{
	uint8_t note[PT_REGS_IN_PRSTATUS + PT_REGS_SIZE] = { 0 },
					   *saved = note + PT_REGS_IN_PRSTATUS;
	size_t first = entry->type == REGISTERS ? 0 : PUSHED_AT, size = PT_REGS_SIZE - first;

	if (cw_dump_read(unwinder->space->dump, address, saved + first, size) != size)
		return CW_MEMORY_MISSING;
	/* From user space; or a kernel thread's, which are blank. */
	if ((saved[CS_AT] & 3) || !saved[CS_AT])
		return CW_OUTERMOST;
	cw_regs_load(&caller->regs, &unwinder->arch->core.prstatus_regs,
		     (struct cw_bytes){ note, sizeof(note) }, false);
	if (first)
		caller->regs.known &= CW_BIT(CW_X86_IP) | CW_BIT(CW_X86_SP) | CW_BIT(CW_X86_FLAGS);
	caller->interrupted = entry->is_interrupted;
	if (caller->interrupted)
		caller->method = CW_METHOD_EXCEPTION;
	return CW_PROPOSED;
}

/*
 * A call through a pointer looks direct where it goes by way of a thunk. Those against ITS are made
 * at run time, and lie in no module.
 */
static bool follows_thunk_call(struct cw_unwinder *unwinder, uint64_t pc)
{
	struct cw_dump *dump = unwinder->space->dump;
	uint8_t call[5];
	struct cw_symbol callee;

	if (cw_dump_read(dump, pc - sizeof(call), call, sizeof(call)) != sizeof(call) ||
	    call[0] != DIRECT_CALL)
		return false;

	uint64_t target = pc + (uint64_t)cw_sign_extend(cw_load(call + 1, 4, false), 32);
	if (!cw_kernel_module_at(dump->kernel, target))
		return target > dump->kernel->text.end && cw_has_code_bytes(unwinder->code, target);
	return cw_symbols_at(unwinder->symbols, target, &callee) &&
	       cw_matches_any("*_indirect_*thunk* __SCT__*", callee.name);
}

/* Whether the frame is that of a call through a bad pointer, which has only pushed its return. */
static bool is_bad_call(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	struct cw_dump *dump = unwinder->space->dump;
	uint64_t pc = frame->regs.value[CW_X86_IP];
	struct cw_call_site call;

	if (!frame->interrupted || cw_kernel_module_at(dump->kernel, pc) ||
	    (pc > dump->kernel->text.start && cw_has_code_bytes(unwinder->code, pc)))
		return false;

	uint64_t top = cw_dump_word_at(dump, frame->regs.value[CW_X86_SP], 0);
	return cw_kernel_module_at(dump->kernel, top) &&
	       (follows_thunk_call(unwinder, top) ||
		(cw_code_begin(unwinder->code) && cw_find_call(unwinder->code, top, &call) &&
		 call.insn->target_reg != CW_NO_REG));
}

enum cw_outcome cw_step_orc(struct cw_unwinder *unwinder, const struct cw_step *frame,
			    struct cw_step *caller)
{
	struct cw_dump *dump = unwinder->space->dump;
	struct entry entry = find_entry(dump, frame->regs.value[CW_X86_IP] - !frame->interrupted);
	uint64_t sp, pc;

	if (is_bad_call(unwinder, frame))
		entry = (struct entry){ CALL, CW_X86_SP, UNCHANGED, .sp_offset = 8 };
	if (entry.type == END_OF_STACK)
		return CW_OUTERMOST;
	if (entry.type == UNDEFINED || entry.type > PUSHED_REGISTERS)
		return CW_NO_ANSWER;

	enum cw_outcome outcome = find_callers_sp(dump, &entry, &frame->regs, &sp);
	if (outcome != CW_PROPOSED)
		return outcome;
	if (entry.type != REGISTERS)
		restore_bp(dump, &entry, &frame->regs, sp, &caller->regs);
	if (entry.type != CALL) {
		struct cw_regs restored = caller->regs;

		outcome = cross_exception(unwinder, &entry, sp, caller);
		if (cw_regs_has(&restored, CW_X86_BP))
			cw_regs_set(&caller->regs, CW_X86_BP, restored.value[CW_X86_BP]);
		return outcome;
	}
	if (!cw_dump_read_number(dump, sp - 8, 8, &pc))
		return CW_MEMORY_MISSING;
	caller->return_slot = sp - 8;
	cw_regs_set(&caller->regs, CW_X86_SP, sp);
	cw_regs_set(&caller->regs, CW_X86_IP, pc);
	/* Entry code pushes return addresses by hand, and a thunk may pass for no code. */
	if (find_entry(dump, pc - 1).type != CALL || follows_thunk_call(unwinder, pc))
		caller->exceptions |= CW_MAY_FOLLOW_NO_CALL;
	return CW_PROPOSED;
}
