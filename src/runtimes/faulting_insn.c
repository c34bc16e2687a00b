#include "runtimes/faulting_insn.h"

#include "runtimes/guard_page.h"

enum {
	/* Some processors report only the page of a fault, and pages have these sizes there. */
	SMALL_PAGE = 4096,
	LARGE_PAGE = 8192,
	WIDEST_ACCESS = 64,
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

/* A fault in a delay slot is reported at the branch. */
static void run_delay_slot(struct cw_space *space, struct cw_faulting_insn *faulting)
{
	struct cw_insn slot;

	if (faulting->insn.delay != CW_DELAY_NONE && !faulting->emulator.access_count &&
	    cw_instruction_at(space, faulting->address + faulting->insn.size, &slot))
		cw_emulator_run(&faulting->emulator, &slot);
}

static void note_divisor(struct cw_faulting_insn *faulting, const struct cw_regs *regs)
{
	const struct cw_insn *insn = &faulting->insn;

	/* The division may overwrite its own divisor. */
	if (cw_regs_has(regs, insn->divisor))
		faulting->divisor = regs->value[insn->divisor];
	else if (!cw_emulator_get(&faulting->emulator, insn->divisor, &faulting->divisor))
		return;
	faulting->divisor &= CW_BITS(0, insn->divisor_size * 8 - 1);
	faulting->has_divisor = true;
}

void cw_decode_faulting_insn(const struct cw_evidence *evidence, size_t physical,
			     struct cw_faulting_insn *ret)
{
	const struct cw_stack *stack = &evidence->thread->stack;
	const struct cw_insn *insn = &ret->insn;

	*ret = (struct cw_faulting_insn){ 0 };
	if (physical >= stack->frames.count || !stack->frames.items[physical].regs)
		return;
	ret->frame = &stack->frames.items[physical];

	const struct cw_regs *regs = ret->frame->regs;
	ret->address = cw_evidence_pc(evidence, ret->frame);
	cw_emulator_init(&ret->emulator, evidence->space, regs);
	ret->is_decoded = cw_space_is_code(evidence->space, ret->frame->pc) &&
			  cw_instruction_at(evidence->space, ret->address, &ret->insn);
	if (!ret->is_decoded)
		return;
	/* A needless read could cost a compressed dump a second pass. */
	if (insn->flow != CW_FLOW_NEXT || insn->divisor_size)
		ret->emulator.reads = CW_READS_ALL;
	cw_emulator_run(&ret->emulator, insn);
	ret->has_target = insn->flow != CW_FLOW_NEXT && insn->flow != CW_FLOW_STOP &&
			  insn->condition == CW_ALWAYS &&
			  cw_emulator_target(&ret->emulator, insn, &ret->target);
	if (insn->divisor_size)
		note_divisor(ret, regs);
	run_delay_slot(evidence->space, ret);
}

const struct cw_access *cw_access_at(const struct cw_faulting_insn *faulting, uint64_t address)
{
	const struct cw_access *on_page = NULL;

	for (size_t i = 0; i < faulting->emulator.access_count; i++) {
		const struct cw_access *access = &faulting->emulator.accesses[i];

		if (!access->is_known)
			continue;
		if (address - access->address < (access->size ? access->size : WIDEST_ACCESS))
			return access;
		if (!on_page && (address == access->address / SMALL_PAGE * SMALL_PAGE ||
				 address == access->address / LARGE_PAGE * LARGE_PAGE))
			on_page = access;
	}
	return on_page;
}

/* Where a processor faults with no address to report, it uses 48 or 57 bits of one. */
bool cw_is_non_canonical(uint64_t address)
{
	return (uint64_t)cw_sign_extend(address, 48) != address;
}

bool cw_cannot_run(const struct cw_evidence *evidence, uint64_t address)
{
	bool is_known = evidence->dump->mappings_complete || address < CW_NULL_ZONE ||
			cw_is_non_canonical(address) ||
			cw_dump_mapping_at(evidence->dump, address) ||
			cw_space_module_at(evidence->space, address);

	return is_known && !cw_space_is_code(evidence->space, address);
}

/* Further from the sp, a blank page is likelier to be a buffer. */
static bool hits_guard(const struct cw_evidence *evidence, const struct cw_faulting_insn *faulting,
		       uint64_t address)
{
	uint64_t sp = cw_evidence_sp(evidence, faulting->frame);

	return cw_range_has(cw_range_around(sp, SMALL_PAGE, SMALL_PAGE), address) &&
	       cw_may_be_guard(evidence, address);
}

static bool is_forbidden(const struct cw_evidence *evidence,
			 const struct cw_faulting_insn *faulting, const struct cw_access *access)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(evidence->dump, access->address);

	if (!mapping)
		return evidence->dump->mappings_complete || access->address < CW_NULL_ZONE;
	if (mapping->access & CW_ACCESS_UNKNOWN)
		return false;
	if (access->is_write && hits_guard(evidence, faulting, access->address))
		return true;
	return access->is_write ? !(mapping->access & CW_WRITE) : !mapping->access;
}

const struct cw_access *cw_forbidden_access(const struct cw_evidence *evidence,
					    const struct cw_faulting_insn *faulting)
{
	for (size_t i = 0; i < faulting->emulator.access_count; i++) {
		const struct cw_access *access = &faulting->emulator.accesses[i];

		if (access->is_known && is_forbidden(evidence, faulting, access))
			return access;
	}
	return NULL;
}

bool cw_goes_astray(const struct cw_evidence *evidence, const struct cw_faulting_insn *faulting)
{
	const struct cw_dump *dump = evidence->dump;
	uint64_t spare = dump->arch->non_address_bits | dump->pointer_auth_bits;

	return faulting->has_target && cw_cannot_run(evidence, faulting->target & ~spare);
}

static bool is_in_file(const struct cw_evidence *evidence, uint64_t address)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(evidence->dump, address);

	return mapping && mapping->path;
}

static bool may_call_beyond_stack(const struct cw_evidence *evidence,
				  const struct cw_faulting_insn *faulting)
{
	unsigned push = evidence->dump->arch->call_push;
	struct cw_access access = { .address = faulting->frame->sp - push, .is_write = true };

	return push && faulting->insn.flow == CW_FLOW_CALL &&
	       is_forbidden(evidence, faulting, &access);
}

/* Only a decoder that can also format knows every instruction. */
static bool is_no_instruction(const struct cw_evidence *evidence,
			      const struct cw_faulting_insn *faulting)
{
	uint8_t bytes[16];

	return evidence->dump->arch->format && cw_space_read(evidence->space, faulting->frame->pc,
							     bytes, sizeof(bytes)) == sizeof(bytes);
}

enum cw_signal cw_inevitable_signal(const struct cw_evidence *evidence, size_t physical,
				    const uint64_t *reported_address)
{
	struct cw_faulting_insn faulting;

	cw_decode_faulting_insn(evidence, physical, &faulting);
	if (!faulting.frame)
		return CW_SIGNAL_OTHER;
	if (cw_cannot_run(evidence, faulting.frame->pc))
		return CW_SIGSEGV;
	if (!faulting.is_decoded)
		return is_no_instruction(evidence, &faulting) ? CW_SIGILL : CW_SIGNAL_OTHER;
	if (cw_forbidden_access(evidence, &faulting) || cw_goes_astray(evidence, &faulting) ||
	    may_call_beyond_stack(evidence, &faulting))
		return CW_SIGSEGV;
	if (faulting.has_divisor && !faulting.divisor)
		return CW_SIGFPE;
	if (faulting.insn.flow == CW_FLOW_STOP && !faulting.insn.is_padding)
		return CW_SIGILL;
	/* The mapping allows the access, and yet the thread's latest fault was at this address. */
	if (!reported_address || !cw_access_at(&faulting, *reported_address))
		return CW_SIGNAL_OTHER;
	if (is_in_file(evidence, *reported_address))
		return CW_SIGBUS;
	return cw_may_be_guard(evidence, *reported_address) ? CW_SIGSEGV : CW_SIGNAL_OTHER;
}

static bool follows_system_call(const struct cw_evidence *evidence,
				const struct cw_faulting_insn *faulting)
{
	const struct cw_arch *arch = evidence->dump->arch;
	struct cw_insn before;

	for (unsigned size = arch->code_alignment; size && size <= 4;
	     size += arch->code_alignment) {
		if (cw_instruction_at(evidence->space, faulting->address - size, &before) &&
		    before.size == size && before.is_system_call)
			return true;
	}
	return false;
}

bool cw_is_in_system_call(const struct cw_evidence *evidence, size_t physical)
{
	struct cw_faulting_insn faulting;

	cw_decode_faulting_insn(evidence, physical, &faulting);
	return !faulting.frame || faulting.insn.is_system_call ||
	       follows_system_call(evidence, &faulting);
}

static bool touches(const struct cw_evidence *evidence, const struct cw_faulting_insn *faulting,
		    uint64_t address)
{
	return address - faulting->frame->pc < WIDEST_ACCESS || cw_access_at(faulting, address) ||
	       (faulting->insn.flow == CW_FLOW_CALL &&
		faulting->frame->sp - address - 1 < evidence->dump->arch->call_push) ||
	       (may_call_beyond_stack(evidence, faulting) &&
		faulting->frame->sp - address <= WIDEST_ACCESS);
}

bool cw_touches(const struct cw_evidence *evidence, size_t physical, uint64_t address)
{
	struct cw_faulting_insn faulting;

	cw_decode_faulting_insn(evidence, physical, &faulting);
	return faulting.frame && touches(evidence, &faulting, address);
}

bool cw_cannot_touch(const struct cw_evidence *evidence, size_t physical, uint64_t address)
{
	const uint64_t tag = CW_BITS(56, 63);
	struct cw_faulting_insn faulting;

	cw_decode_faulting_insn(evidence, physical, &faulting);
	if (!faulting.is_decoded || touches(evidence, &faulting, address))
		return false;
	/* Decoders leave out some accesses, so that none is listed proves little. */
	if (!faulting.emulator.access_count)
		return faulting.insn.is_system_call || faulting.insn.flow != CW_FLOW_NEXT ||
		       follows_system_call(evidence, &faulting);
	for (size_t i = 0; i < faulting.emulator.access_count; i++) {
		const struct cw_access *access = &faulting.emulator.accesses[i];

		if (!access->is_known || ((address - access->address) & ~tag) < SMALL_PAGE)
			return false;
	}
	return true;
}
