#include "tasks/shrink/extra_memory.h"

#include "base/file.h"
#include "dump/process_layout.h"
#include "modules/link_map.h"

#include <elf.h>
#include <limits.h>
#include <string.h>

enum {
	CODE_AROUND_PC = 128,
	/* Frames further apart have a buffer between them. */
	MAX_FRAME_SIZE = 1 << 20,
	/* What lies between two stacks is heap, but for the registers that a signal saved. */
	SIGNAL_FRAME_SIZE = 4096,
	FRAME_MARGIN = 1024,
	HEADER_SIZE = 4096,
	MAX_DATA_OF_MODULE = 128 << 10,
	DATA_BUDGET = 1 << 20,
	IMAGE_BUDGET = 256 << 20,
	MAX_DYNAMIC_SIZE = 8192,
};

struct keeper {
	struct cw_analysis *analysis;
	struct cw_dump *dump;
	struct cw_space *space;
	cw_ranges *ranges;
	bool *is_on_stack; /* by module */
	uint64_t data_left, image_left;
};

static void keep(struct keeper *keeper, struct cw_range range)
{
	cw_ranges_add(keeper->ranges, range);
}

static void keep_thread_top(struct keeper *keeper, const struct cw_thread *thread, bool is_walked)
{
	const struct cw_arch *arch = keeper->dump->arch;
	uint64_t sp;

	if (arch && cw_regs_has(&thread->regs, arch->pc))
		keep(keeper,
		     cw_range_around(thread->regs.value[arch->pc], CODE_AROUND_PC, CODE_AROUND_PC));
	if (!is_walked && cw_thread_sp(keeper->dump, thread, &sp))
		keep(keeper, cw_stack_in_use(keeper->dump, sp));
}

static void keep_stack(struct keeper *keeper, const struct cw_stack *stack)
{
	const struct cw_module *module = NULL;
	uint64_t inner = 0;

	CW_EACH (frame, stack->frames) {
		uint64_t sp = frame->sp + keeper->dump->arch->stack_bias;
		struct cw_range between = { CW_MIN(inner, sp), CW_MAX(inner, sp) };

		if (frame->changes_stack)
			between =
				cw_range_overlap(between, cw_range_around(inner, SIGNAL_FRAME_SIZE,
									  SIGNAL_FRAME_SIZE));
		if (inner && between.end - between.start <= MAX_FRAME_SIZE)
			keep(keeper, between);
		keep(keeper, cw_range_around(sp, FRAME_MARGIN, FRAME_MARGIN));
		inner = sp;
		if (!module || !cw_range_has(module->range, frame->pc))
			module = cw_space_module_at(keeper->space, frame->pc);
		if (module)
			keeper->is_on_stack[module->index] = true;
	}
	/* With the right files, a later walk may get further. */
	if (stack->frames.count && stack->stop != CW_STOP_OUTERMOST)
		keep(keeper, cw_stack_in_use(keeper->dump, inner));
}

/* Even a walk that reached the end may have been misled where no table confirmed it. */
static bool was_sure(const struct cw_stack *stack)
{
	CW_EACH (frame, stack->frames)
		if (frame->doubtful || frame->gap || frame->method == CW_METHOD_SCAN ||
		    frame->method == CW_METHOD_FP)
			return false;
	return stack->frames.count;
}

static void keep_threads(struct keeper *keeper)
{
	const struct cw_analysis *analysis = keeper->analysis;

	CW_EACH (traced, analysis->threads) {
		keep_stack(keeper, &traced->stack);
		keep_thread_top(keeper, traced->thread, was_sure(&traced->stack));
	}
	if (analysis->threads.count < keeper->dump->threads.count)
		CW_EACH (thread, keeper->dump->threads)
			keep_thread_top(keeper, thread, false);
}

/* Keeps up to `limit` bytes of the module's mappings that `wanted` picks; returns how many. */
static uint64_t keep_mappings(struct keeper *keeper, const struct cw_module *module,
			      bool (*wanted)(const struct cw_mapping *mapping), uint64_t limit)
{
	const struct cw_dump *dump = keeper->dump;
	const struct cw_mapping *mapping = cw_dump_mapping_at(dump, module->range.start);
	uint64_t kept = 0;

	for (; mapping && mapping < dump->mappings.items + dump->mappings.count &&
	       mapping->range.start < module->range.end;
	     mapping++) {
		struct cw_range part = cw_range_overlap(mapping->range, module->range);
		uint64_t size = wanted(mapping) ? CW_MIN(part.end - part.start, limit - kept) : 0;

		keep(keeper, cw_range_around(part.start, 0, size));
		kept += size;
	}
	return kept;
}

/* Static variables hold the last words of a C library, and much of what --locals shows. */
static bool is_data(const struct cw_mapping *mapping)
{
	return mapping->access & CW_WRITE;
}

/* All but the zero-filled data, which may be huge. */
static bool is_image(const struct cw_mapping *mapping)
{
	return mapping->path || !is_data(mapping);
}

/* Whether only a live process's own root, such as a container's, has the module's file. */
static bool is_private(const struct keeper *keeper, const struct cw_module *module)
{
	struct cw_elf_file *file = NULL;

	if (!keeper->space->search.process_root || !module->path)
		return false;

	bool is_on_host =
		cw_elf_file_peek(CW_HOST_ROOT, module->path, &file, NULL) &&
		file->build_id.size == module->build_id.size &&
		(!module->build_id.size ||
		 !memcmp(file->build_id.data, module->build_id.data, module->build_id.size));
	cw_elf_file_close(file);
	return !is_on_host;
}

static void keep_module(struct keeper *keeper, struct cw_module *module)
{
	bool is_on_stack = keeper->is_on_stack[module->index];
	bool is_lost = module->is_vdso || module->deleted ||
		       cw_module_status(keeper->space, module) == CW_MODULE_IN_DUMP ||
		       (is_on_stack && is_private(keeper, module));

	/* Other tools look for the build id in the whole first page. */
	keep(keeper, cw_range_around(module->range.start, 0, HEADER_SIZE));
	if (is_lost)
		keeper->image_left -= keep_mappings(keeper, module, is_image, keeper->image_left);
	if (is_on_stack || module->is_main)
		keeper->data_left -= keep_mappings(keeper, module, is_data,
						   CW_MIN(keeper->data_left, MAX_DATA_OF_MODULE));
}

/* Keeps the program's dynamic section, and returns the `r_debug` that it points to, or 0. */
static uint64_t keep_dynamic_section(struct keeper *keeper, const struct cw_link_map *map)
{
	struct cw_module *program = keeper->space->main;
	const struct cw_elf_file *file = program ? cw_module_file(keeper->space, program) : NULL;
	const struct cw_segment *dynamic = file ? cw_elf_segment(file, PT_DYNAMIC) : NULL;

	if (!dynamic)
		return 0;

	uint64_t start = dynamic->address + program->bias;
	uint64_t size = CW_MIN(dynamic->memory_size, MAX_DYNAMIC_SIZE);
	keep(keeper, cw_range_around(start, 0, size));
	return cw_link_map_rendezvous(map, start, program->bias);
}

static uint64_t find_linker_symbol(struct keeper *keeper)
{
	struct cw_symbol symbol;
	uint64_t base = 0;

	cw_dump_auxv(keeper->dump, AT_BASE, &base);

	struct cw_module *linker = cw_space_module_at(keeper->space, base);
	if (linker && cw_symbols_find(keeper->analysis->symbols, linker, "_r_debug", &symbol))
		return symbol.range.start;
	return 0;
}

struct link_keeper {
	struct keeper *keeper;
	cw_library_names *names; /* or NULL */
	struct cw_arena *arena;
	size_t left;
};

static bool keep_link(void *context, const struct cw_link_map_entry *entry)
{
	struct link_keeper *links = context;
	struct keeper *keeper = links->keeper;
	uint64_t word = keeper->dump->word;
	const char *text = cw_space_read_string(keeper->space, entry->name, PATH_MAX, links->arena);

	if (links->names && text)
		cw_vector_push(links->names, text);
	keep(keeper, cw_range_around(entry->address, 0, CW_LINK_MAP_ENTRY_WORDS * word));
	/* gdb reads strings in whole words. */
	keep(keeper, cw_range_around(entry->name, 0, text ? strlen(text) + 8 : 0));
	return --links->left;
}

/* gdb finds libraries only through the dynamic linker's list. */
static void keep_link_map(struct keeper *keeper, cw_library_names *names, struct cw_arena *arena)
{
	struct link_keeper links = { keeper, names, arena, 2 * keeper->space->modules.count + 16 };
	struct cw_link_map map = { keeper->dump, .visit = keep_link, .context = &links };
	uint64_t rendezvous = keep_dynamic_section(keeper, &map), word = keeper->dump->word;

	if (!rendezvous)
		rendezvous = find_linker_symbol(keeper);
	if (!rendezvous)
		return;
	keep(keeper, cw_range_around(rendezvous, 0, CW_RENDEZVOUS_WORDS * word));
	cw_link_map_walk(&map, rendezvous);
	cw_map_deinit(&map.seen);
}

bool cw_add_worth_keeping(struct cw_analysis *analysis, cw_ranges *ranges)
{
	CW_SCOPED_ARENA(scratch);
	struct keeper keeper = {
		.analysis = analysis,
		.dump = analysis->dump,
		.space = analysis->space,
		.ranges = ranges,
		.is_on_stack = cw_alloc(analysis->space->modules.count, sizeof(bool)),
		.data_left = DATA_BUDGET,
		.image_left = IMAGE_BUDGET,
	};

	if (!keeper.is_on_stack)
		return false;
	keep_threads(&keeper);
	/* The modules on a stack have the first claim on the budgets. */
	CW_EACH (module, keeper.space->modules)
		if (keeper.is_on_stack[module->index])
			keep_module(&keeper, module);
	CW_EACH (module, keeper.space->modules)
		if (!keeper.is_on_stack[module->index])
			keep_module(&keeper, module);
	keep_link_map(&keeper, NULL, &scratch);
	free(keeper.is_on_stack);
	return !cw_out_of_memory();
}

bool cw_list_library_names(struct cw_analysis *analysis, cw_library_names *names,
			   struct cw_arena *arena)
{
	cw_ranges ranges = { 0 };
	struct keeper keeper = { analysis, analysis->dump, analysis->space, &ranges };

	keep_link_map(&keeper, names, arena);
	cw_vector_deinit(&ranges);
	return !cw_out_of_memory();
}
