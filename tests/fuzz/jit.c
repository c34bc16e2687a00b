/* What a JIT compiler says of its code: the input is a perf map, and also a registered object. */
#include "fuzz.h"

#include "runtimes/jit/gdb_interface.h"
#include "runtimes/jit/names.h"
#include "runtimes/jit/perf_map.h"

#include <string.h>

struct image {
	struct cw_memory memory;
	struct cw_bytes bytes;
};

static size_t read_image(struct cw_memory *memory, uint64_t address, void *buffer, size_t size)
{
	struct cw_bytes bytes = ((struct image *)memory)->bytes;

	if (address >= bytes.size)
		return 0;
	size = CW_MIN(size, bytes.size - (size_t)address);
	memcpy(buffer, bytes.data + address, size);
	return size;
}

static void check_functions(const cw_jit_functions *functions)
{
	CW_SCOPED_ARENA(arena);

	CW_EACH (function, *functions) {
		const struct cw_jit_function *found =
			cw_jit_function_at(functions, function->range.start);
		const char *symbol = cw_arena_strndup(&arena, (const char *)function->name.data,
						      function->name.size);

		EXPECT(found && found->age >= function->age &&
		       cw_range_has(found->range, function->range.start));
		if (!symbol)
			return;

		struct cw_source_frame frame = cw_jit_name(symbol, &arena);
		fuzz_touch(frame.function);
		fuzz_touch(frame.file);
	}
}

void fuzz_jit(struct cw_bytes input)
{
	cw_jit_functions map = { 0 };
	struct image image = { { .read = read_image }, input };
	struct cw_dump dump = { .memory = &image.memory };
	struct cw_jit_objects objects = { 0 };

	cw_parse_perf_map(input, &map);
	check_functions(&map);
	cw_vector_deinit(&map);

	if (cw_vector_push(&objects.list,
			   (struct cw_jit_object){ { 0, UINT64_MAX }, { 0, input.size } }))
		check_functions(&cw_jit_object_at(&dump, &objects, 0)->functions);
	cw_jit_objects_deinit(&objects);
}
