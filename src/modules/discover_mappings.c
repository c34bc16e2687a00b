/* Finds modules among the mappings, by their paths or by the headers that they begin with. */
#include "modules/discover.h"
#include "modules/layout.h"
#include "modules/places.h"

enum {
	/* With paths at hand, only a packer or the program's own loader leaves more to find. */
	FEW_PROBES = 256,
	MANY_PROBES = 16384,
	MAX_SONAME = 255,
};

/* Neighbouring mappings of one file, and whatever lies between them. */
struct run {
	const struct cw_mapping *first, *last;
	unsigned access; /* of any of them */
};

static const struct cw_mapping *end_of_mappings(const struct cw_space *space)
{
	return space->dump->mappings.items + space->dump->mappings.count;
}

static struct run run_from(const struct cw_space *space, const struct cw_mapping *first)
{
	enum {
		MAX_STRANGERS = 4
	};
	struct run run = { first, first, first->access };

	for (const struct cw_mapping *next = first + 1;
	     next < end_of_mappings(space) && next - run.last <= MAX_STRANGERS; next++) {
		if (!cw_maps_file(next))
			continue;
		if (strcmp(next->path, first->path) != 0 ||
		    (!next->file_offset && run.last->file_offset))
			break;
		run.last = next;
		run.access |= next->access;
	}
	return run;
}

typedef bool fit_test(const struct cw_space *space, const struct cw_elf_file *file, uint64_t bias);

static struct cw_module *add_if_loaded(struct cw_space *space, const struct cw_mapping *mapping,
				       fit_test *fits)
{
	uint64_t start = mapping->range.start;
	const struct cw_elf_file *dumped = cw_dumped_headers(space, start);

	if (!dumped ||
	    !fits(space, dumped, start - cw_page_start(space, cw_elf_extent(dumped).start)))
		return NULL;
	return cw_add_module(space, (struct cw_sighting){ mapping->path, { start }, dumped });
}

/* Whether the mapping's first bytes were dumped. An unreadable page is dumped as zeros. */
static bool start_is_known(const struct cw_space *space, const struct cw_mapping *mapping)
{
	uint64_t magic;

	return cw_dump_read_number(space->dump, mapping->range.start, SELFMAG, &magic) && magic;
}

/* The file on disk tells where in the run it was loaded, if it is still the same file. */
static bool add_by_file(struct cw_space *space, struct run run, const struct cw_elf_file *file)
{
	const struct cw_segment *lowest = cw_elf_segment(file, PT_LOAD);

	for (const struct cw_mapping *mapping = run.first; mapping <= run.last; mapping++) {
		if (!cw_maps_file(mapping) ||
		    mapping->file_offset != cw_page_start(space, lowest->offset))
			continue;
		uint64_t bias = cw_bias_at(space, file, mapping->range.start);
		struct cw_sighting sighting = { mapping->path, cw_loaded_range(space, file, bias) };
		if (cw_fits_mappings(space, file, bias))
			return cw_add_module(space, sighting);
	}
	return false;
}

static void add_without_headers(struct cw_space *space, struct run run)
{
	const char *path = run.first->path;

	if (!(run.access & (CW_EXECUTE | CW_ACCESS_UNKNOWN)))
		return;

	struct cw_elf_file *file = cw_peek_in_target(space, path);
	bool added = file && cw_is_loadable(space, file) && add_by_file(space, run, file);
	/* A loaded file has code and then data of its own, where a data file has one kind only. */
	bool looks_loaded =
		(run.access & CW_EXECUTE) || (run.first != run.last && !run.first->file_offset &&
					      (run.access & CW_WRITE || strstr(path, ".so")));

	cw_elf_file_close(file);
	if (!added && looks_loaded)
		cw_add_module(space,
			      (struct cw_sighting){
				      path, { run.first->range.start, run.last->range.end } });
}

static bool add_by_headers(struct cw_space *space, struct run run, fit_test *fits)
{
	bool added = false;

	for (const struct cw_mapping *mapping = run.first; mapping <= run.last; mapping++) {
		/* Further into a file, a header belongs to a library that an archive holds. */
		if (!cw_maps_file(mapping) ||
		    (mapping->file_offset && (mapping->access & CW_WRITE)))
			continue;
		if (!added || !cw_space_module_at(space, mapping->range.start))
			added |= add_if_loaded(space, mapping, fits) != NULL;
	}
	return added;
}

static void discover_in_run(struct cw_space *space, struct run run)
{
	if (add_by_headers(space, run, cw_fits_mappings))
		return;
	/* A process can take the right to execute away from all of a module. */
	if (!run.first->file_offset && start_is_known(space, run.first))
		add_by_headers(space, run, cw_is_mapped_exactly);
	else
		add_without_headers(space, run);
}

/* Another module may lie in a gap between the segments of one, but not in a segment. */
static bool continues_module(const struct cw_space *space, const struct cw_mapping *mapping)
{
	const struct cw_module *module = cw_space_module_at(space, mapping->range.start);

	if (!module)
		return false;

	const struct cw_mapping *first = cw_dump_mapping_at(space->dump, module->range.start);
	const struct cw_elf_file *layout = module->files->layout;
	return (cw_maps_file(first) && strcmp(first->path, mapping->path) == 0) ||
	       (layout && cw_elf_segment_at(layout, mapping->range.start - module->bias));
}

bool cw_discover_in_mappings(struct cw_space *space)
{
	struct run run = { 0 };

	CW_EACH (mapping, space->dump->mappings) {
		if (!cw_maps_file(mapping) || (run.last && mapping <= run.last) ||
		    continues_module(space, mapping))
			continue;
		run = run_from(space, mapping);
		discover_in_run(space, run);
	}
	return run.last;
}

/* A header lies in the code's mapping or shortly before it. */
static bool is_near_code(const struct cw_space *space, const struct cw_mapping *mapping)
{
	enum {
		REACH = 3
	};

	for (int i = 0; i < REACH && mapping + i < end_of_mappings(space); i++)
		if (mapping[i].access & (CW_EXECUTE | CW_ACCESS_UNKNOWN))
			return true;
	/* gcore leaves code out altogether. */
	return !space->dump->mappings_complete;
}

static const char *dumped_soname(struct cw_space *space, const struct cw_module *module)
{
	const struct cw_segment *dynamic = cw_elf_segment(module->files->dumped, PT_DYNAMIC);
	uint64_t strings = 0, name = 0, tag, value;
	size_t word = space->dump->word;
	char text[MAX_SONAME + 1];

	for (size_t i = 0; dynamic && i < CW_MAX_DYNAMIC_ENTRIES; i++) {
		uint64_t entry = dynamic->address + module->bias + 2 * word * i;
		if (!cw_dump_read_number(space->dump, entry, word, &tag) || tag == DT_NULL ||
		    !cw_dump_read_number(space->dump, entry + word, word, &value))
			break;
		if (tag == DT_STRTAB)
			strings = cw_range_has(module->range, value) ? value : value + module->bias;
		if (tag == DT_SONAME)
			name = value;
	}

	size_t size = name ? cw_dump_read(space->dump, strings + name, text, sizeof(text)) : 0;
	return size && memchr(text, 0, size) ? cw_arena_strdup(&space->private->arena, text) : NULL;
}

/* Where a program moved its own code to huge pages, its data is still mapped from the file. */
static void find_name(struct cw_space *space, struct cw_module *module,
		      const struct cw_mapping *mapping)
{
	for (; mapping < end_of_mappings(space) && mapping->range.start < module->range.end;
	     mapping++) {
		if (cw_maps_file(mapping)) {
			cw_name_module(space, module, mapping->path);
			return;
		}
	}

	const char *soname = dumped_soname(space, module);
	if (soname)
		module->name = cw_base_name(soname);
}

void cw_discover_in_memory(struct cw_space *space, bool paths_known)
{
	size_t probes = paths_known ? FEW_PROBES : MANY_PROBES;

	CW_EACH (mapping, space->dump->mappings) {
		uint64_t start = mapping->range.start;
		if (mapping->path || (mapping->access & CW_WRITE) ||
		    !(mapping->access & (CW_READ | CW_ACCESS_UNKNOWN)) ||
		    !is_near_code(space, mapping) || cw_space_module_at(space, start))
			continue;
		if (!probes--)
			return;

		struct cw_module *module = add_if_loaded(space, mapping, cw_fits_mappings);
		if (module)
			find_name(space, module, mapping);
	}
}
