#include "analysis/signature/reporters.h"

#include "analysis/signature/inlined_calls.h"
#include "analysis/signature/terms.h"
#include "base/text.h"
#include "code/call_site.h"
#include "code/callee.h"
#include "code/emulator.h"
#include "runtimes/roles.h"
#include "symbols/elf/references.h"

#include <string.h>

enum {
	MAX_FRAMES = 48,   /* physical ones */
	MAX_RETURNING = 6, /* frames in a row that may lie between two that never return */
	BODY_BUDGET = 1500,
	EPILOGUE_BUDGET = 16,
	MAX_INLINED = 16, /* calls in one frame that are looked at */
	RELAY_REACH = 8,  /* frames beyond the runtime's last that never returns */
};

struct walk {
	struct cw_code_context *code;
	struct cw_frame *origin;
	struct cw_frame *frames[MAX_FRAMES + 1]; /* from the origin out */
	size_t count;
	uint64_t
		entries[MAX_FRAMES]; /* of the functions that have been looked at; 0 if not known */
	bool is_deliberate;          /* the fault is a write that cannot succeed */
	bool ends[MAX_FRAMES];       /* control never comes back from that frame */
};

static bool has_role(const struct cw_site *site, enum cw_role role)
{
	return cw_has_role(cw_runtimes, site->function, role) ||
	       (site->symbol && cw_has_role(cw_runtimes, site->symbol, role));
}

static void list_frames(struct walk *walk, struct cw_backtrace *backtrace, size_t origin)
{
	walk->origin = backtrace->items + CW_MIN(origin, backtrace->count);
	for (size_t i = origin; i < backtrace->count && walk->count <= MAX_FRAMES; i++) {
		struct cw_frame *frame = &backtrace->items[i];
		if (frame->doubtful || frame->site->is_signal_trampoline ||
		    (i > origin && frame->gap))
			return;
		if (frame->site->kind == CW_FRAME_NATIVE)
			walk->frames[walk->count++] = frame;
	}
}

static bool find_symbol(struct walk *walk, size_t depth, struct cw_symbol *ret)
{
	const struct cw_frame *frame = walk->frames[depth];

	return cw_symbols_at(walk->code->symbols, frame->site->pc - !frame->interrupted, ret);
}

/* Reports leave the mode bits out of a pc. Code with no symbol is taken to have them all. */
static uint64_t pc_of(struct walk *walk, size_t depth)
{
	struct cw_symbol symbol;
	bool is_named = walk->code->arch->mode_bits && find_symbol(walk, depth, &symbol);

	return walk->frames[depth]->site->pc |
	       (is_named ? symbol.mode : walk->code->arch->mode_bits);
}

/* The call that made the frame. */
static bool find_call(struct walk *walk, size_t depth, struct cw_call_site *ret)
{
	return depth + 1 < walk->count && !walk->frames[depth + 1]->interrupted &&
	       cw_code_begin(walk->code) && cw_call_before(walk->code, pc_of(walk, depth + 1), ret);
}

/* A function's cold part has a symbol, but no entry, of its own. */
static uint64_t find_entry(struct walk *walk, size_t depth)
{
	struct cw_call_site call;
	struct cw_symbol symbol;

	bool is_named = find_symbol(walk, depth, &symbol);
	if (is_named && !strstr(symbol.name, ".cold"))
		return symbol.range.start | symbol.mode;

	uint64_t entry = is_named ? cw_recorded_entry(walk->code, symbol.range.start) : 0;
	if (entry)
		return entry | symbol.mode;
	return find_call(walk, depth, &call) ? call.callee : 0;
}

/* Whether the function that starts here is one that ended further in. */
static bool has_ended(const struct walk *walk, size_t depth, uint64_t entry)
{
	for (size_t i = 0; entry && i < depth; i++)
		if (walk->ends[i] && walk->entries[i] == entry)
			return true;
	return false;
}

/* As after a logger's last write: with no more ado, it calls what has ended the process. */
static bool goes_on_to_end(struct walk *walk, size_t depth)
{
	uint64_t address = pc_of(walk, depth);
	struct cw_call_site call;

	for (unsigned i = 0; i < EPILOGUE_BUDGET && cw_code_begin(walk->code); i++) {
		const struct cw_insn *insn = cw_insn_at(walk->code, address);
		if (!insn || (insn->flow != CW_FLOW_NEXT && insn->flow != CW_FLOW_CALL))
			return false;
		address = cw_insn_end(walk->code, address, insn);
		if (insn->flow == CW_FLOW_CALL && cw_call_before(walk->code, address, &call) &&
		    has_ended(walk, depth, call.callee))
			return true;
	}
	return false;
}

struct body {
	uint64_t last_call; /* the return address of the frame's call, if that never returns */
	uint64_t end;       /* of the function; 0 if it is not known */
	uint64_t bad_write; /* an instruction that always faults; or 0 */
};

static enum cw_visit_result visit_insn(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_insn *insn)
{
	const struct body *body = explorer->context;

	(void)insn;
	return cw_plain_pc(explorer->code->arch, path->address) == body->bad_write ? CW_PRUNE
										   : CW_CONTINUE;
}

static enum cw_visit_result visit_call(struct cw_explorer *explorer, const struct cw_path *path,
				       uint64_t return_address)
{
	const struct body *body = explorer->context;
	uint64_t after = cw_plain_pc(explorer->code->arch, return_address);

	(void)path;
	return after == body->last_call || after == body->end ? CW_PRUNE : CW_CONTINUE;
}

/* A path that returns with another sp than it came with has run on into the next function. */
static enum cw_visit_result visit_exit(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_path_exit *exit)
{
	const struct cw_arch *arch = explorer->code->arch;
	struct cw_value entry_cfa = cw_value_plus(cw_initial(arch->sp), arch->call_push);
	bool has_run_on = exit->kind <= CW_VIA_IMPORT && path->calls &&
			  exit->cfa.atom == entry_cfa.atom && !cw_value_equal(exit->cfa, entry_cfa);

	return has_run_on ? CW_PRUNE : CW_DONE;
}

/* The caller's compiler knew as much, if it put nothing after the call. */
static bool is_called_last(struct walk *walk, size_t depth)
{
	struct cw_symbol caller;

	return depth + 1 < walk->count && find_symbol(walk, depth + 1, &caller) &&
	       caller.range.end == walk->frames[depth + 1]->site->pc;
}

static bool never_returns(struct walk *walk, size_t depth)
{
	static const struct cw_visitor visitor = { .insn = visit_insn,
						   .call = visit_call,
						   .exit = visit_exit };
	struct body body = { .bad_write = walk->is_deliberate ? walk->frames[0]->site->pc : 0 };
	struct cw_call_site call;
	struct cw_symbol symbol;
	uint64_t entry = walk->entries[depth] = find_entry(walk, depth);

	if (find_symbol(walk, depth, &symbol))
		body.end = symbol.range.end;
	if (!entry)
		return is_called_last(walk, depth);
	/* A call through a pointer may go elsewhere another time. */
	if (depth && walk->ends[depth - 1] && find_call(walk, depth - 1, &call) && call.callee)
		body.last_call = walk->frames[depth]->site->pc;

	struct cw_explorer explorer = { .code = walk->code,
					.visitor = &visitor,
					.context = &body,
					.budget = BODY_BUDGET,
					.knows_callees = true };
	return cw_code_begin(walk->code) && !cw_explore_function(&explorer, entry) &&
	       explorer.budget && !explorer.met_unknown_bytes;
}

/* Inlining makes many calls of one in the source. */
static bool is_same_line(struct cw_symbols *symbols, uint64_t left, uint64_t right)
{
	struct cw_source_frames one = cw_symbols_lookup(symbols, left);
	struct cw_source_frames other = cw_symbols_lookup(symbols, right);

	return one.count && other.count && one.items->line &&
	       one.items->line == other.items->line &&
	       cw_same_text(one.items->file, other.items->file);
}

/* A function with one caller is that caller's own way to fail, and may be the very bug. */
static bool has_other_callers(struct walk *walk, size_t depth)
{
	struct cw_code_context *code = walk->code;
	struct cw_call_site call;

	if (!find_call(walk, depth, &call))
		return false;

	uint64_t address = cw_plain_pc(code->arch, call.address), target = call.insn->target;
	struct cw_module *module = cw_space_module_at(code->space, address);
	if (!module || (call.insn->target_reg != CW_NO_REG &&
			!cw_slot_of(code, call.address, call.target, &target)))
		return false;

	struct cw_linked_code linked = { code->arch, cw_module_file(code->space, module),
					 call.address & code->arch->mode_bits };
	if (!linked.file || !cw_elf_has_code(linked.file))
		return false;

	uint64_t at = address - module->bias;
	struct cw_references others =
		cw_references_near(&linked, (struct cw_range){ at, at + call.insn->size },
				   cw_plain_pc(code->arch, target) - module->bias);
	for (size_t i = 0; i < others.count; i++)
		if (!is_same_line(code->symbols, address, others.items[i] + module->bias))
			return true;
	return false;
}

/* The innermost of the calls that are inlined in the frame; the frame itself if it has none. */
static struct cw_frame *first_inlined(struct walk *walk, size_t depth)
{
	struct cw_frame *host = walk->frames[depth], *frame = host;

	while (frame > walk->origin && frame[-1].site->kind == CW_FRAME_INLINED &&
	       frame[-1].site->pc == host->site->pc)
		frame--;
	return host - frame > MAX_INLINED ? host : frame;
}

static struct cw_inlined_call inlined_call(struct walk *walk, size_t depth,
					   const struct cw_frame *frame)
{
	const struct cw_frame *host = walk->frames[depth];

	return (struct cw_inlined_call){ walk->entries[depth], host->site->pc - !host->interrupted,
					 host->interrupted ? 0 : host->site->pc,
					 (size_t)(host - frame) };
}

/* From the innermost call out, as one that returns lets those around it return too. */
static bool mark_inlined(struct walk *walk, size_t depth)
{
	struct cw_frame *host = walk->frames[depth];
	bool changed = false;

	/* The compiler has cut such a part from the test that leads to it. */
	if (!walk->entries[depth] || (host->site->symbol && strstr(host->site->symbol, ".part.")))
		return false;
	for (struct cw_frame *frame = first_inlined(walk, depth); frame < host; frame++) {
		struct cw_inlined_call call = inlined_call(walk, depth, frame);
		if (!cw_inlined_call_never_returns(walk->code, &call))
			break;

		struct cw_site *site = cw_edit_site(frame);
		changed |= !site->is_noreturn;
		site->is_noreturn = true;
		site->is_reporter |= cw_is_inlined_elsewhere(walk->code, &call);
	}
	return changed;
}

static bool is_literal(struct cw_space *space, uint64_t address)
{
	struct cw_module *module = cw_space_module_at(space, address);
	const struct cw_elf_file *file = module ? cw_module_file(space, module) : NULL;
	const struct cw_section *constants = file ? cw_elf_section(file, ".rodata") : NULL;
	uint8_t first;

	return constants && address - module->bias - constants->address < constants->size &&
	       cw_space_read(space, address, &first, 1) && first >= ' ';
}

static bool is_given_message(struct walk *walk, size_t depth)
{
	struct cw_space *space = walk->code->space;
	struct cw_emulator emulator;
	struct cw_insn insn;
	uint64_t value;

	if (depth + 1 == walk->count)
		return false;

	struct cw_block block = cw_block_of_transfer(space, pc_of(walk, depth + 1));
	cw_emulator_init(&emulator, space, NULL);
	emulator.reads = CW_READS_MODULES;
	for (size_t i = 0; i < block.count; i++) {
		if (cw_instruction_at(space, block.starts[i], &insn) && insn.flow == CW_FLOW_NEXT)
			cw_emulator_run(&emulator, &insn);
		for (unsigned reg = 0; reg < CW_MAX_REGS; reg++)
			if (cw_emulator_get(&emulator, reg, &value) && is_literal(space, value))
				return true;
	}
	return false;
}

static bool is_trap(const struct cw_crash *crash)
{
	return crash->kind == CW_CRASH_TRAP || crash->kind == CW_CRASH_ILLEGAL_INSTRUCTION;
}

/* Whether the code alone gives the address of the write that faulted, whatever the data. */
static bool is_deliberate_write(struct walk *walk, const struct cw_crash *crash)
{
	struct cw_space *space = walk->code->space;
	const struct cw_arch *arch = walk->code->arch;
	struct cw_emulator emulator;
	struct cw_insn insn;

	if (!crash->has_address || !cw_crash_kind_has(crash->kind, CW_IS_MEMORY_ERROR) ||
	    !walk->count || !walk->frames[0]->interrupted)
		return false;

	uint64_t pc = pc_of(walk, 0);
	struct cw_block block = cw_block_before(space, pc);
	cw_emulator_init(&emulator, space, NULL);
	/* Any address on the stack lets a constant pass through a local variable. */
	cw_emulator_set(&emulator, arch->sp, walk->frames[0]->sp);
	if (cw_arch_fp(arch, pc) != CW_NO_REG)
		cw_emulator_set(&emulator, cw_arch_fp(arch, pc), walk->frames[0]->sp);
	for (size_t i = 0; i < block.count; i++)
		if (cw_instruction_at(space, block.starts[i], &insn) && insn.flow == CW_FLOW_NEXT)
			cw_emulator_run(&emulator, &insn);
	if (!cw_instruction_at(space, pc, &insn))
		return false;
	cw_emulator_run(&emulator, &insn);
	for (size_t i = 0; i < emulator.access_count; i++) {
		const struct cw_access *access = &emulator.accesses[i];
		if (access->is_write && access->is_known && access->address == crash->address &&
		    !cw_space_module_at(space, access->address))
			return true;
	}
	return false;
}

/* A compiler makes such a write of a bug that it can foresee too, so no frame is passed over. */
static void keep_reporters(struct walk *walk)
{
	for (struct cw_frame *frame = walk->origin; frame <= walk->frames[walk->count - 1]; frame++)
		cw_edit_site(frame)->is_noreturn = false;
}

static bool is_indirect_call(struct walk *walk, size_t depth)
{
	struct cw_call_site call;

	return cw_code_begin(walk->code) && cw_find_call(walk->code, pc_of(walk, depth), &call) &&
	       call.insn->target_reg != CW_NO_REG && find_call(walk, depth - 1, &call) &&
	       !call.callee;
}

static void mark_indirect_calls(struct walk *walk)
{
	for (size_t i = 1; i < walk->count && !has_role(walk->frames[i]->site, CW_ROLE_START_UP);
	     i++)
		if (is_indirect_call(walk, i))
			cw_edit_site(first_inlined(walk, i))->is_indirect_call = true;
}

/* Any other fault is no report: only a signal that the process chose has one behind it. */
static bool may_be_reported(const struct cw_crash *crash)
{
	return crash->kind != CW_CRASH_STACK_OVERFLOW && crash->kind != CW_CRASH_EXTERNAL_SIGNAL &&
	       (is_trap(crash) || !crash->has_address);
}

static bool is_outermost(const struct cw_site *site)
{
	return has_role(site, CW_ROLE_MAIN) || has_role(site, CW_ROLE_START_UP) ||
	       has_role(site, CW_ROLE_EXIT);
}

static bool is_destructor(const struct cw_site *site)
{
	return site->function && strstr(site->function, "::~");
}

/* `has_message` says that a message which no reporter has taken yet passes through the calls. */
static bool mark_inlined_relays(struct walk *walk, size_t depth, bool has_message)
{
	bool changed = false;

	for (struct cw_frame *frame = first_inlined(walk, depth); frame < walk->frames[depth];
	     frame++) {
		struct cw_inlined_call call = inlined_call(walk, depth, frame);
		if (!frame->site->is_reporter && (has_message || is_destructor(frame->site)) &&
		    cw_is_inlined_elsewhere(walk->code, &call))
			changed = cw_edit_site(frame)->is_reporter = true;
		has_message &= !frame->site->is_reporter;
	}
	return changed;
}

/*
 * Machinery that can return, as a logger does for a lesser level. It is given a message or a file's
 * name, or else is a stream that ends in a destructor.
 */
static bool mark_relays(struct walk *walk, size_t first)
{
	bool changed = false, has_message = false;

	for (size_t i = first; i < CW_MIN(walk->count, first + RELAY_REACH); i++) {
		struct cw_site *site = cw_edit_site(walk->frames[i]);

		changed |= mark_inlined_relays(walk, i, has_message);
		if (is_outermost(site))
			break;
		has_message = !site->is_noreturn && is_given_message(walk, i);
		if ((has_message || (!site->is_noreturn && is_destructor(site))) &&
		    !site->is_reporter && has_other_callers(walk, i))
			changed = site->is_reporter = true;
		has_message &= !site->is_reporter;
	}
	return changed;
}

/* Whether an assertion has failed that could have held. */
static bool has_condition(const struct cw_crash *crash)
{
	CW_SCOPED_ARENA(arena);
	const char *condition = cw_read_crash_details(&arena, crash).condition;

	return condition && strcmp(condition, "0") != 0 && strcmp(condition, "false") != 0;
}

/* Whether nothing but the stack tells why the program chose to stop. */
static bool is_unexplained(const struct cw_crash *crash)
{
	return is_trap(crash) || crash->kind == CW_CRASH_ABORT ||
	       crash->kind == CW_CRASH_RAISED_SIGNAL ||
	       (crash->kind == CW_CRASH_ASSERTION && !has_condition(crash));
}

bool cw_mark_reporters(struct cw_report *report, struct cw_code_context *code)
{
	struct cw_backtrace *backtrace = cw_crashed_backtrace(report);
	struct walk walk = { code };
	size_t returning = 0, first = 0;
	bool changed = false;

	if (!backtrace || !code || !code->arch || !code->arch->decode)
		return false;
	list_frames(&walk, backtrace, report->crash.origin_frame);
	walk.count = CW_MIN(walk.count, MAX_FRAMES);
	mark_indirect_calls(&walk);
	walk.is_deliberate = is_deliberate_write(&walk, &report->crash);
	if (!walk.is_deliberate && !may_be_reported(&report->crash))
		return false;

	/* What a runtime is known by name to do needs no analysis. */
	for (size_t i = 0; i < walk.count && !is_outermost(walk.frames[i]->site); i++) {
		walk.ends[i] = has_role(walk.frames[i]->site, CW_ROLE_NORETURN);
		if (!walk.ends[i])
			continue;
		walk.entries[i] = find_entry(&walk, i);
		first = i + 1;
	}

	size_t after_runtime = first;
	for (size_t i = first; i < walk.count && returning < MAX_RETURNING; i++) {
		struct cw_site *site = cw_edit_site(walk.frames[i]);
		bool ends_here = i ? walk.ends[i - 1] || (first && goes_on_to_end(&walk, i))
				   : walk.is_deliberate || is_trap(&report->crash);

		/* Where the compiler knew a condition to be false, its test is gone. */
		if (ends_here && !has_condition(&report->crash)) {
			walk.entries[i] = find_entry(&walk, i);
			changed |= mark_inlined(&walk, i);
		}
		if (is_outermost(site))
			break;

		/* With no names, the first that never returns is taken for abort. */
		bool may_be_first = !first && !site->function;
		walk.ends[i] = (ends_here || may_be_first) && never_returns(&walk, i);
		returning = walk.ends[i] ? 0 : returning + 1;
		if (!walk.ends[i])
			continue;
		first = i + 1;
		/* The failing part of a function that does return. */
		if (site->symbol && strstr(site->symbol, ".part."))
			continue;
		changed |= !site->is_noreturn;
		site->is_noreturn = true;
		site->is_reporter |= has_other_callers(&walk, i);
	}
	if (walk.is_deliberate)
		keep_reporters(&walk);
	if (walk.is_deliberate || is_unexplained(&report->crash))
		changed |= mark_relays(&walk, after_runtime);
	return changed;
}
