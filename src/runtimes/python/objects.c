#include "runtimes/python/objects.h"

enum {
	MAX_TYPE_NAME = 200,
	HEAP_TYPE = 1 << 9, /* in a type's flags */
	STR_SUBCLASS = 1 << 28,
	/* A str's state, from its kind's first bit on. The kind is the size of a character. */
	KIND_MASK = 7,
	COMPACT = 1 << 3,
	ASCII = 1 << 4,
	MAX_UTF8_SIZE = 4,
};

const struct cw_python_type *cw_python_type_of(struct cw_python *python, uint64_t object)
{
	static const struct cw_python_type unknown = { .name = "?" };
	uint64_t address = cw_python_word(python, object, CW_PY_OBJECT_TYPE);
	const struct cw_python_type *known = cw_map_get(&python->type_names, address);

	if (known)
		return known;

	uint64_t flags = cw_python_word(python, address, CW_PY_TYPE_FLAGS);
	struct cw_python_type type = {
		.name = cw_space_read_string(python->space,
					     cw_python_word(python, address, CW_PY_TYPE_NAME),
					     MAX_TYPE_NAME, &python->arena),
		.is_static = !(flags & HEAP_TYPE),
		.is_str = flags & STR_SUBCLASS,
	};
	known = type.name ? cw_arena_copy(&python->arena, &type, 1, sizeof(type)) : NULL;
	if (known && cw_map_put(&python->type_names, address, known))
		return known;
	python->failed = true;
	return &unknown;
}

bool cw_python_is(struct cw_python *python, uint64_t object, const char *type)
{
	const struct cw_python_type *actual = cw_python_type_of(python, object);

	return actual->is_static && !strcmp(actual->name, type);
}

static struct cw_bytes fail(struct cw_python *python)
{
	python->failed = true;
	return (struct cw_bytes){ (const uint8_t *)"", 0 };
}

static struct cw_bytes copy(struct cw_python *python, uint64_t address, size_t size,
			    struct cw_arena *arena)
{
	uint8_t *data = CW_NEW(arena, uint8_t, size + 1);

	if (!data || cw_space_read(python->space, address, data, size) != size)
		return fail(python);
	return (struct cw_bytes){ data, size };
}

/* A file name's bytes that were not UTF-8 became U+DC80 to U+DCFF, and become bytes again. */
static uint8_t *put_utf8(uint8_t *out, uint32_t point)
{
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*out = (uint8_t)point;
		return out + 1;
	}

	unsigned rest = 1U + (point >= 0x800) + (point >= 0x10000);
	*out++ = (uint8_t)(0xff80U >> rest | point >> 6 * rest);
	while (rest--)
		*out++ = (uint8_t)(0x80 | (point >> 6 * rest & 0x3f));
	return out;
}

struct cw_bytes cw_python_str(struct cw_python *python, uint64_t object, size_t limit,
			      struct cw_arena *arena)
{
	if (!cw_python_type_of(python, object)->is_str)
		return fail(python);

	uint32_t state = (uint32_t)cw_python_int(python, object, CW_PY_STR_STATE) >>
			 python->offsets[CW_PY_STR_KIND_BIT];
	uint64_t length = cw_python_word(python, object, CW_PY_STR_LENGTH);
	size_t width = state & KIND_MASK, count = (size_t)CW_MIN(length, limit);
	uint64_t data =
		object + python->offsets[state & ASCII ? CW_PY_STR_ASCII_DATA : CW_PY_STR_DATA];

	if (!(state & COMPACT))
		data = cw_python_word(python, object, CW_PY_STR_DATA);
	if (width != 1 && width != 2 && width != 4)
		return fail(python);

	struct cw_bytes units = copy(python, data, count * width, arena);
	if (state & ASCII)
		return units;

	uint8_t *start = CW_NEW(arena, uint8_t, count * MAX_UTF8_SIZE + 1), *end = start;
	if (!start)
		return fail(python);
	for (size_t at = 0; at < units.size; at += width)
		end = put_utf8(end, (uint32_t)cw_load(units.data + at, width, false));
	return (struct cw_bytes){ start, (size_t)(end - start) };
}

struct cw_bytes cw_python_bytes(struct cw_python *python, uint64_t object, size_t limit,
				struct cw_arena *arena)
{
	if (!cw_python_is(python, object, "bytes"))
		return fail(python);

	uint64_t size = cw_python_word(python, object, CW_PY_OBJECT_SIZE);
	return copy(python, object + python->offsets[CW_PY_BYTES_DATA], (size_t)CW_MIN(size, limit),
		    arena);
}
