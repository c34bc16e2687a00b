#include "modules/discover/candidate.h"

#include "modules/find/search_path.h"
#include "modules/layout.h"

enum {
	MAX_MODULES = 32768
};

static bool exists(struct cw_space *space, const char *path)
{
	struct cw_elf_file *file = cw_peek_in_target(space, path);
	bool found = file;

	cw_elf_file_close(file);
	return found;
}

/* /proc/PID/maps, which gcore and minidump writers copy, writes a newline as \012. */
static void unescape_newlines(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

static bool names_vdso(const char *path)
{
	return strcmp(path, CW_VDSO_NAME) == 0 || cw_starts_with(path, "linux-gate.so") ||
	       cw_starts_with(path, "linux-vdso");
}

void cw_name_module(struct cw_space *space, struct cw_module *module, const char *path)
{
	char *copy = cw_arena_strdup(&space->private->arena, path);

	if (!copy || !copy[0])
		return;
	if (strstr(copy, "\\012") && !exists(space, copy))
		unescape_newlines(copy);

	/* A file may really have such a name. */
	size_t length = strlen(copy), mark = strlen(CW_DELETED_MARK);
	module->deleted = length > mark && strcmp(copy + length - mark, CW_DELETED_MARK) == 0 &&
			  !exists(space, copy);
	if (module->deleted)
		copy[length - mark] = '\0';
	module->is_vdso = names_vdso(copy);
	module->path = module->is_vdso ? NULL : copy;
	module->name = cw_base_name(copy);
}

/* Keeps the list sorted and disjoint: a module ends where the next begins, at the latest. */
static struct cw_module *insert(struct cw_space *space, struct cw_range range)
{
	if (range.start >= range.end)
		return NULL;
	if (space->modules.count >= MAX_MODULES) {
		cw_warn(&space->warnings, "only the first %d modules are read", MAX_MODULES);
		return NULL;
	}

	struct cw_module_files *files = CW_NEW(&space->private->arena, struct cw_module_files, 1);
	if (!files || !cw_vector_reserve(&space->modules, 1))
		return NULL;

	struct cw_module *before = cw_vector_floor(&space->modules, range.start);
	if (before && before->range.start == range.start)
		return NULL;
	if (before)
		before->range.end = CW_MIN(before->range.end, range.start);

	struct cw_module *slot = before ? before + 1 : space->modules.items;
	size_t after = (size_t)(space->modules.items + space->modules.count++ - slot);
	if (after)
		range.end = CW_MIN(range.end, slot->range.start);
	memmove(slot + 1, slot, after * sizeof(*slot));
	*slot = (struct cw_module){ .range = range, .files = files, .name = "" };
	return slot;
}

struct cw_module *cw_add_module(struct cw_space *space, struct cw_module_candidate candidate)
{
	const struct cw_elf_file *dumped = candidate.dumped;

	if (dumped) {
		candidate.placed = true;
		candidate.bias =
			candidate.range.start - cw_page_start(space, cw_elf_extent(dumped).start);
		if (!candidate.range.end)
			candidate.range.end = cw_loaded_range(space, dumped, candidate.bias).end;
	}

	struct cw_module *module = insert(space, candidate.range);
	if (!module)
		return NULL;
	module->bias = candidate.placed ? candidate.bias : candidate.range.start;
	module->files->placed = candidate.placed;
	module->files->dynamic = candidate.dynamic;
	module->files->dumped = dumped;
	cw_name_module(space, module, candidate.path);
	if (dumped) {
		module->build_id = dumped->build_id;
		cw_module_learn(space, module, dumped);
	}
	return module;
}
