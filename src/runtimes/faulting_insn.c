#include "runtimes/faulting_insn.h"

#include "analysis/cause/guard_page.h"

enum {
	/* Some processors report only the page of a fault, and pages have these sizes there. */
	SMALL_PAGE = 4096,
	LARGE_PAGE = 8192,
	WIDEST_ACCESS = 64,
};

/* A fault in a delay slot is reported at the branch. */
static void run_delay_slot(struct cw_space *space, struct cw_suspect *suspect)
{
	struct cw_insn slot;

	if (suspect->insn.delay != CW_DELAY_NONE && !suspect->machine.access_count &&
	    cw_instruction_at(space, suspect->address + suspect->insn.size, &slot))
		cw_machine_run(&suspect->machine, &slot);
}

static void note_divisor(struct cw_suspect *suspect, const struct cw_regs *regs)
{
	const struct cw_insn *insn = &suspect->insn;

	/* The division may overwrite its own divisor. */
	if (cw_regs_has(regs, insn->divisor))
		suspect->divisor = regs->value[insn->divisor];
	else if (!cw_machine_get(&suspect->machine, insn->divisor, &suspect->divisor))
		return;
	suspect->divisor &= CW_BITS(0, insn->divisor_size * 8 - 1);
	suspect->has_divisor = true;
}

void cw_examine(const struct cw_scene *scene, size_t physical, struct cw_suspect *ret)
{
	const struct cw_stack *stack = &scene->thread->stack;
	const struct cw_insn *insn = &ret->insn;

	*ret = (struct cw_suspect){ 0 };
	if (physical >= stack->frames.count || !stack->frames.items[physical].regs)
		return;
	ret->frame = &stack->frames.items[physical];

	const struct cw_regs *regs = ret->frame->regs;
	ret->address = cw_scene_pc(scene, ret->frame);
	cw_machine_init(&ret->machine, scene->space, regs);
	ret->is_decoded = cw_space_is_code(scene->space, ret->frame->pc) &&
			  cw_instruction_at(scene->space, ret->address, &ret->insn);
	if (!ret->is_decoded)
		return;
	/* A needless read could cost a compressed dump a second pass. */
	if (insn->flow != CW_FLOW_NEXT || insn->divisor_size)
		ret->machine.reads = CW_READS_ALL;
	cw_machine_run(&ret->machine, insn);
	ret->has_target = insn->flow != CW_FLOW_NEXT && insn->flow != CW_FLOW_STOP &&
			  insn->condition == CW_ALWAYS &&
			  cw_machine_target(&ret->machine, insn, &ret->target);
	if (insn->divisor_size)
		note_divisor(ret, regs);
	run_delay_slot(scene->space, ret);
}

const struct cw_access *cw_access_at(const struct cw_suspect *suspect, uint64_t address)
{
	const struct cw_access *on_page = NULL;

	for (size_t i = 0; i < suspect->machine.access_count; i++) {
		const struct cw_access *access = &suspect->machine.accesses[i];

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

bool cw_cannot_run(const struct cw_scene *scene, uint64_t address)
{
	bool is_known = scene->dump->mappings_complete || address < CW_NULL_ZONE ||
			cw_is_non_canonical(address) || cw_dump_mapping_at(scene->dump, address) ||
			cw_space_module_at(scene->space, address);

	return is_known && !cw_space_is_code(scene->space, address);
}

/* Further from the sp, a blank page is likelier to be a buffer. */
static bool hits_guard(const struct cw_scene *scene, const struct cw_suspect *suspect,
		       uint64_t address)
{
	uint64_t sp = cw_scene_sp(scene, suspect->frame);

	return cw_range_has(cw_range_around(sp, SMALL_PAGE, SMALL_PAGE), address) &&
	       cw_may_be_guard(scene, address);
}

static bool is_forbidden(const struct cw_scene *scene, const struct cw_suspect *suspect,
			 const struct cw_access *access)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(scene->dump, access->address);

	if (!mapping)
		return scene->dump->mappings_complete || access->address < CW_NULL_ZONE;
	if (mapping->access & CW_ACCESS_UNKNOWN)
		return false;
	if (access->is_write && hits_guard(scene, suspect, access->address))
		return true;
	return access->is_write ? !(mapping->access & CW_WRITE) : !mapping->access;
}

const struct cw_access *cw_forbidden_access(const struct cw_scene *scene,
					    const struct cw_suspect *suspect)
{
	for (size_t i = 0; i < suspect->machine.access_count; i++) {
		const struct cw_access *access = &suspect->machine.accesses[i];

		if (access->is_known && is_forbidden(scene, suspect, access))
			return access;
	}
	return NULL;
}

bool cw_goes_astray(const struct cw_scene *scene, const struct cw_suspect *suspect)
{
	const struct cw_dump *dump = scene->dump;
	uint64_t spare = dump->arch->non_address_bits | dump->pointer_auth_bits;

	return suspect->has_target && cw_cannot_run(scene, suspect->target & ~spare);
}

static bool is_in_file(const struct cw_scene *scene, uint64_t address)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(scene->dump, address);

	return mapping && mapping->path;
}

static bool may_call_beyond_stack(const struct cw_scene *scene, const struct cw_suspect *suspect)
{
	unsigned push = scene->dump->arch->call_push;
	struct cw_access access = { .address = suspect->frame->sp - push, .is_write = true };

	return push && suspect->insn.flow == CW_FLOW_CALL && is_forbidden(scene, suspect, &access);
}

/* Only a decoder that can also format knows every instruction. */
static bool is_no_instruction(const struct cw_scene *scene, const struct cw_suspect *suspect)
{
	uint8_t bytes[16];

	return scene->dump->arch->format && cw_space_read(scene->space, suspect->frame->pc, bytes,
							  sizeof(bytes)) == sizeof(bytes);
}

enum cw_signal cw_inevitable_signal(const struct cw_scene *scene, size_t physical,
				    const uint64_t *reported_address)
{
	struct cw_suspect suspect;

	cw_examine(scene, physical, &suspect);
	if (!suspect.frame)
		return CW_SIGNAL_OTHER;
	if (cw_cannot_run(scene, suspect.frame->pc))
		return CW_SIGSEGV;
	if (!suspect.is_decoded)
		return is_no_instruction(scene, &suspect) ? CW_SIGILL : CW_SIGNAL_OTHER;
	if (cw_forbidden_access(scene, &suspect) || cw_goes_astray(scene, &suspect) ||
	    may_call_beyond_stack(scene, &suspect))
		return CW_SIGSEGV;
	if (suspect.has_divisor && !suspect.divisor)
		return CW_SIGFPE;
	if (suspect.insn.flow == CW_FLOW_STOP && !suspect.insn.is_padding)
		return CW_SIGILL;
	/* The mapping allows the access, and yet the thread's latest fault was at this address. */
	if (!reported_address || !cw_access_at(&suspect, *reported_address))
		return CW_SIGNAL_OTHER;
	if (is_in_file(scene, *reported_address))
		return CW_SIGBUS;
	return cw_may_be_guard(scene, *reported_address) ? CW_SIGSEGV : CW_SIGNAL_OTHER;
}

static bool follows_system_call(const struct cw_scene *scene, const struct cw_suspect *suspect)
{
	const struct cw_arch *arch = scene->dump->arch;
	struct cw_insn before;

	for (unsigned size = arch->code_alignment; size && size <= 4;
	     size += arch->code_alignment) {
		if (cw_instruction_at(scene->space, suspect->address - size, &before) &&
		    before.size == size && before.is_system_call)
			return true;
	}
	return false;
}

bool cw_is_in_system_call(const struct cw_scene *scene, size_t physical)
{
	struct cw_suspect suspect;

	cw_examine(scene, physical, &suspect);
	return !suspect.frame || suspect.insn.is_system_call ||
	       follows_system_call(scene, &suspect);
}

static bool touches(const struct cw_scene *scene, const struct cw_suspect *suspect,
		    uint64_t address)
{
	return address - suspect->frame->pc < WIDEST_ACCESS || cw_access_at(suspect, address) ||
	       (suspect->insn.flow == CW_FLOW_CALL &&
		suspect->frame->sp - address - 1 < scene->dump->arch->call_push) ||
	       (may_call_beyond_stack(scene, suspect) &&
		suspect->frame->sp - address <= WIDEST_ACCESS);
}

bool cw_touches(const struct cw_scene *scene, size_t physical, uint64_t address)
{
	struct cw_suspect suspect;

	cw_examine(scene, physical, &suspect);
	return suspect.frame && touches(scene, &suspect, address);
}

bool cw_cannot_touch(const struct cw_scene *scene, size_t physical, uint64_t address)
{
	const uint64_t tag = CW_BITS(56, 63);
	struct cw_suspect suspect;

	cw_examine(scene, physical, &suspect);
	if (!suspect.is_decoded || touches(scene, &suspect, address))
		return false;
	/* Decoders leave out some accesses, so that none is listed proves little. */
	if (!suspect.machine.access_count)
		return suspect.insn.is_system_call || suspect.insn.flow != CW_FLOW_NEXT ||
		       follows_system_call(scene, &suspect);
	for (size_t i = 0; i < suspect.machine.access_count; i++) {
		const struct cw_access *access = &suspect.machine.accesses[i];

		if (!access->is_known || ((address - access->address) & ~tag) < SMALL_PAGE)
			return false;
	}
	return true;
}
