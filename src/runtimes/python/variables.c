#include "runtimes/python/variables.h"

#include "runtimes/python/code.h"
#include "runtimes/python/objects.h"
#include "runtimes/python/repr.h"

enum {
	MAX_VARIABLES = 256,
	MAX_NAME = 200,
	VARIABLE_ARGUMENTS = 4, /* a code object's flags, for *args and **kwargs */
	VARIABLE_KEYWORDS = 8,
	IN_CELL = 0x40 | 0x80, /* a local's kinds: a closure shares it */
};

struct slot {
	const char *name;
	bool is_in_cell;
};

struct slots {
	struct slot items[MAX_VARIABLES];
	size_t count;
};

static void add_slots(struct cw_python *python, uint64_t code, enum cw_python_field field,
		      struct slots *slots, struct cw_arena *arena)
{
	uint64_t names = cw_python_word(python, code, field);
	uint64_t count = cw_python_word(python, names, CW_PY_OBJECT_SIZE);

	for (uint64_t i = 0; i < count && slots->count < MAX_VARIABLES && !python->failed; i++) {
		uint64_t name =
			cw_python_item(python, names + python->offsets[CW_PY_TUPLE_ITEMS], i);

		slots->items[slots->count++] = (struct slot){
			(const char *)cw_python_str(python, name, MAX_NAME, arena).data,
			.is_in_cell = field != CW_PY_CODE_LOCAL_NAMES
		};
	}
}

static void list_slots(struct cw_python *python, uint64_t code, struct slots *slots,
		       struct cw_arena *arena)
{
	add_slots(python, code, CW_PY_CODE_LOCAL_NAMES, slots, arena);
	if (python->build.minor <= 10) {
		add_slots(python, code, CW_PY_CODE_CELL_NAMES, slots, arena);
		add_slots(python, code, CW_PY_CODE_FREE_NAMES, slots, arena);
		return;
	}

	struct cw_bytes kinds = cw_python_bytes(
		python, cw_python_word(python, code, CW_PY_CODE_LOCAL_KINDS), slots->count, arena);
	for (size_t i = 0; i < kinds.size; i++)
		slots->items[i].is_in_cell = kinds.data[i] & IN_CELL;
}

static uint64_t count_arguments(struct cw_python *python, uint64_t code)
{
	int32_t flags = cw_python_int(python, code, CW_PY_CODE_FLAGS);

	return (uint64_t)cw_python_int(python, code, CW_PY_CODE_ARGUMENTS) +
	       (uint64_t)cw_python_int(python, code, CW_PY_CODE_KEYWORD_ARGUMENTS) +
	       !!(flags & VARIABLE_ARGUMENTS) + !!(flags & VARIABLE_KEYWORDS);
}

/* By name, because before 3.11 an argument that a closure shares moves to a later slot. */
static bool is_argument(const struct slots *slots, uint64_t arguments, const char *name)
{
	for (size_t i = 0; i < CW_MIN(arguments, slots->count); i++)
		if (!strcmp(slots->items[i].name, name))
			return true;
	return false;
}

void cw_python_read_variables(struct cw_python *python, uint64_t frame, struct cw_arena *arena,
			      struct cw_frame_details *details)
{
	struct slots slots = { 0 };

	python->failed = false;

	uint64_t code = cw_python_code_of(python, frame), arguments = count_arguments(python, code);
	list_slots(python, code, &slots, arena);
	if (python->failed || !slots.count)
		return;
	details->variables.items = CW_NEW(arena, struct cw_variable, slots.count);
	for (size_t i = 0; details->variables.items && i < slots.count; i++) {
		uint64_t object = cw_python_untag(
			cw_python_item(python, frame + python->offsets[CW_PY_FRAME_LOCALS], i));

		if (object && slots.items[i].is_in_cell && cw_python_is(python, object, "cell"))
			object = cw_python_word(python, object, CW_PY_CELL_VALUE);
		if (!object)
			continue;
		details->variables.items[details->variables.count++] = (struct cw_variable){
			.name = slots.items[i].name,
			.type = cw_arena_strdup(arena, cw_python_type_of(python, object)->name),
			.value = cw_python_repr(python, object, arena),
			.argument = is_argument(&slots, arguments, slots.items[i].name),
		};
	}
}
