/* Code that was compiled at run time. Nothing is read until a stack leads outside every module. */
#include "runtimes/runtime.h"

#include "base/text_scan.h"
#include "runtimes/jit/gdb_interface.h"
#include "runtimes/jit/names.h"
#include "runtimes/jit/perf_map.h"
#include "symbols/provider.h"

struct jit {
	struct cw_space *space;
	struct cw_jit_objects objects;
	bool has_sought_map;
	cw_jit_functions map;
	struct cw_arena arena;
};

static void *open_jit(struct cw_space *space, struct cw_symbols *symbols)
{
	struct jit *jit = cw_alloc(1, sizeof(*jit));

	if (jit) {
		jit->space = space;
		cw_find_jit_objects(space, symbols, &jit->objects);
	}
	return jit;
}

static void close_jit(void *opened)
{
	struct jit *jit = opened;

	cw_jit_objects_deinit(&jit->objects);
	cw_vector_deinit(&jit->map);
	cw_arena_deinit(&jit->arena);
	free(jit);
}

/* A dump that corewalk wrote has its names with it, and its time is not the process's. */
static const cw_jit_functions *perf_map(struct jit *jit)
{
	struct cw_space *space = jit->space;

	if (jit->has_sought_map)
		return &jit->map;
	jit->has_sought_map = true;
	if (space->search.jit_map) {
		cw_parse_perf_map(cw_bytes_of(space->search.jit_map), &jit->map);
		if (!jit->map.count)
			cw_warn(&space->warnings,
				"--jit-map is not used: none of its lines is START SIZE NAME");
	} else if (!space->dump->is_own) {
		cw_read_own_perf_map(space, &jit->arena, &jit->map);
	}
	return &jit->map;
}

static struct cw_bytes name_at(struct jit *jit, uint64_t address)
{
	struct cw_dump *dump = jit->space->dump;
	const struct cw_jit_object *object = cw_jit_object_at(dump, &jit->objects, address);
	const struct cw_code_name *stored = cw_vector_floor(&dump->code_names, address);
	const struct cw_jit_function *function =
		object ? cw_jit_function_at(&object->functions, address) : NULL;

	if (!function)
		function = cw_jit_function_at(perf_map(jit), address);
	if (function)
		return function->name;
	return cw_bytes_of(stored && stored->address == address ? stored->symbol : "");
}

static struct cw_source_frames lookup(void *jit, uint64_t address, struct cw_arena *arena)
{
	struct cw_bytes name = name_at(jit, address);
	const char *symbol =
		name.size ? cw_arena_strndup(arena, (const char *)name.data, name.size) : NULL;
	struct cw_source_frame *frame = symbol ? CW_NEW(arena, struct cw_source_frame, 1) : NULL;

	if (frame)
		*frame = cw_jit_name(symbol, arena);
	return (struct cw_source_frames){ frame, frame != NULL };
}

static struct cw_range eh_frame(void *opened, uint64_t address)
{
	struct jit *jit = opened;
	const struct cw_jit_object *object =
		cw_jit_object_at(jit->space->dump, &jit->objects, address);

	return object ? object->eh_frame : (struct cw_range){ 0 };
}

static const struct cw_generated_code generated = { open_jit, close_jit, lookup, eh_frame };
static const struct cw_symbol_provider symbols = { .generated = &generated };

const struct cw_runtime cw_jit_runtime = {
	.name = "JIT code",
	.symbols = &symbols,
};
