/* Writes a DWARF type as C would: inside out, around the place where a name would stand. */
#include "values/type_name.h"

#include "values/die.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
	MAX_STEPS = 64,
	MAX_TYPE_TEXT = 200,
};

struct writer {
	struct cw_arena *arena;
	int budget;
	Dwarf_CU *user;
};

static const char *declare(struct writer *writer, Dwarf_Die *typed, const char *declarator);

static const char *concatenate(struct writer *writer, const char *a, const char *b, const char *c)
{
	return cw_arena_printf(writer->arena, "%s%s%s", a, b, c) ?: "";
}

static const char *join(struct writer *writer, const char *left, const char *right)
{
	bool is_spaced = *left && *right && *right != '[' && !strchr("*&", left[strlen(left) - 1]);

	return concatenate(writer, left, is_spaced ? " " : "", right);
}

/* Only C needs the keyword. */
static const char *name_of(struct writer *writer, Dwarf_Die *type)
{
	const char *name = dwarf_diename(type), *keyword = "";
	int tag = dwarf_tag(type);
	int language = cw_dw_language(type, writer->user);

	if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
		keyword = "struct";
	else if (tag == DW_TAG_union_type)
		keyword = "union";
	else if (tag == DW_TAG_enumeration_type)
		keyword = "enum";
	else if (tag == DW_TAG_string_type && !name)
		name = "character";
	bool is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
		    language == DW_LANG_C11 || language == -1;
	return join(writer, is_c || !name ? keyword : "", name ? name : "{...}");
}

static const char *grouped(struct writer *writer, const char *declarator)
{
	return *declarator && strchr("*&", *declarator) ? concatenate(writer, "(", declarator, ")")
							: declarator;
}

static const char *with_dimensions(struct writer *writer, Dwarf_Die *array, unsigned skipped,
				   const char *declarator)
{
	unsigned index = 0;

	CW_EACH_CHILD (range, array) {
		char count[24] = "";
		uint64_t value;

		if (--writer->budget < 0)
			break;
		if (index++ < skipped)
			continue;
		if (cw_dw_count(range, writer->user, &value))
			snprintf(count, sizeof(count), "%" PRIu64, value);
		declarator =
			concatenate(writer, declarator, "[", concatenate(writer, count, "]", ""));
	}
	return declarator;
}

static const char *with_parameters(struct writer *writer, Dwarf_Die *function,
				   const char *declarator)
{
	const char *list = "";

	CW_EACH_CHILD (parameter, function) {
		bool is_variadic = dwarf_tag(parameter) == DW_TAG_unspecified_parameters;

		if (--writer->budget < 0)
			break;
		list = concatenate(writer, list, *list ? ", " : "",
				   is_variadic ? "..." : declare(writer, parameter, ""));
	}
	return concatenate(writer, declarator, "(",
			   concatenate(writer, *list ? list : "void", ")", ""));
}

/* A qualifier follows the star of a pointer, and precedes anything else. */
static const char *qualify(struct writer *writer, Dwarf_Die *type, const char *qualifier,
			   const char *declarator)
{
	Dwarf_Die inner = *type;
	int tag = 0;

	for (int i = 0; i < 4 && cw_dw_follow(&inner, DW_AT_type, &inner); i++) {
		tag = dwarf_tag(&inner);
		if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
		    tag != DW_TAG_restrict_type)
			break;
	}
	if (tag == DW_TAG_pointer_type)
		return declare(writer, type, join(writer, qualifier, declarator));

	const char *text = declare(writer, type, declarator);
	return strncmp(text, qualifier, strlen(qualifier)) ? join(writer, qualifier, text) : text;
}

static const char *spell(struct writer *writer, Dwarf_Die type, const char *declarator)
{
	if (--writer->budget < 0)
		return "...";
	if (!type.addr)
		return join(writer, "void", declarator);
	/* Some languages name their pointers and arrays. */
	switch (dwarf_diename(&type) ? DW_TAG_typedef : dwarf_tag(&type)) {
	case DW_TAG_pointer_type:
		return declare(writer, &type, concatenate(writer, "*", declarator, ""));
	case DW_TAG_reference_type:
		return declare(writer, &type, concatenate(writer, "&", declarator, ""));
	case DW_TAG_rvalue_reference_type:
		return declare(writer, &type, concatenate(writer, "&&", declarator, ""));
	case DW_TAG_const_type:
		return qualify(writer, &type, "const", declarator);
	case DW_TAG_volatile_type:
		return qualify(writer, &type, "volatile", declarator);
	case DW_TAG_restrict_type:
		return qualify(writer, &type, "restrict", declarator);
	case DW_TAG_atomic_type:
		return qualify(writer, &type, "_Atomic", declarator);
	case DW_TAG_array_type:
		return declare(writer, &type,
			       with_dimensions(writer, &type, 0, grouped(writer, declarator)));
	case DW_TAG_subroutine_type:
		return declare(writer, &type,
			       with_parameters(writer, &type, grouped(writer, declarator)));
	default:
		return join(writer, name_of(writer, &type), declarator);
	}
}

/* Spells the type that `typed` has. */
static const char *declare(struct writer *writer, Dwarf_Die *typed, const char *declarator)
{
	Dwarf_Die type;

	return spell(writer, cw_dw_follow(typed, DW_AT_type, &type) ? type : (Dwarf_Die){ 0 },
		     declarator);
}

const char *cw_type_text(struct cw_type type, struct cw_arena *arena)
{
	CW_SCOPED_ARENA(scratch);
	struct writer writer = { &scratch, MAX_STEPS, type.user };
	const char *stars = "", *text;

	for (unsigned i = 0; i < type.pointers; i++)
		stars = concatenate(&writer, stars, "*", "");
	if (type.basic)
		text = join(&writer, type.basic->name, stars);
	else if (type.indexed)
		text = declare(&writer, &type.plain,
			       with_dimensions(&writer, &type.plain, type.indexed,
					       grouped(&writer, stars)));
	else
		text = spell(&writer, type.declared, stars);
	return cw_arena_printf(arena, "%.*s%s", MAX_TYPE_TEXT, text,
			       strlen(text) > MAX_TYPE_TEXT ? "..." : "");
}
