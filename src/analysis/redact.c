/* Everything here is copied by name, so that a field added to a model stays out until it is judged.
 */
#include "analysis/redact.h"

#include "analysis/identity.h"
#include "base/cursor.h"
#include "base/words.h"
#include "dump/copied_memory.h"
#include "report/site_pool.h"
#include "unwinders/method.h"

#include <elf.h>

enum {
	FRAME_MARGIN = 256,         /* kept on both sides of a frame's sp */
	UNWALKED_REACH = 32 << 10,  /* kept beyond a walk that stopped short */
	LARGEST_FRAME = 256 << 10,  /* sps further apart are on different stacks... */
	LARGEST_GO_FRAME = 4 << 10, /* ...and Go's lie close together, with the heap in between */
	STACK_BUDGET = 256 << 10,   /* for each thread */
	ADDRESS_SLACK = 16 << 20,   /* how far from a mapping a number still counts as an address */
};

struct redactor {
	struct cw_report *report;
	struct cw_analysis *analysis; /* NULL if there is only a report */
	bool keep_stacks;
	struct cw_identity identity;
	cw_ranges stacks, surroundings;
	bool failed;
};

static void add_range(struct redactor *r, cw_ranges *ranges, uint64_t start, uint64_t end,
		      uint64_t margin)
{
	struct cw_range range = { start - CW_MIN(start, margin), end + CW_MIN(~end, margin) };

	r->failed |= !cw_vector_push(ranges, range);
}

static bool is_among(const cw_ranges *ranges, uint64_t address)
{
	const struct cw_range *range = cw_vector_floor(ranges, address);

	return range && address < range->end;
}

/* Cuts off the neighbouring mappings, and the strings that the kernel puts atop the first stack. */
static struct cw_range within_stack(const struct cw_dump *dump, uint64_t sp, struct cw_range range)
{
	static const uint64_t kernel_data[] = { AT_RANDOM, AT_PLATFORM, AT_EXECFN };
	const struct cw_mapping *mapping = cw_dump_mapping_at(dump, sp);

	if (mapping && (mapping->access & (CW_WRITE | CW_ACCESS_UNKNOWN)))
		range = (struct cw_range){ CW_MAX(range.start, mapping->range.start),
					   CW_MIN(range.end, mapping->range.end) };
	for (size_t i = 0; i < CW_COUNT(kernel_data); i++) {
		uint64_t address;
		if (!cw_dump_auxv(dump, kernel_data[i], &address) || !cw_range_has(range, address))
			continue;
		if (address > sp)
			range.end = address;
		else
			range.start = sp;
	}
	return range;
}

/* From the frame's sp to its caller's, or as far as a later walk may want to look. */
static struct cw_range frame_extent(const struct cw_dump *dump, const struct cw_stack *stack,
				    size_t index)
{
	const struct cw_stack_frame *frame = &stack->frames.items[index];
	uint64_t sp = frame->sp + dump->arch->stack_bias;
	uint64_t size = stack->stop == CW_STOP_OUTERMOST ? 0 : UNWALKED_REACH;

	if (index + 1 < stack->frames.count) {
		size = dump->arch->stack_grows_up ? frame->sp - frame[1].sp
						  : frame[1].sp - frame->sp;
		if (size > (frame[1].method == CW_METHOD_GO ? LARGEST_GO_FRAME : LARGEST_FRAME))
			size = 0;
	}

	uint64_t below = FRAME_MARGIN + (dump->arch->stack_grows_up ? size : 0);
	uint64_t above = FRAME_MARGIN + (dump->arch->stack_grows_up ? 0 : size);
	sp &= -(uint64_t)dump->word;
	return within_stack(dump, sp,
			    (struct cw_range){ sp - CW_MIN(sp, below & -(uint64_t)dump->word),
					       sp + CW_MIN(~sp, above) });
}

static void find_stacks(struct redactor *r)
{
	struct cw_dump *dump = r->analysis->dump;

	CW_EACH (thread, r->analysis->threads) {
		const struct cw_stack *stack = &thread->stack;
		uint64_t used = 0;

		for (size_t i = 0; i < stack->frames.count && used < STACK_BUDGET; i++) {
			struct cw_range extent = frame_extent(dump, stack, i), dumped;
			uint64_t size = extent.end - extent.start;
			/* An sp that points at nothing is a piece of the program's data. */
			if (cw_dump_next_range(dump, extent.start, &dumped) &&
			    dumped.start < extent.end)
				add_range(r, &r->stacks, extent.start, extent.end, 0);
			used += size - CW_MIN(size, UINT64_C(2) * FRAME_MARGIN) + 1;
		}
	}
	cw_ranges_merge(&r->stacks, 0);
}

/* A dump may lack mappings, but a pc that cannot itself have faulted was code. */
static void add_running_code(struct redactor *r, const struct cw_dump *dump)
{
	const struct cw_siginfo *signal = &dump->signal;
	bool is_fault = signal->signal == CW_SIGSEGV || signal->signal == CW_SIGBUS;

	CW_EACH (thread, r->analysis->threads) {
		uint64_t pc = thread->stack.frames.count ? thread->stack.frames.items[0].pc : 0;
		if (!is_fault ||
		    (signal->has_address ? signal->address != pc : !dump->mappings_complete))
			add_range(r, &r->surroundings, pc, pc, ADDRESS_SLACK);
	}
}

static void find_surroundings(struct redactor *r)
{
	cw_ranges *ranges = &r->surroundings;

	add_range(r, ranges, 0, 0, ADDRESS_SLACK);
	add_range(r, ranges, UINT64_MAX, UINT64_MAX, ADDRESS_SLACK);
	CW_EACH (module, r->report->modules)
		add_range(r, ranges, module->range.start, module->range.end, ADDRESS_SLACK);
	CW_EACH (stack, r->stacks)
		add_range(r, ranges, stack->start, stack->end, ADDRESS_SLACK);
	if (r->analysis) {
		CW_EACH (mapping, r->analysis->dump->mappings)
			add_range(r, ranges, mapping->range.start, mapping->range.end,
				  ADDRESS_SLACK);
		add_running_code(r, r->analysis->dump);
	}
	cw_ranges_merge(ranges, 0);
}

/* A fault far from everything was at a piece of the program's data, taken for a pointer. */
static bool may_show_fault(const struct redactor *r, uint64_t address)
{
	return r->keep_stacks || is_among(&r->surroundings, address);
}

static bool may_show_word(const struct redactor *r, uint64_t word)
{
	const struct cw_analysis *analysis = r->analysis;

	if (r->keep_stacks)
		return true;
	if (!analysis || !analysis->dump->arch)
		return false;
	return is_among(&r->stacks, word) ||
	       is_among(&r->stacks, word + analysis->dump->arch->stack_bias) ||
	       cw_space_is_code(
		       analysis->space,
		       cw_plain_pc(analysis->unwinder, cw_return_pc(analysis->unwinder, word)));
}

static void hide_names(struct redactor *r, const char **text)
{
	*text = cw_anonymous(&r->identity, *text, &r->report->arena);
}

/* The summary quotes addresses, in hexadecimal. */
static const char *without_wild_addresses(struct redactor *r, const char *text)
{
	for (size_t at = 0; text && text[at]; at++) {
		if (strncmp(text + at, "0x", 2) != 0)
			continue;

		size_t size = 2 + strspn(text + at + 2, "0123456789abcdef");
		struct cw_bytes digits = { (const uint8_t *)text + at, size };
		uint64_t address;
		if (cw_take_number(&digits, 16, &address) && !may_show_fault(r, address))
			text = cw_arena_printf(&r->report->arena, "%.*s(hidden)%s", (int)at, text,
					       text + at + size);
	}
	return text;
}

/* It also quotes the text that a bad pointer's bytes spell. */
static const char *without_spelling(struct redactor *r, const char *text)
{
	const char *clause = text && !r->keep_stacks ? strstr(text, ", which spells \"") : NULL;

	if (!clause)
		return text;
	return cw_arena_printf(&r->report->arena, "%.*s, which spells text%s", (int)(clause - text),
			       text, strrchr(clause, '"') + 1);
}

static void redact_crash(struct redactor *r)
{
	struct cw_crash *crash = &r->report->crash;

	if (crash->has_address && !may_show_fault(r, crash->address)) {
		crash->has_address = false;
		crash->address = 0;
	}
	crash->summary = without_wild_addresses(r, without_spelling(r, crash->summary));
	hide_names(r, &crash->summary);
	hide_names(r, &crash->message);
}

static void redact_thread(struct redactor *r, struct cw_report_thread *thread,
			  struct cw_site_pool *sites)
{
	struct cw_register_list *registers = &thread->registers;
	size_t kept = 0;

	hide_names(r, &thread->name);
	CW_EACH (reg, *registers)
		if (may_show_word(r, reg->value))
			registers->items[kept++] = *reg;
	registers->count = kept;

	CW_EACH (frame, thread->frames) {
		CW_SCOPED_ARENA(scratch);
		struct cw_site site = *frame->site;

		site.module = cw_anonymous(&r->identity, site.module, &scratch);
		site.file = cw_anonymous(&r->identity, site.file, &scratch);
		if (!site.module && !may_show_fault(r, site.pc))
			site.pc = 0;
		if (r->analysis && !may_show_fault(r, frame->sp))
			frame->sp = 0;
		frame->site = cw_site_pool_add(sites, &site);
		frame->details = NULL;
	}
}

static void redact_report(struct redactor *r)
{
	struct cw_report *report = r->report;
	struct cw_site_pool sites = { .arena = &report->arena };

	/* Core files are named after hosts and users. */
	report->dump.path = NULL;
	report->process.cmdline = NULL;
	hide_names(r, &report->process.name);
	hide_names(r, &report->process.exe);
	hide_names(r, &report->signature.text);
	report->signature.explanation.count = 0;
	redact_crash(r);
	CW_EACH (thread, report->threads)
		redact_thread(r, thread, &sites);
	CW_EACH (module, report->modules) {
		hide_names(r, &module->name);
		hide_names(r, &module->path);
	}
	CW_EACH (warning, report->warnings.list)
		hide_names(r, warning);
	cw_site_pool_deinit(&sites);
}

static void copy_threads(struct redactor *r, struct cw_dump *copy)
{
	CW_EACH (thread, r->analysis->dump->threads) {
		struct cw_thread kept = { .tid = thread->tid,
					  .name = cw_anonymous(&r->identity, thread->name,
							       &copy->arena) };

		for (unsigned reg = 0; copy->arch && reg < CW_MAX_REGS; reg++) {
			uint64_t value = thread->regs.value[reg];
			/* A null call's pc is no code and an overflow's sp no stack, but a walk
			 * needs both. */
			bool is_position = reg == copy->arch->pc || reg == copy->arch->sp;
			if (cw_regs_has(&thread->regs, reg) &&
			    (may_show_word(r, value) || (is_position && may_show_fault(r, value))))
				cw_regs_set(&kept.regs, reg, value);
		}
		r->failed |= !cw_vector_push(&copy->threads, kept);
	}
}

static const char *module_path(struct redactor *r, const struct cw_module *module,
			       struct cw_dump *copy)
{
	return cw_anonymous(&r->identity, module->path ? module->path : module->name, &copy->arena);
}

static void copy_module(struct redactor *r, const struct cw_module *module, struct cw_dump *copy)
{
	struct cw_listed_module listed = {
		.range = module->range,
		.path = module_path(r, module, copy),
		.build_id = { cw_arena_copy(&copy->arena, module->build_id.data,
					    module->build_id.size, 1),
			      module->build_id.size },
		.build_id_is_prefix = module->build_id_is_prefix,
	};

	r->failed |= !cw_vector_push(&copy->listed_modules, listed);
}

/* Of the mappings only modules and stacks go in: the names of other files are the user's business.
 */
static void copy_layout(struct redactor *r, struct cw_dump *copy)
{
	const struct cw_space *space = r->analysis->space;

	if (space->main)
		copy_module(r, space->main, copy);
	CW_EACH (module, space->modules)
		if (module != space->main)
			copy_module(r, module, copy);
	CW_EACH (mapping, space->dump->mappings) {
		const struct cw_module *module = cw_space_module_at(space, mapping->range.start);
		const struct cw_range *stack = cw_vector_floor(&r->stacks, mapping->range.end - 1);
		struct cw_mapping kept = { .range = mapping->range, .access = mapping->access };

		if (module && mapping->path) {
			kept.path = module_path(r, module, copy);
			kept.file_offset = mapping->file_offset;
		}
		if (module || (mapping->access & CW_EXECUTE) ||
		    (stack && stack->end > mapping->range.start))
			r->failed |= !cw_vector_push(&copy->mappings, kept);
	}
}

static void blank_piece(const struct redactor *r, const struct cw_piece *piece)
{
	const struct cw_dump *dump = r->analysis->dump;
	size_t size = (size_t)(piece->range.end - piece->range.start);
	size_t at = (size_t)CW_MIN(-piece->range.start % dump->word, size);

	memset(piece->bytes, 0, at);
	for (; size - at >= dump->word; at += dump->word)
		if (!may_show_word(r, cw_load(piece->bytes + at, dump->word, dump->big_endian)))
			memset(piece->bytes + at, 0, dump->word);
	memset(piece->bytes + at, 0, size - at);
}

/* The vDSO is the kernel's code, and no file has it. */
static void copy_memory(struct redactor *r, struct cw_dump *copy)
{
	cw_ranges ranges = { 0 };

	CW_EACH (stack, r->stacks)
		add_range(r, &ranges, stack->start, stack->end, 0);
	CW_EACH (module, r->analysis->space->modules)
		if (module->is_vdso)
			add_range(r, &ranges, module->range.start, module->range.end, 0);
	cw_ranges_merge(&ranges, 0);

	struct cw_copied_memory *memory = cw_copy_memory(r->analysis->dump->memory, &ranges);
	cw_vector_deinit(&ranges);
	r->failed |= !memory;
	if (!memory)
		return;
	copy->memory = &memory->memory;
	CW_EACH (piece, memory->pieces) {
		const struct cw_range *stack = cw_vector_floor(&r->stacks, piece->range.end - 1);
		if (!r->keep_stacks && stack && stack->end > piece->range.start)
			blank_piece(r, piece);
	}
}

static struct cw_siginfo redacted_signal(const struct redactor *r, struct cw_siginfo signal)
{
	if (!signal.has_address || !may_show_fault(r, signal.address)) {
		signal.has_address = false;
		signal.address = 0;
	}
	signal.has_sender = false;
	signal.sender_pid = signal.sender_uid = 0;
	return signal;
}

static struct cw_dump *redact_dump(struct redactor *r)
{
	const struct cw_dump *dump = r->analysis->dump;
	struct cw_dump *copy = cw_dump_create();

	r->failed |= !copy;
	if (!copy)
		return NULL;
	copy->format = CW_DUMP_MINIDUMP;
	cw_dump_copy_target(copy, dump);
	copy->pid = dump->pid;
	copy->name = cw_anonymous(&r->identity, dump->name, &copy->arena);
	copy->signal = redacted_signal(r, dump->signal);
	copy_threads(r, copy);
	copy_layout(r, copy);
	copy_memory(r, copy);
	r->failed |= copy->arena.failed;
	return copy;
}

bool cw_redact(struct cw_report *report, struct cw_analysis *analysis, bool keep_stacks,
	       struct cw_dump **ret_dump, struct cw_error *error)
{
	struct redactor r = { .report = report, .analysis = analysis, .keep_stacks = keep_stacks };
	struct cw_dump *dump = NULL;

	r.failed = !cw_identity_learn(&r.identity, report, analysis ? analysis->dump : NULL);
	if (analysis)
		find_stacks(&r);
	find_surroundings(&r);
	if (analysis)
		dump = redact_dump(&r);
	redact_report(&r);
	cw_identity_deinit(&r.identity);
	cw_vector_deinit(&r.stacks);
	cw_vector_deinit(&r.surroundings);
	if (r.failed || report->arena.failed) {
		cw_dump_destroy(dump);
		return cw_fail_memory(error);
	}
	*ret_dump = dump;
	return true;
}
