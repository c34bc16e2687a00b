#include "modules/discover/mappings.h"

#include "modules/discover/archives.h"
#include "modules/discover/candidate.h"
#include "modules/find/search_path.h"
#include "modules/layout.h"

enum {
	/* With paths at hand, only a packer or the program's own loader leaves more to find. */
	FEW_PROBES = 256,
	MANY_PROBES = 16384,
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
		MAX_OTHERS_BETWEEN = 4
	};
	struct run run = { first, first, first->access };

	for (const struct cw_mapping *next = first + 1;
	     next < end_of_mappings(space) && next - run.last <= MAX_OTHERS_BETWEEN; next++) {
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
	return cw_add_module(space,
			     (struct cw_module_candidate){ mapping->path, { start }, dumped });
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
		struct cw_module_candidate candidate = { mapping->path,
							 cw_loaded_range(space, file, bias) };
		if (cw_fits_mappings(space, file, bias))
			return cw_add_module(space, candidate);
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
			      (struct cw_module_candidate){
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

static bool add_from_archive(struct cw_space *space, struct run run)
{
	return (run.access & (CW_EXECUTE | CW_ACCESS_UNKNOWN)) &&
	       cw_discover_in_archive(space, run.first, run.last);
}

static void discover_in_run(struct cw_space *space, struct run run)
{
	bool added = add_by_headers(space, run, cw_fits_mappings);

	if (run.first->file_offset) {
		if (!add_from_archive(space, run) && !added)
			add_without_headers(space, run);
		return;
	}
	/* A process can take the right to execute away from all of a module. */
	if (!added && start_is_known(space, run.first))
		add_by_headers(space, run, cw_is_mapped_exactly);
	else if (!added)
		add_without_headers(space, run);
	/* What follows may be a payload that was appended to the file. */
	add_from_archive(space, run);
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

static bool has_path(const struct cw_mapping *mapping, enum cw_path_kind kind)
{
	return cw_maps_file(mapping) && (mapping->path[0] == '/') == (kind == CW_ABSOLUTE_PATH);
}

bool cw_has_mapped_paths(const struct cw_space *space, enum cw_path_kind kind)
{
	CW_EACH (mapping, space->dump->mappings)
		if (has_path(mapping, kind))
			return true;
	return false;
}

void cw_discover_in_mappings(struct cw_space *space, enum cw_path_kind kind)
{
	struct run run = { 0 };

	CW_EACH (mapping, space->dump->mappings) {
		if (!has_path(mapping, kind) || (run.last && mapping <= run.last) ||
		    continues_module(space, mapping))
			continue;
		run = run_from(space, mapping);
		discover_in_run(space, run);
	}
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

/* A packer's own file may lie among the segments of what it unpacked. */
static bool is_in_its_place(const struct cw_module *module, const struct cw_mapping *mapping)
{
	uint64_t last = mapping->range.end - 1 - module->bias;
	uint64_t offset = mapping->file_offset + (mapping->range.end - 1 - mapping->range.start);

	CW_EACH (segment, module->files->dumped->segments)
		if (segment->type == PT_LOAD && last - segment->address == offset - segment->offset)
			return true;
	return false;
}

/* Where a program moved its own code to huge pages, its data is still mapped from the file. */
static void find_name(struct cw_space *space, struct cw_module *module,
		      const struct cw_mapping *mapping)
{
	for (; mapping < end_of_mappings(space) && mapping->range.start < module->range.end;
	     mapping++) {
		if (cw_maps_file(mapping) && is_in_its_place(module, mapping)) {
			cw_name_module(space, module, mapping->path);
			return;
		}
	}

	const char *soname = cw_dumped_soname(space, module);
	if (soname)
		module->name = cw_base_name(soname);
}

/* A packer may unpack a program into the room that it reserved, and leave all of it writable. */
static bool may_begin_module(const struct cw_space *space, const struct cw_mapping *mapping,
			     bool paths_known)
{
	const struct cw_module *module = cw_space_module_at(space, mapping->range.start);
	bool is_data = (mapping->access & CW_WRITE) && !(mapping->access & CW_EXECUTE);

	return (!mapping->path || cw_starts_with(mapping->path, "[anon")) && !is_data &&
	       (mapping->access & (CW_READ | CW_ACCESS_UNKNOWN)) && is_near_code(space, mapping) &&
	       (!module || (paths_known && module->range.start != mapping->range.start));
}

void cw_discover_in_memory(struct cw_space *space, bool paths_known)
{
	size_t probes = paths_known && !space->search.exe ? FEW_PROBES : MANY_PROBES;

	CW_EACH (mapping, space->dump->mappings) {
		if (!may_begin_module(space, mapping, paths_known))
			continue;
		if (!probes--)
			return;

		struct cw_module *module = add_if_loaded(space, mapping, cw_fits_mappings);
		if (module)
			find_name(space, module, mapping);
	}
}
