#include "symbols/dwarf/names.h"

#include "symbols/demangle.h"
#include "symbols/dwarf/attribute.h"
#include "symbols/dwarf/die.h"

#include <dwarf.h>

enum {
	MAX_HOPS = 16,
	MAX_QUALIFIERS = 32,
	MAX_DEPTH = 1024,
};

/* A namespace, type or function with DIEs inside it. */
struct holder {
	uint64_t offset, end;
	uint32_t parent; /* CW_NONE at the top */
	uint32_t tag;
};

/* DIEs do not point to their parents: this is all of a unit's holders, in order. */
struct cw_outline {
	const struct holder *items;
	size_t count;
};

/* What a DIE and those that it refers to say; the first to say a thing counts. */
struct description {
	const char *name, *linkage_name;
	bool demangles; /* the linkage name says it all */
	bool is_external;
	/* The last of them, which lies where the source declares the thing. */
	struct cw_dwarf_unit *unit;
	uint64_t offset;
};

static bool is_holder(unsigned tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

struct outliner {
	CW_VECTOR(struct holder) holders;
	uint32_t current;
	bool opened_holder[MAX_DEPTH];
	size_t depth;
};

static void leave_children(struct outliner *outliner, uint64_t end)
{
	if (!outliner->depth || !outliner->opened_holder[--outliner->depth] ||
	    !outliner->holders.items)
		return;
	outliner->holders.items[outliner->current].end = end;
	outliner->current = outliner->holders.items[outliner->current].parent;
}

static bool enter_children(struct outliner *outliner, uint64_t offset, unsigned tag)
{
	struct holder holder = { offset, UINT64_MAX, outliner->current, tag };

	outliner->opened_holder[outliner->depth++] = is_holder(tag);
	if (!is_holder(tag))
		return true;
	outliner->current = (uint32_t)outliner->holders.count;
	return cw_vector_push(&outliner->holders, holder);
}

static struct cw_outline *make_outline(const struct cw_dwarf_unit *unit)
{
	struct cw_cursor cursor = cw_dwarf_unit_cursor(unit, unit->first_die);
	struct cw_arena *arena = &unit->reader->arena;
	struct outliner outliner = { .current = CW_NONE };
	bool ok = true;

	while (ok && cw_cursor_left(&cursor) && outliner.depth < MAX_DEPTH) {
		uint64_t offset = cursor.pos;
		const struct cw_abbreviation *abbreviation = cw_die_start(unit, &cursor);
		if (!abbreviation) {
			leave_children(&outliner, offset);
			continue;
		}
		cw_die_skip(unit, &cursor, abbreviation);
		if (abbreviation->has_children)
			ok = enter_children(&outliner, offset, abbreviation->tag);
	}

	struct cw_outline outline = { cw_arena_copy(arena, outliner.holders.items,
						    outliner.holders.count, sizeof(struct holder)),
				      outliner.holders.count };
	cw_vector_deinit(&outliner.holders);
	return ok && outline.items ? cw_arena_copy(arena, &outline, 1, sizeof(outline)) : NULL;
}

static const struct holder *holder_of(struct cw_dwarf_unit *unit, uint64_t offset)
{
	if (!unit->outline)
		unit->outline = make_outline(unit);
	if (!unit->outline)
		return NULL;

	const struct holder *holder = cw_vector_floor(unit->outline, offset - 1);
	while (holder && holder->end <= offset)
		holder = holder->parent == CW_NONE ? NULL : &unit->outline->items[holder->parent];
	return holder;
}

static bool read_die(const struct cw_dwarf_unit *unit, uint64_t offset, struct cw_die *die)
{
	struct cw_cursor cursor = cw_dwarf_unit_cursor(unit, offset);
	const struct cw_abbreviation *abbreviation = cw_die_start(unit, &cursor);

	if (abbreviation)
		cw_die_read(unit, &cursor, abbreviation, die);
	return abbreviation && !cursor.failed;
}

static struct description describe(struct cw_dwarf_unit *unit, uint64_t offset)
{
	struct description found = { 0 };
	struct cw_die die;

	for (int hop = 0; unit && hop < MAX_HOPS && read_die(unit, offset, &die); hop++) {
		if (!found.linkage_name) {
			found.linkage_name = cw_die_string(unit, &die, CW_AT_LINKAGE_NAME);
			found.demangles = found.linkage_name && cw_demangles(found.linkage_name);
		}
		if (!found.name && !found.demangles)
			found.name = cw_die_string(unit, &die, CW_AT_NAME);
		found.is_external |= cw_die_constant(&die, CW_AT_EXTERNAL) != 0;
		found.unit = unit;
		found.offset = offset;

		uint64_t origin = cw_die_reference(unit, &die, CW_AT_ORIGIN);
		unit = cw_dwarf_unit_of(unit, origin);
		offset = origin & ~CW_REFERENCE_IN_ALT;
	}
	return found;
}

static bool has_flat_names(const struct cw_dwarf_unit *unit)
{
	enum {
		LANGUAGE_C17 = 0x2c
	};
	uint64_t language = cw_die_constant(&unit->root, CW_AT_LANGUAGE);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17 || language == DW_LANG_Go ||
	       language == DW_LANG_Mips_Assembler;
}

/* Written as the demangler would, though the number that it gives a lambda is not known. */
static const char *name_of_holder(const struct holder *holder, const char *name, const char *inner)
{
	if (name && name[0] != '<' && name[0] != '.')
		return name;
	if (holder->tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	if (strncmp(inner, "operator()", strlen("operator()")) == 0 || strstr(inner, "<lambda>"))
		return "{lambda}";
	return "{unnamed type}";
}

/* gcc gives no mangled name to a function that other files cannot call. */
static const char *qualify(struct description inner, struct cw_arena *arena)
{
	const char *name = inner.name;

	for (int i = 0; name && i < MAX_QUALIFIERS && !has_flat_names(inner.unit); i++) {
		const struct holder *holder = holder_of(inner.unit, inner.offset);
		if (!holder)
			break;
		inner = describe(inner.unit, holder->offset);
		if (!inner.unit)
			break;
		if (inner.demangles) {
			const char *whole = cw_function_name(arena, inner.linkage_name);
			return whole ? cw_arena_printf(arena, "%s::%s", whole, name) : NULL;
		}
		name = cw_arena_printf(arena, "%s::%s", name_of_holder(holder, inner.name, name),
				       name);
	}
	return name;
}

/* The first of a function's ranges is the one that it starts in. */
static uint64_t entry_of(const struct cw_dwarf_unit *unit, uint64_t offset)
{
	cw_owned_range_vector ranges = { 0 };
	struct cw_die die;

	if (read_die(unit, offset, &die))
		cw_die_ranges(unit, &die, 0, &ranges);

	uint64_t entry = ranges.count ? ranges.items[0].start : 0;
	cw_vector_deinit(&ranges);
	return entry;
}

struct cw_debug_name cw_dwarf_name(struct cw_dwarf_unit *unit, uint64_t reference)
{
	struct cw_dwarf_unit *home = cw_dwarf_unit_of(unit, reference);
	uint64_t offset = reference & ~CW_REFERENCE_IN_ALT;
	struct description found = describe(home, offset);

	if (!home || !found.unit)
		return (struct cw_debug_name){ 0 };
	return (struct cw_debug_name){
		.function = found.demangles ? NULL : qualify(found, &unit->reader->arena),
		.symbol = found.linkage_name ? found.linkage_name : found.name,
		.entry = entry_of(home, offset),
		.is_external = found.is_external,
	};
}
