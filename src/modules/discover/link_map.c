/*
 * Finds modules where the dump names no files: from what the kernel told the program, and from the
 * list that the dynamic linker keeps for debuggers. The crash may have damaged that list.
 */
#include "base/map.h"
#include "modules/discover/discover.h"
#include "modules/find/search_path.h"
#include "modules/layout.h"

enum {
	MAX_ENTRIES = 16384,
	/* How far from its start the dynamic linker's data may end, and how much there may be. */
	LINKER_REACH = 4 << 20,
	MAX_LINKER_DATA = 64 << 10,
	MAX_SEGMENT_GAP = 64 << 10,
};

/* The words of `struct link_map` and of `struct r_debug`. */
enum {
	ENTRY_BIAS,
	ENTRY_NAME,
	ENTRY_DYNAMIC,
	ENTRY_NEXT,
	ENTRY_PREVIOUS,
};
enum {
	DEBUG_LIST = 1,
	DEBUG_LINKER_BASE = 4,
};

struct walk {
	struct cw_space *space;
	struct cw_dump *dump;
	/* The program's file, which has what the dump may lack: its headers and constants. */
	struct cw_elf_file *program;
	uint64_t program_bias;
	struct cw_map seen;
};

static uint64_t auxv(const struct walk *walk, uint64_t type)
{
	uint64_t value = 0;

	cw_dump_auxv(walk->dump, type, &value);
	return value;
}

static size_t read_bytes(const struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	size_t got = cw_dump_read(walk->dump, address, buffer, size);

	if (got || !walk->program)
		return got;

	struct cw_bytes bytes =
		cw_elf_first_bytes_at(walk->program, address - walk->program_bias, size);
	if (bytes.size)
		memcpy(buffer, bytes.data, bytes.size);
	return bytes.size;
}

/* The word at that index from `address`; 0 if it is unknown. */
static uint64_t word_at(const struct walk *walk, uint64_t address, size_t index)
{
	size_t word = walk->dump->word;
	uint8_t bytes[8];

	if (read_bytes(walk, address + index * word, bytes, word) != word)
		return 0;
	return cw_load(bytes, word, walk->dump->big_endian);
}

/* NULL for one that is empty or unknown. It reads in steps, to keep a shrunk dump small. */
static const char *string_at(const struct walk *walk, uint64_t address)
{
	enum {
		STEP = 16
	};
	char text[PATH_MAX];

	for (size_t size = 0; address && size + STEP <= sizeof(text);) {
		size_t got = read_bytes(walk, address + size, text + size, STEP);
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
	walk->program_bias = bias;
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
	walk->program = cw_search_finish(&search);
}

/* Opens the program if it can be found, and returns its likeliest path. */
static const char *find_program(struct walk *walk)
{
	const char *executed = string_at(walk, auxv(walk, AT_EXECFN));
	const char *command = command_word(walk, false);

	open_program(walk, executed);
	if (walk->program)
		return executed ? executed : command;
	/* What was executed may be a script, whose interpreter then leads the command. */
	open_program(walk, command);
	return walk->program || !executed ? command : executed;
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
	if (!candidate.dumped && walk->program) {
		candidate.range = cw_loaded_range(space, walk->program, walk->program_bias);
	} else if (!candidate.dumped && mapping) {
		candidate.range.start = mapping->range.start;
		candidate.range.end = guess_end(walk, mapping->range.start, entry);
	}

	const struct cw_module *module = known ? NULL : cw_add_module(space, candidate);
	*bias = module && candidate.dumped ? module->bias : walk->program_bias;
	return candidate.dumped ? candidate.dumped : walk->program;
}

/* The address of `struct r_debug`, which the dynamic linker leaves for debuggers; or 0. */
static uint64_t find_rendezvous(const struct walk *walk, uint64_t dynamic, uint64_t bias)
{
	uint64_t found = 0;

	for (size_t i = 0; i < CW_MAX_DYNAMIC_ENTRIES && !found; i++) {
		uint64_t entry = dynamic + 2 * i * walk->dump->word;
		uint64_t tag = word_at(walk, entry, 0), value = word_at(walk, entry, 1);
		if (tag == DT_NULL)
			break;
		if (tag == DT_DEBUG)
			found = value;
		/* Where the section is read-only, it points to a word that is not. */
		else if (tag == DT_MIPS_RLD_MAP)
			found = word_at(walk, cw_space_wrap(walk->space, value + bias), 0);
		else if (tag == DT_MIPS_RLD_MAP_REL)
			found = word_at(walk, cw_space_wrap(walk->space, entry + value), 0);
	}
	return found;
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

static void add_entry(struct walk *walk, uint64_t entry)
{
	struct cw_space *space = walk->space;
	struct cw_module_candidate candidate = { .placed = true,
						 .bias = word_at(walk, entry, ENTRY_BIAS),
						 .dynamic = word_at(walk, entry, ENTRY_DYNAMIC) };

	if (!candidate.dynamic || cw_page_start(space, candidate.bias) != candidate.bias ||
	    cw_space_module_at(space, candidate.dynamic))
		return;
	candidate.path = string_at(walk, word_at(walk, entry, ENTRY_NAME));
	/* The nameless first entry is the program, here one that the dynamic linker was given. */
	if (!candidate.path && !word_at(walk, entry, ENTRY_PREVIOUS) && !auxv(walk, AT_BASE))
		candidate.path = command_word(walk, true);

	find_dumped_headers(walk, &candidate);
	if (!candidate.dumped)
		find_range_without_headers(walk, &candidate);
	if (!cw_space_module_at(space, candidate.range.start))
		cw_add_module(space, candidate);
}

/* Follows one of the two links until the list ends, breaks or meets what was seen before. */
static void follow(struct walk *walk, uint64_t entry, size_t link)
{
	while (entry && walk->seen.count < MAX_ENTRIES && !cw_map_get(&walk->seen, entry)) {
		if (!cw_map_put(&walk->seen, entry, walk)) {
			walk->space->private->arena.failed = true;
			return;
		}
		add_entry(walk, entry);
		entry = word_at(walk, entry, link);
	}
}

/* `address` holds the dynamic linker's base, as both its r_debug and its own entry do. */
static void follow_from_base(struct walk *walk, uint64_t address, uint64_t base)
{
	uint64_t rendezvous = address - DEBUG_LINKER_BASE * (uint64_t)walk->dump->word, version;

	if (cw_dump_read_number(walk->dump, rendezvous, 4, &version) &&
	    (version == 1 || version == 2))
		follow(walk, word_at(walk, rendezvous, DEBUG_LIST), ENTRY_NEXT);

	uint64_t dynamic = word_at(walk, address, ENTRY_DYNAMIC);
	uint64_t previous = word_at(walk, address, ENTRY_PREVIOUS);
	if (dynamic <= base || dynamic - base >= LINKER_REACH || !previous ||
	    word_at(walk, previous, ENTRY_NEXT) != address)
		return;
	follow(walk, address, ENTRY_NEXT);
	follow(walk, previous, ENTRY_PREVIOUS);
}

/* Reaches the list with no help from the program, and from the far side of a break. */
static void search_linker_data(struct walk *walk, uint64_t base)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(walk->dump, base);
	const struct cw_mapping *end = walk->dump->mappings.items + walk->dump->mappings.count;
	size_t word = walk->dump->word;
	uint8_t page[4096];

	while (mapping && mapping < end && !(mapping->access & CW_WRITE))
		mapping++;
	if (!mapping || mapping == end || mapping->range.start - base > LINKER_REACH)
		return;

	uint64_t start = mapping->range.start;
	for (uint64_t at = start; at - start < MAX_LINKER_DATA; at += sizeof(page)) {
		size_t size = cw_dump_read(walk->dump, at, page, sizeof(page));
		for (size_t i = 0; i + word <= size; i += word)
			if (cw_load(page + i, word, walk->dump->big_endian) == base)
				follow_from_base(walk, at + i, base);
		if (size < sizeof(page))
			return;
	}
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
	struct walk walk = { .space = space, .dump = space->dump };
	uint64_t bias, base = auxv(&walk, AT_BASE);
	const struct cw_elf_file *program = add_program(&walk, &bias);
	const struct cw_segment *dynamic = program ? cw_elf_segment(program, PT_DYNAMIC) : NULL;
	uint64_t rendezvous = dynamic ? find_rendezvous(&walk, dynamic->address + bias, bias) : 0;

	if (rendezvous)
		follow(&walk, word_at(&walk, rendezvous, DEBUG_LIST), ENTRY_NEXT);
	/* With no interpreter, the program may be the dynamic linker itself. */
	if (base || (dynamic && !rendezvous))
		search_linker_data(&walk, base ? base : bias);
	add_linker(&walk, program, bias);
	cw_elf_file_close(walk.program);
	cw_map_deinit(&walk.seen);
}
