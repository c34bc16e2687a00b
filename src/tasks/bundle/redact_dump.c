#include "tasks/bundle/redact_dump.h"

#include "analysis/privacy/mask.h"
#include "base/cursor.h"
#include "dump/copied_memory.h"
#include "tasks/shrink/scrub.h"

#include <string.h>

static const char *shared_name(struct cw_disclosure *disclosure, const char *name,
			       struct cw_dump *copy)
{
	return cw_anonymous(&disclosure->identity,
			    cw_masked_text(disclosure->report, name, &copy->arena), &copy->arena);
}

static void copy_threads(struct cw_disclosure *disclosure, struct cw_dump *copy)
{
	for (size_t i = 0; i < disclosure->analysis->dump->threads.count; i++) {
		const struct cw_thread *thread = cw_ordered_thread(disclosure->analysis, i);
		struct cw_thread kept = { .tid = thread->tid,
					  .name = shared_name(disclosure, thread->name, copy) };

		for (unsigned reg = 0; copy->arch && reg < CW_MAX_REGS; reg++) {
			uint64_t value = thread->regs.value[reg];
			/* A walk needs these, even a null call's pc and an overflow's sp. */
			bool is_position = reg == copy->arch->pc || reg == copy->arch->sp;
			if (cw_regs_has(&thread->regs, reg) &&
			    (cw_may_show_word(disclosure, value) ||
			     (is_position && cw_may_show_fault(disclosure, value))))
				cw_regs_set(&kept.regs, reg, value);
		}
		cw_vector_push(&copy->threads, kept);
	}
}

static const char *module_path(struct cw_disclosure *disclosure, const struct cw_module *module,
			       struct cw_dump *copy)
{
	return cw_anonymous(&disclosure->identity, module->path ? module->path : module->name,
			    &copy->arena);
}

static void copy_module(struct cw_disclosure *disclosure, const struct cw_module *module,
			struct cw_dump *copy)
{
	struct cw_listed_module listed = {
		.range = module->range,
		.path = module_path(disclosure, module, copy),
		.build_id = { cw_arena_copy(&copy->arena, module->build_id.data,
					    module->build_id.size, 1),
			      module->build_id.size },
		.build_id_is_prefix = module->build_id_is_prefix,
	};

	cw_vector_push(&copy->listed_modules, listed);
}

/* Only modules and stacks go in: the names of other mapped files are the user's business. */
static void copy_layout(struct cw_disclosure *disclosure, struct cw_dump *copy)
{
	const struct cw_space *space = disclosure->analysis->space;

	if (space->main)
		copy_module(disclosure, space->main, copy);
	CW_EACH (module, space->modules)
		if (module != space->main)
			copy_module(disclosure, module, copy);
	CW_EACH (mapping, space->dump->mappings) {
		const struct cw_module *module = cw_space_module_at(space, mapping->range.start);
		const struct cw_range *stack =
			cw_vector_floor(&disclosure->stacks, mapping->range.end - 1);
		struct cw_mapping kept = { .range = mapping->range, .access = mapping->access };

		if (module && mapping->path) {
			kept.path = module_path(disclosure, module, copy);
			kept.file_offset = mapping->file_offset;
		}
		if (module || (mapping->access & CW_EXECUTE) ||
		    (stack && stack->end > mapping->range.start))
			cw_vector_push(&copy->mappings, kept);
	}
}

static void blank_piece(const struct cw_disclosure *disclosure, const struct cw_piece *piece)
{
	const struct cw_dump *dump = disclosure->analysis->dump;
	size_t size = (size_t)(piece->range.end - piece->range.start);
	size_t at = (size_t)CW_MIN(-piece->range.start % dump->word, size);

	memset(piece->bytes, 0, at);
	for (; size - at >= dump->word; at += dump->word)
		if (!cw_may_show_word(disclosure,
				      cw_load(piece->bytes + at, dump->word, dump->big_endian)))
			memset(piece->bytes + at, 0, dump->word);
	memset(piece->bytes + at, 0, size - at);
}

/* The vDSO is the kernel's code, and no file has it. */
static void copy_memory(struct cw_disclosure *disclosure, struct cw_dump *copy)
{
	cw_ranges ranges = { 0 };

	CW_EACH (stack, disclosure->stacks)
		cw_vector_push(&ranges, *stack);
	CW_EACH (module, disclosure->analysis->space->modules)
		if (module->is_vdso)
			cw_vector_push(&ranges, module->range);
	cw_ranges_merge(&ranges, 0);

	struct cw_copied_memory *memory =
		cw_copy_memory(disclosure->analysis->dump->memory, &ranges);
	cw_vector_deinit(&ranges);
	if (!memory)
		return;
	copy->memory = &memory->memory;
	CW_EACH (piece, memory->pieces) {
		const struct cw_range *stack =
			cw_vector_floor(&disclosure->stacks, piece->range.end - 1);
		if (!disclosure->keep_stacks && stack && stack->end > piece->range.start)
			blank_piece(disclosure, piece);
	}
	if (disclosure->keep_stacks)
		cw_scrub(disclosure->analysis, copy, memory);
}

static struct cw_siginfo redacted_signal(const struct cw_disclosure *disclosure,
					 struct cw_siginfo signal)
{
	if (!signal.has_address || !cw_may_show_fault(disclosure, signal.address)) {
		signal.has_address = false;
		signal.address = 0;
	}
	signal.has_sender = false;
	signal.sender_pid = signal.sender_uid = 0;
	return signal;
}

struct cw_dump *cw_redact_dump(struct cw_disclosure *disclosure)
{
	const struct cw_dump *dump = disclosure->analysis->dump;
	struct cw_dump *copy = cw_dump_create();

	if (!copy)
		return NULL;
	copy->format = CW_DUMP_MINIDUMP;
	cw_dump_copy_target(copy, dump);
	copy->pid = dump->pid;
	copy->name = shared_name(disclosure, dump->name, copy);
	copy->signal = redacted_signal(disclosure, dump->signal);
	copy_threads(disclosure, copy);
	copy_layout(disclosure, copy);
	copy_memory(disclosure, copy);
	return copy;
}
