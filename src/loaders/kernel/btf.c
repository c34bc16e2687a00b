#include "loaders/kernel/btf.h"

#include "base/cursor.h"

enum {
	MAGIC = 0xeb9f,
	TYPE_SIZE = 12,
	MEMBER_SIZE = 12,
	/* Of the types that one look-up visits: damaged ones may contain themselves. */
	BUDGET = 256,
};

enum kind {
	INT = 1,
	POINTER,
	ARRAY,
	STRUCT,
	UNION,
	ENUM,
	FORWARD,
	TYPEDEF,
	VOLATILE,
	CONST,
	RESTRICT,
	FUNCTION,
	PROTOTYPE,
	VARIABLE,
	SECTION,
	FLOAT,
	DECLARATION_TAG,
	TYPE_TAG,
	ENUM64,
	KIND_COUNT,
};

/* What follows a type's record: so many bytes, and so many more for each of its items. */
static const struct {
	uint8_t fixed, each;
} tails[KIND_COUNT] = {
	[INT] = { 4 },        [ARRAY] = { 12 },      [STRUCT] = { 0, 12 },
	[UNION] = { 0, 12 },  [ENUM] = { 0, 8 },     [PROTOTYPE] = { 0, 8 },
	[VARIABLE] = { 4 },   [SECTION] = { 0, 12 }, [DECLARATION_TAG] = { 4 },
	[ENUM64] = { 0, 12 },
};

struct type {
	uint32_t name, kind, item_count;
	uint32_t size_or_type;
	bool has_bit_fields; /* a member's offset then has a width in its top byte */
	const uint8_t *items;
};

static struct type parse_type(const struct cw_btf *btf, size_t offset)
{
	const uint8_t *at = btf->types.data + offset;
	uint32_t info = (uint32_t)cw_load(at + 4, 4, btf->big_endian);

	return (struct type){ .name = (uint32_t)cw_load(at, 4, btf->big_endian),
			      .kind = info >> 24 & 0x7f,
			      .item_count = info & 0xffffff,
			      .size_or_type = (uint32_t)cw_load(at + 8, 4, btf->big_endian),
			      .has_bit_fields = info >> 31,
			      .items = at + TYPE_SIZE };
}

static struct type type_numbered(const struct cw_btf *btf, uint64_t number)
{
	if (!number || number > btf->offsets.count)
		return (struct type){ 0 };
	return parse_type(btf, btf->offsets.items[number - 1]);
}

static bool is_named(const struct cw_btf *btf, uint64_t name, const char *wanted, size_t length)
{
	return name + length < btf->strings.size && !btf->strings.data[name + length] &&
	       memcmp(btf->strings.data + name, wanted, length) == 0;
}

/* The ranges of the types and of the strings, counted from the header's start. */
static bool parse_header(struct cw_bytes bytes, bool big_endian, struct cw_range parts[static 2])
{
	struct cw_cursor cursor = cw_cursor_over(bytes, big_endian);

	if (cw_take(&cursor, 2) != MAGIC || cw_take(&cursor, 1) != 1)
		return false;

	uint64_t size = cw_take_at(&cursor, 4, 4);
	for (size_t i = 0; i < 2; i++) {
		parts[i].start = size + cw_take(&cursor, 4);
		parts[i].end = parts[i].start + cw_take(&cursor, 4);
	}
	return !cursor.failed && size >= CW_BTF_HEADER_SIZE && size <= UINT8_MAX &&
	       parts[0].start < parts[0].end && parts[0].end <= parts[1].start;
}

uint64_t cw_btf_whole_size(struct cw_bytes bytes, bool big_endian)
{
	struct cw_range parts[2];

	return parse_header(bytes, big_endian, parts) ? parts[1].end : 0;
}

static bool index_types(struct cw_btf *btf)
{
	size_t at = 0;

	while (at + TYPE_SIZE <= btf->types.size) {
		struct type type = parse_type(btf, at);

		if (!type.kind || type.kind >= KIND_COUNT ||
		    !cw_vector_push(&btf->offsets, (uint32_t)at))
			return false;
		if (type.kind == STRUCT && type.name &&
		    !cw_vector_push(&btf->structures, (uint32_t)btf->offsets.count))
			return false;
		at += TYPE_SIZE + tails[type.kind].fixed +
		      (size_t)tails[type.kind].each * type.item_count;
	}
	return at == btf->types.size;
}

bool cw_btf_parse(struct cw_btf *btf, struct cw_bytes bytes, bool big_endian)
{
	struct cw_range parts[2];

	*btf = (struct cw_btf){ .big_endian = big_endian };
	if (!parse_header(bytes, big_endian, parts) || parts[1].end > bytes.size)
		return false;
	btf->types = (struct cw_bytes){ bytes.data + parts[0].start,
					(size_t)(parts[0].end - parts[0].start) };
	btf->strings = (struct cw_bytes){ bytes.data + parts[1].start,
					  (size_t)(parts[1].end - parts[1].start) };
	if (index_types(btf))
		return true;
	cw_btf_deinit(btf);
	return false;
}

void cw_btf_deinit(struct cw_btf *btf)
{
	cw_vector_deinit(&btf->offsets);
	cw_vector_deinit(&btf->structures);
}

static uint64_t find_member(const struct cw_btf *btf, uint64_t number, const char *path,
			    unsigned *budget)
{
	struct type type = type_numbered(btf, number);
	size_t length = strcspn(path, ".");

	if (!*budget)
		return CW_NO_MEMBER;
	--*budget;
	if ((type.kind >= TYPEDEF && type.kind <= RESTRICT) || type.kind == TYPE_TAG)
		return find_member(btf, type.size_or_type, path, budget);
	for (size_t i = 0; (type.kind == STRUCT || type.kind == UNION) && i < type.item_count;
	     i++) {
		const uint8_t *member = type.items + i * MEMBER_SIZE;
		uint64_t name = cw_load(member, 4, btf->big_endian);
		uint64_t inner_type = cw_load(member + 4, 4, btf->big_endian);
		uint64_t bits = cw_load(member + 8, 4, btf->big_endian);
		uint64_t inner = CW_NO_MEMBER;

		if (!name)
			inner = find_member(btf, inner_type, path, budget);
		else if (is_named(btf, name, path, length))
			inner = path[length]
					? find_member(btf, inner_type, path + length + 1, budget)
					: 0;
		if (inner != CW_NO_MEMBER)
			return (type.has_bit_fields ? bits & 0xffffff : bits) / 8 + inner;
	}
	return CW_NO_MEMBER;
}

/* Structures of different files may share a name, so the first that has the member counts. */
uint64_t cw_btf_offset(const struct cw_btf *btf, const char *structure, const char *path)
{
	size_t length = strlen(structure);
	uint64_t offset = CW_NO_MEMBER;
	unsigned budget = BUDGET;

	for (size_t i = 0; i < btf->structures.count && offset == CW_NO_MEMBER; i++)
		if (is_named(btf, type_numbered(btf, btf->structures.items[i]).name, structure,
			     length))
			offset = find_member(btf, btf->structures.items[i], path, &budget);
	return offset;
}

uint64_t cw_btf_size(const struct cw_btf *btf, const char *structure)
{
	CW_EACH (number, btf->structures) {
		struct type type = type_numbered(btf, *number);
		if (is_named(btf, type.name, structure, strlen(structure)))
			return type.size_or_type;
	}
	return 0;
}
