#include "modules/discover/link_map.h"

#include "modules/discover/candidate.h"
#include "modules/discover/mappings.h"
#include "modules/find/search_path.h"
#include "modules/layout.h"
#include "modules/link_map.h"

enum {
	MAX_SEGMENT_GAP = 64 << 10
};

struct walk {
	struct cw_space *space;
	struct cw_dump *dump;
	struct cw_link_map map;
};

static uint64_t auxv(const struct walk *walk, uint64_t type)
{
	uint64_t value = 0;

	cw_dump_auxv(walk->dump, type, &value);
	return value;
}

/* NULL for one that is empty or unknown. It reads in steps, to keep a shrunk dump small. */
static const char *string_at(const struct walk *walk, uint64_t address)
{
	enum {
		STEP = 16
	};
	char text[PATH_MAX];

	for (size_t size = 0; address && size + STEP <= sizeof(text);) {
		size_t got = cw_link_map_read(&walk->map, address + size, text + size, STEP);
		if (!got)
			break;
		if (memchr(text + size, 0, got))
			return text[0] ? cw_arena_strdup(&walk->space->private->arena, text) : NULL;
		size += got;
	}
	return NULL;
}

/* The command's first word, or the first later one that is no option. */
static const char *command_word(const struct walk *walk, bool skip_first)
{
	const char *word = walk->dump->cmdline;

	while (word && word[0]) {
		size_t length = strcspn(word, " ");
		if (!skip_first && word[0] != '-')
			return cw_arena_strndup(&walk->space->private->arena, word, length);
		skip_first = false;
		word += length + strspn(word + length, " ");
	}
	return NULL;
}

/* A file's data may lie some way past its code, but code after a gap is another file's. */
static bool may_follow(const struct cw_mapping *mapping, const struct cw_mapping *next)
{
	uint64_t gap = next->range.start - mapping->range.end;

	return !gap || (gap <= MAX_SEGMENT_GAP && !(next->access & CW_EXECUTE));
}

/* The end of the mappings that follow each other from `start` up to some writable ones. */
static uint64_t guess_end(const struct walk *walk, uint64_t start, uint64_t inside)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(walk->dump, CW_MAX(start, inside));
	const struct cw_mapping *end = walk->dump->mappings.items + walk->dump->mappings.count;

	if (!mapping)
		return cw_page_start(walk->space, CW_MAX(start, inside)) +
		       walk->space->private->page_size;
	while (!(mapping->access & CW_WRITE) && mapping + 1 < end &&
	       may_follow(mapping, mapping + 1))
		mapping++;
	return mapping->range.end;
}

static const struct cw_segment *find_own_headers(const struct cw_elf_file *file)
{
	CW_EACH (segment, file->segments)
		if (segment->type == PT_LOAD &&
		    file->segment_table.offset - segment->offset < segment->file_size)
			return segment;
	return NULL;
}

/* Keeps the file if its entry and its program headers lie as far apart as the kernel noted. */
static bool accept_program(struct cw_file_search *search, struct cw_elf_file *file)
{
	struct walk *walk = search->context;
	const struct cw_segment *holder = find_own_headers(file);
	uint64_t bias = auxv(walk, AT_ENTRY) - file->entry;

	if (!cw_is_loadable(walk->space, file) || (file->type == ET_EXEC && bias) ||
	    cw_page_start(walk->space, bias) != bias)
		return false;
	if (holder && holder->address + file->segment_table.offset - holder->offset + bias !=
			      auxv(walk, AT_PHDR))
		return false;
	walk->map.program_bias = bias;
	return cw_elf_file_load(file, NULL) && cw_elf_has_code(file);
}

static void open_program(struct walk *walk, const char *path)
{
	const struct cw_search_options *options = &walk->space->search;
	struct cw_file_search search = { walk->space, .accept = accept_program, .context = walk };

	if (options->exe)
		cw_search_on_host(&search, "%s", options->exe);
	if (path) {
		const char *directory =
			walk->dump->path ? cw_directory_name(&search.scratch, walk->dump->path)
					 : NULL;
		cw_search_in_target(&search, "%s", path);
		cw_search_by_name(&search, path, "");
		if (path[0] != '/' && directory && !options->sysroot)
			cw_search_on_host(&search, "%s/%s", directory, path);
	}
	walk->map.program = cw_search_finish(&search);
}

/* Opens the program if it can be found, and returns its likeliest path. */
static const char *find_program(struct walk *walk)
{
	const char *executed = string_at(walk, auxv(walk, AT_EXECFN));
	const char *command = command_word(walk, false);

	open_program(walk, executed);
	if (walk->map.program)
		return executed ? executed : command;
	/* What was executed may be a script, whose interpreter then leads the command. */
	open_program(walk, command);
	return walk->map.program || !executed ? command : executed;
}

/* A packer unmaps its own code once it has unpacked the real program. */
static bool is_entry_gone(const struct walk *walk)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(walk->dump, auxv(walk, AT_ENTRY));

	return cw_has_mapped_paths(walk->space, CW_ABSOLUTE_PATH) &&
	       (mapping ? !(mapping->access & (CW_EXECUTE | CW_ACCESS_UNKNOWN))
			: walk->dump->mappings_complete);
}

/* Adds what the kernel started, and returns its headers and bias if they are known. */
static const struct cw_elf_file *add_program(struct walk *walk, uint64_t *bias)
{
	struct cw_space *space = walk->space;
	uint64_t headers = auxv(walk, AT_PHDR), entry = auxv(walk, AT_ENTRY);
	const struct cw_module *known = cw_space_module_at(space, entry);

	if (known && known->files->dumped) {
		*bias = known->bias;
		return known->files->dumped;
	}

	struct cw_module_candidate candidate = { .path = find_program(walk) };
	const struct cw_mapping *mapping = cw_dump_mapping_at(walk->dump, headers);

	if (!mapping)
		mapping = cw_dump_mapping_at(walk->dump, entry);
	candidate.range.start = cw_page_start(space, headers);
	candidate.dumped = cw_dumped_headers(space, candidate.range.start);

	if (!candidate.dumped && is_entry_gone(walk)) {
		*bias = 0;
		return NULL;
	}
	if (!candidate.dumped && walk->map.program) {
		candidate.range = cw_loaded_range(space, walk->map.program, walk->map.program_bias);
	} else if (!candidate.dumped && mapping) {
		candidate.range.start = mapping->range.start;
		candidate.range.end = guess_end(walk, mapping->range.start, entry);
	}

	const struct cw_module *module = known ? NULL : cw_add_module(space, candidate);
	*bias = module && candidate.dumped ? module->bias : walk->map.program_bias;
	return candidate.dumped ? candidate.dumped : walk->map.program;
}

static bool has_dynamic_at(const struct cw_elf_file *file, uint64_t address)
{
	const struct cw_segment *dynamic = file ? cw_elf_segment(file, PT_DYNAMIC) : NULL;

	return dynamic && dynamic->address == address;
}

/* A file that was linked for an address of its own does not begin at its bias. */
static void find_dumped_headers(const struct walk *walk, struct cw_module_candidate *candidate)
{
	enum {
		REACH = 8
	};
	const struct cw_mapping *mapping = cw_dump_mapping_at(walk->dump, candidate->dynamic);
	uint64_t start = candidate->bias;

	for (int i = 0; i < REACH; i++) {
		const struct cw_elf_file *dumped = cw_dumped_headers(walk->space, start);
		if (has_dynamic_at(dumped, candidate->dynamic - candidate->bias) &&
		    cw_loaded_range(walk->space, dumped, candidate->bias).start == start) {
			candidate->range.start = start;
			candidate->dumped = dumped;
			return;
		}
		if (!mapping || mapping - walk->dump->mappings.items < i ||
		    mapping[-i].range.start <= candidate->bias)
			return;
		start = mapping[-i].range.start;
	}
}

static void find_range_without_headers(const struct walk *walk,
				       struct cw_module_candidate *candidate)
{
	struct cw_elf_file *file =
		candidate->path ? cw_peek_in_target(walk->space, candidate->path) : NULL;

	if (has_dynamic_at(file, candidate->dynamic - candidate->bias) && cw_elf_extent(file).end)
		candidate->range = cw_loaded_range(walk->space, file, candidate->bias);
	else if (candidate->path && candidate->bias && candidate->bias < candidate->dynamic &&
		 cw_dump_mapping_at(walk->dump, candidate->dynamic))
		candidate->range =
			(struct cw_range){ candidate->bias,
					   guess_end(walk, candidate->bias, candidate->dynamic) };
	cw_elf_file_close(file);
}

static bool add_entry(void *context, const struct cw_link_map_entry *entry)
{
	struct walk *walk = context;
	struct cw_space *space = walk->space;
	struct cw_module_candidate candidate = { .placed = true,
						 .bias = entry->bias,
						 .dynamic = entry->dynamic };

	if (!candidate.dynamic || cw_page_start(space, candidate.bias) != candidate.bias ||
	    cw_space_module_at(space, candidate.dynamic))
		return true;
	candidate.path = string_at(walk, entry->name);
	/* The nameless first entry is the program, here one that the dynamic linker was given. */
	if (!candidate.path && !entry->previous && !auxv(walk, AT_BASE))
		candidate.path = command_word(walk, true);

	find_dumped_headers(walk, &candidate);
	if (!candidate.dumped)
		find_range_without_headers(walk, &candidate);
	if (!cw_space_module_at(space, candidate.range.start))
		cw_add_module(space, candidate);
	return true;
}

static void add_linker(struct walk *walk, const struct cw_elf_file *program, uint64_t bias)
{
	const struct cw_segment *interpreter = program ? cw_elf_segment(program, PT_INTERP) : NULL;
	uint64_t base = auxv(walk, AT_BASE);

	if (!base || cw_space_module_at(walk->space, base))
		return;

	struct cw_module_candidate candidate = { .range.start = base,
						 .dumped = cw_dumped_headers(walk->space, base) };
	if (interpreter)
		candidate.path = string_at(walk, interpreter->address + bias);
	if (!candidate.dumped && cw_dump_mapping_at(walk->dump, base))
		candidate.range.end = guess_end(walk, base, base);
	cw_add_module(walk->space, candidate);
}

void cw_discover_in_link_map(struct cw_space *space)
{
	struct walk walk = { space,
			     space->dump,
			     { space->dump, .visit = add_entry, .context = &walk } };
	uint64_t bias, base = auxv(&walk, AT_BASE);
	const struct cw_elf_file *program = add_program(&walk, &bias);
	const struct cw_segment *dynamic = program ? cw_elf_segment(program, PT_DYNAMIC) : NULL;
	uint64_t rendezvous =
		dynamic ? cw_link_map_rendezvous(&walk.map, dynamic->address + bias, bias) : 0;

	if (rendezvous)
		cw_link_map_walk(&walk.map, rendezvous);
	/* With no interpreter, the program may be the dynamic linker itself. */
	if (base || (dynamic && !rendezvous))
		cw_link_map_search(&walk.map, base ? base : bias);
	add_linker(&walk, program, bias);
	cw_elf_file_close(walk.map.program);
	cw_map_deinit(&walk.map.seen);
}
