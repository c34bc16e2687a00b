#include "symbols/dwarf/merged.h"

#include "base/sort.h"
#include "base/text.h"
#include "symbols/dwarf/attribute.h"
#include "symbols/dwarf/die.h"

#include <dwarf.h>

enum {
	MAX_HOPS = 16,
	MAX_PARAMETERS = 64,
	MAX_TWINS = 1 << 18, /* in one unit */
};

/* Hashes of the types of a function's result and parameters. */
struct prototype {
	uint64_t loose;       /* all pointers are alike */
	uint64_t exact;       /* and the number of its variables */
	uint64_t declaration; /* a reference to the DIE that they are from */
	bool is_external;
	bool may_be_empty; /* it has no result and no variable */
};

struct codeless {
	struct prototype prototype;
	uint64_t name;
};

struct die_reader {
	struct cw_dwarf_unit *unit;
	struct cw_cursor cursor; /* after the DIE */
	const struct cw_abbreviation *abbreviation;
	struct cw_die die;
};

static bool read_next(struct die_reader *reader)
{
	reader->abbreviation = cw_die_start(reader->unit, &reader->cursor);
	if (reader->abbreviation)
		cw_die_read(reader->unit, &reader->cursor, reader->abbreviation, &reader->die);
	return reader->abbreviation && !reader->cursor.failed;
}

static bool read_at(struct die_reader *reader, struct cw_dwarf_unit *near, uint64_t reference)
{
	reader->unit = cw_dwarf_unit_of(near, reference);
	if (!reader->unit)
		return false;
	reader->cursor = cw_dwarf_unit_cursor(reader->unit, reference & ~CW_REFERENCE_IN_ALT);
	return read_next(reader);
}

static void add_type(struct prototype *prototype, const struct die_reader *typed)
{
	uint64_t type = cw_die_reference(typed->unit, &typed->die, CW_AT_TYPE);
	struct die_reader reader = { typed->unit };
	uint64_t pointers = 0;

	for (int hop = 0; hop < MAX_HOPS && read_at(&reader, reader.unit, type); hop++) {
		unsigned tag = reader.abbreviation->tag;
		if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
		    tag == DW_TAG_rvalue_reference_type)
			pointers++;
		else if (tag != DW_TAG_typedef && tag != DW_TAG_const_type &&
			 tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type)
			break;
		type = cw_die_reference(reader.unit, &reader.die, CW_AT_TYPE);
	}

	uint64_t exact[] = { pointers, type }, loose = pointers ? 1 : type;
	prototype->exact = cw_hash(prototype->exact, exact, sizeof(exact));
	prototype->loose = cw_hash(prototype->loose, &loose, sizeof(loose));
}

static struct prototype prototype_of(struct cw_dwarf_unit *unit, uint64_t reference)
{
	struct prototype prototype = { CW_HASH_SEED, CW_HASH_SEED };
	struct die_reader reader = { unit };

	for (int hop = 0; reference; hop++) {
		if (hop == MAX_HOPS || !read_at(&reader, reader.unit, reference))
			return (struct prototype){ 0 };
		prototype.declaration = reference;
		prototype.is_external |= cw_die_constant(&reader.die, CW_AT_EXTERNAL) != 0;
		reference = cw_die_reference(reader.unit, &reader.die, CW_AT_ORIGIN);
	}
	if (!prototype.declaration)
		return (struct prototype){ 0 };
	add_type(&prototype, &reader);
	prototype.may_be_empty = !cw_die_has(&reader.die, CW_AT_TYPE);

	/* The parameters come before any child that has children. */
	bool has_more = reader.abbreviation->has_children;
	for (int i = 0; has_more && i < MAX_PARAMETERS && read_next(&reader); i++) {
		if (reader.abbreviation->tag == DW_TAG_formal_parameter)
			add_type(&prototype, &reader);
		if (reader.abbreviation->tag == DW_TAG_variable) {
			prototype.exact++;
			prototype.may_be_empty = false;
		}
		has_more = !reader.abbreviation->has_children;
	}
	return prototype;
}

struct matcher {
	struct cw_dwarf_unit *unit;
	struct cw_built_table *table;
	CW_VECTOR(struct codeless) codeless; /* sorted */
	struct cw_map prototypes;            /* by reference */
	struct cw_map with_code;             /* the declarations of the functions that have any */
	struct cw_arena arena;
};

static bool read_prototypes(struct matcher *matcher)
{
	CW_EACH (scope, matcher->table->scopes) {
		if (cw_map_get(&matcher->prototypes, scope->name))
			continue;

		struct prototype read = prototype_of(matcher->unit, scope->name);
		const void *kept = cw_arena_copy(&matcher->arena, &read, 1, sizeof(read));
		if (!kept || !cw_map_put(&matcher->prototypes, scope->name, kept) ||
		    !cw_map_put(&matcher->with_code, read.declaration, kept))
			return false;
	}
	return true;
}

static bool add_twins(struct matcher *matcher, struct cw_scope *scope)
{
	struct cw_built_table *table = matcher->table;
	const struct prototype *own = cw_map_get(&matcher->prototypes, scope->name);
	const struct codeless *last = cw_vector_floor(&matcher->codeless, own->loose);
	size_t left = last && own->declaration ? (size_t)(last - matcher->codeless.items) + 1 : 0;

	while (left-- && table->twins.count < MAX_TWINS) {
		const struct codeless *other = &matcher->codeless.items[left];
		if (other->prototype.loose != own->loose)
			break;

		/* A function also has no code if it is empty: then only its symbol can tell. */
		bool is_same = other->prototype.exact == own->exact && !own->may_be_empty &&
			       !cw_map_get(&matcher->with_code, other->prototype.declaration);
		if (other->prototype.declaration == own->declaration ||
		    (!is_same && (!other->prototype.is_external || scope->parent != CW_NONE)))
			continue;

		struct cw_unit_twin twin = { (uint64_t)(scope - table->scopes.items), other->name,
					     is_same ? CW_TWIN_HAS_SAME_TYPE
						     : CW_TWIN_HAS_LIKE_TYPE };
		scope->flags |= CW_SCOPE_HAS_TWINS;
		if (!cw_vector_push(&table->twins, twin))
			return false;
	}
	return true;
}

/* gcc records its flags. Link-time optimisation leaves all kinds of functions without code. */
static bool may_have_merged(const struct cw_dwarf_unit *unit)
{
	const char *producer = cw_die_string(unit, &unit->root, CW_AT_PRODUCER), *level = NULL;

	if (!producer || !cw_starts_with(producer, "GNU ") ||
	    cw_starts_with(producer, "GNU GIMPLE") || strstr(producer, " -fno-ipa-icf"))
		return false;
	for (const char *flag = producer; (flag = strstr(flag, " -O")); flag = level)
		level = flag + strlen(" -O");
	if (!strstr(producer, " -") || strstr(producer, " -fipa-icf"))
		return true;
	return level && *level && !strchr(" 01g", *level);
}

bool cw_dwarf_find_merged(struct cw_dwarf_unit *unit, const uint64_t *codeless, size_t count,
			  struct cw_built_table *table)
{
	struct matcher matcher = { unit, table };

	if (!count || !may_have_merged(unit))
		return true;

	bool ok = read_prototypes(&matcher);
	for (size_t i = 0; ok && i < count; i++)
		ok = cw_vector_push(
			&matcher.codeless,
			(struct codeless){ prototype_of(unit, codeless[i]), codeless[i] });
	ok = ok && cw_vector_sort_by_key(&matcher.codeless);
	CW_EACH (scope, table->scopes)
		ok = ok && add_twins(&matcher, scope);
	cw_vector_deinit(&matcher.codeless);
	cw_map_deinit(&matcher.prototypes);
	cw_map_deinit(&matcher.with_code);
	cw_arena_deinit(&matcher.arena);
	return ok;
}
