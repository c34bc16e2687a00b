#include "fmt/source_names.h"

#include "base/text.h"
#include "fmt/clean_text.h"

#include <inttypes.h>

enum {
	MAX_COMPONENTS = 8
};

/* In `by_ending`, in place of the one path that ends so. */
static const char several[] = "";

/* Where the component before `ending` starts. */
static const char *extend(const char *path, const char *ending)
{
	const char *slash = ending > path ? memrchr(path, '/', (size_t)(ending - path) - 1) : NULL;

	return slash ? slash + 1 : path;
}

static uint64_t key_of(const char *ending)
{
	return cw_hash(CW_HASH_SEED, ending, strlen(ending));
}

void cw_add_source(struct cw_source_names *names, const char *path)
{
	if (!path || cw_map_get(&names->added, (uintptr_t)path))
		return;
	cw_map_put(&names->added, (uintptr_t)path, path);

	const char *ending = path + strlen(path);
	for (int i = 0; i < MAX_COMPONENTS && ending > path; i++) {
		ending = extend(path, ending);

		const char *known = cw_map_get(&names->by_ending, key_of(ending));
		cw_map_put(&names->by_ending, key_of(ending),
			   known && strcmp(known, path) != 0 ? several : path);
	}
}

/* Whether every package has a file or folder of that name. */
static bool is_commonplace(const char *ending)
{
	static const char *const starts[] = { "mod.r",     "lib.r",     "index.j",
					      "__init__.", "__main__.", "src/lib.r" };

	for (size_t i = 0; i < CW_COUNT(starts); i++)
		if (cw_starts_with(ending, starts[i]))
			return true;
	return false;
}

const char *cw_source_phrase(struct cw_arena *arena, const struct cw_source_names *names,
			     const char *path, uint32_t line)
{
	if (!path)
		return "";

	const char *ending = extend(path, path + strlen(path));
	while (ending > path &&
	       (is_commonplace(ending) ||
		(names && cw_map_get(&names->by_ending, key_of(ending)) == several)))
		ending = extend(path, ending);
	return cw_printable(arena,
			    line ? cw_arena_printf(arena, "%s:%" PRIu32, ending, line) : ending);
}

void cw_source_names_deinit(struct cw_source_names *names)
{
	cw_map_deinit(&names->by_ending);
	cw_map_deinit(&names->added);
}
