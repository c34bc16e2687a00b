#include "values/print.h"

#include "base/cursor.h"
#include "base/text.h"
#include "values/array.h"
#include "values/container.h"
#include "values/literals.h"
#include "values/print_number.h"

#include <inttypes.h>

enum {
	MAX_STRING = 4096,
	MAX_NESTING = 12,
	MAX_VIRTUAL_BASES = 16,
};

struct cw_print_limits {
	size_t string, elements;
	long text; /* no further member or element is begun beyond this */
	unsigned levels;
};

static const struct cw_print_limits brief = {
	.string = 200, .elements = 16, .text = 600, .levels = 1
};
static const struct cw_print_limits ample = {
	.string = MAX_STRING, .elements = 200, .text = 8192, .levels = 4
};

static const char *const absences[] = {
	[CW_OPTIMIZED_OUT] = "<optimized out>",
	[CW_UNAVAILABLE] = "<unavailable>",
	[CW_SYNTHETIC] = "<synthetic pointer>",
	[CW_NOT_ALLOCATED] = "<not allocated>",
};

/* The functions that return a presence have written nothing unless it is CW_PRESENT. */
static void print_if_absent(struct cw_printing *printing, enum cw_presence presence)
{
	if (presence != CW_PRESENT)
		fputs(absences[presence], printing->out);
}

bool cw_begin_item(struct cw_printing *printing, size_t *count, size_t limit)
{
	fputs(*count ? ", " : "", printing->out);
	if ((*count)++ < limit && ftell(printing->out) < printing->limits->text)
		return true;
	fputs("...", printing->out);
	return false;
}

static void print_text(struct cw_printing *printing, const void *text, uint64_t length)
{
	size_t limit = printing->limits->string;

	cw_write_quoted(printing->out, (struct cw_bytes){ text, CW_MIN(length, limit) }, '"');
	fputs(length > limit ? "..." : "", printing->out);
}

static enum cw_presence print_characters(struct cw_printing *printing, struct cw_typed_value first,
					 uint64_t count)
{
	uint8_t text[MAX_STRING + 1];
	size_t size = CW_MIN(count, printing->limits->string + 1);
	enum cw_presence presence = cw_place_read(first.context->space, first.place, text, size);

	if (presence == CW_PRESENT)
		print_text(printing, text, strnlen((const char *)text, size));
	return presence;
}

bool cw_print_string(struct cw_printing *printing, struct cw_typed_value first, uint64_t count)
{
	uint8_t text[MAX_STRING * 4];
	uint64_t width = cw_type_size(first.type) ?: 1;
	size_t shown = CW_MIN(count, printing->limits->string);

	if (width > 4 || cw_read_value(first, text, shown * width) != CW_PRESENT)
		return false;
	if (width == 1) {
		print_text(printing, text, count);
		return true;
	}
	cw_write_wide_string(printing->out, (struct cw_bytes){ text, shown * width }, width,
			     first.context->space->dump->big_endian);
	fputs(count > shown ? "..." : "", printing->out);
	return true;
}

bool cw_print_counted_string(struct cw_printing *printing, struct cw_typed_value pointer,
			     struct cw_typed_value length)
{
	uint64_t address, count;

	return cw_as_integer(pointer, &address) && cw_as_integer(length, &count) &&
	       cw_print_string(printing, cw_value_at(pointer, (struct cw_type){ 0 }, address),
			       count);
}

static bool has_printer(struct cw_typed_value value)
{
	const char *name = cw_type_name(value.type);

	CW_EACH (list, value.context->printers)
		for (const struct cw_printer *printer = *list; printer->prefix; printer++)
			if (*printer->prefix && cw_starts_with(name, printer->prefix))
				return true;
	return false;
}

/* Whether it would show more than an ellipsis or <unavailable>. */
static bool can_show(struct cw_printing *printing, struct cw_typed_value target)
{
	enum cw_type_kind kind = cw_type_kind(target.type);
	uint8_t byte;

	if (kind == CW_TYPE_VOID || kind == CW_TYPE_FUNCTION ||
	    cw_read_value(target, &byte, 1) != CW_PRESENT)
		return false;
	return kind != CW_TYPE_STRUCT || has_printer(target) ||
	       (printing->levels && !cw_type_is_incomplete(target.type));
}

void cw_print_pointee(struct cw_printing *printing, struct cw_typed_value target)
{
	fprintf(printing->out, "0x%" PRIx64, target.place.address);
	if (!can_show(printing, target))
		return;
	fputs(" -> ", printing->out);
	cw_print(printing, target);
}

static enum cw_presence print_pointer(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct cw_value_context *context = pointer.context;
	const struct cw_dump *dump = context->space->dump;
	uint8_t bytes[8];
	enum cw_presence presence = cw_read_value(pointer, bytes, dump->word);

	if (presence != CW_PRESENT)
		return presence;
	uint64_t address = cw_load(bytes, dump->word, dump->big_endian);
	struct cw_typed_value target = address ? cw_dereference(pointer) : cw_void_value(pointer);
	CW_SCOPED_ARENA(scratch);
	const char *text = cw_type_is_char(target.type)
				   ? cw_space_read_string(context->space, address,
							  printing->limits->string + 1, &scratch)
				   : NULL;

	if (text)
		print_text(printing, text, strlen(text));
	else if (cw_type_kind(pointer.type) == CW_TYPE_REFERENCE && printing->levels &&
		 can_show(printing, target))
		cw_print(printing, target);
	else if (printing->nesting == 1 && cw_type_kind(target.type) == CW_TYPE_STRUCT)
		cw_print_pointee(printing, target);
	else
		fprintf(printing->out, "0x%" PRIx64, address);
	if (cw_type_kind(pointer.type) == CW_TYPE_POINTER &&
	    cw_type_kind(target.type) == CW_TYPE_FUNCTION) {
		struct cw_source_frames frames =
			cw_symbols_lookup(context->symbols, address & ~dump->arch->mode_bits);

		if (frames.count && frames.items[frames.count - 1].function)
			fprintf(printing->out, " <%s>", frames.items[frames.count - 1].function);
	}
	return CW_PRESENT;
}

static void print_dimension(struct cw_printing *printing, struct cw_typed_value element,
			    const struct cw_dimension *dimension, size_t rank)
{
	size_t printed = 0;

	if (rank == 1 && dimension->stride == 1 && cw_type_is_char(element.type)) {
		print_if_absent(printing, print_characters(printing, element, dimension->count));
		return;
	}
	fputc('{', printing->out);
	while (printed < dimension->count &&
	       cw_begin_item(printing, &printed,
			     dimension->stride ? printing->limits->elements : 0)) {
		if (rank > 1)
			print_dimension(printing, element, dimension + 1, rank - 1);
		else
			cw_print(printing, element);
		element.place.address += dimension->stride;
	}
	fputc('}', printing->out);
}

void cw_print_elements(struct cw_printing *printing, struct cw_typed_value first, uint64_t count)
{
	/* Values of no size have nothing to read, so any stride lists them. */
	print_dimension(printing, first,
			&(struct cw_dimension){ count, cw_type_size(first.type) ?: 1 }, 1);
}

static enum cw_presence print_array(struct cw_printing *printing, struct cw_typed_value value)
{
	struct cw_array array;
	enum cw_presence presence = cw_as_array(value, &array);

	if (presence != CW_PRESENT)
		return presence;
	if (cw_type_kind(value.type) == CW_TYPE_STRING)
		return array.rank ? print_characters(printing, array.first, array.dimensions->count)
				  : CW_UNAVAILABLE;
	if (array.rank && !array.is_unbounded)
		print_dimension(printing, array.first, array.dimensions, array.rank);
	else
		fputs("{...}", printing->out);
	return CW_PRESENT;
}

struct members {
	size_t count;
	const void
		*virtual_bases[MAX_VIRTUAL_BASES]; /* that were shown, as several may share one */
	size_t virtual_base_count;
};

static bool is_new_virtual_base(struct members *members, struct cw_type type)
{
	for (size_t i = 0; i < members->virtual_base_count; i++)
		if (members->virtual_bases[i] == type.plain.addr)
			return false;
	if (members->virtual_base_count == MAX_VIRTUAL_BASES)
		return false;
	members->virtual_bases[members->virtual_base_count++] = type.plain.addr;
	return true;
}

/* The members of bases and of anonymous members count as the struct's own. False when cut short. */
static bool print_members(struct cw_printing *printing, struct cw_typed_value whole,
			  struct members *members, unsigned nesting)
{
	if (cw_is_void(whole) || nesting > MAX_NESTING)
		return cw_begin_item(printing, &members->count, 0);
	CW_EACH_MEMBER(member, whole.type)
	{
		struct cw_typed_value part = member.is_variant_part
						     ? cw_active_variant(whole, &member)
						     : cw_listed_member(whole, &member);

		if (--whole.context->budget < 0)
			return cw_begin_item(printing, &members->count, 0);
		if (member.is_artificial)
			continue;
		if (!member.name) {
			if ((member.is_variant_part || cw_type_kind(part.type) == CW_TYPE_STRUCT) &&
			    !print_members(printing, part, members, nesting + 1))
				return false;
			continue;
		}
		if (!cw_begin_item(printing, &members->count, SIZE_MAX))
			return false;
		fprintf(printing->out, ".%s = ", member.name);
		cw_print(printing, part);
	}
	for (struct cw_member base = { 0 }; cw_next_virtual_base(whole.type, &base);)
		if (is_new_virtual_base(members, base.type) &&
		    !print_members(printing, cw_virtual_base(whole, &base), members, nesting + 1))
			return false;
	return true;
}

static void print_struct(struct cw_printing *printing, struct cw_typed_value value)
{
	if (!printing->levels || cw_type_is_incomplete(value.type)) {
		fputs("{...}", printing->out);
		return;
	}
	printing->levels--;
	fputc('{', printing->out);
	print_members(printing, value, &(struct members){ 0 }, 0);
	fputc('}', printing->out);
	printing->levels++;
}

static enum cw_presence print_plain(struct cw_printing *printing, struct cw_typed_value value)
{
	/* Ada packs values of any type into bit fields. */
	switch (value.place.bits ? CW_TYPE_NUMBER : cw_type_kind(value.type)) {
	case CW_TYPE_NUMBER:
	case CW_TYPE_ENUM:
		return cw_print_number(printing->out, value);
	case CW_TYPE_POINTER:
	case CW_TYPE_REFERENCE:
		return print_pointer(printing, value);
	case CW_TYPE_ARRAY:
	case CW_TYPE_STRING:
		return print_array(printing, value);
	case CW_TYPE_STRUCT:
		print_struct(printing, value);
		return CW_PRESENT;
	default:
		return CW_UNAVAILABLE;
	}
}

void cw_print_item(struct cw_printing *printing, struct cw_typed_value item)
{
	unsigned levels = printing->levels;

	printing->levels = CW_MAX(levels, 1);
	cw_print(printing, item);
	printing->levels = levels;
}

struct listing {
	struct cw_printing *printing;
	size_t count;
};

static bool list_item(struct cw_item_visit *visit, struct cw_typed_value key,
		      struct cw_typed_value item)
{
	struct listing *listing = visit->context;
	struct cw_printing *printing = listing->printing;

	fputs(listing->count ? "" : "{", printing->out);
	if (!cw_begin_item(printing, &listing->count, printing->limits->elements))
		return false;
	if (visit->is_map) {
		fputc('[', printing->out);
		cw_print_item(printing, key);
		fputs("] = ", printing->out);
	}
	cw_print_item(printing, item);
	return true;
}

static bool print_container(struct cw_printing *printing, struct cw_typed_value container)
{
	static const char *const endings[] = {
		[CW_VISIT_TOO_LONG] = "...",
		[CW_VISIT_DAMAGED] = "<damaged>",
		[CW_VISIT_NOT_DUMPED] = "<unavailable>",
	};
	struct listing listing = { printing };
	struct cw_item_visit visit = { list_item, &listing };

	if (!cw_visit_container(container, &visit))
		return false;
	fputs(listing.count ? "" : "{", printing->out);
	if (endings[visit.state])
		fprintf(printing->out, "%s%s", listing.count ? ", " : "", endings[visit.state]);
	fputc('}', printing->out);
	return true;
}

struct characters {
	uint8_t text[MAX_STRING + 1];
	size_t count, limit;
};

static bool take_character(struct cw_item_visit *visit, struct cw_typed_value key,
			   struct cw_typed_value item)
{
	struct characters *characters = visit->context;

	(void)key;
	return cw_read_value(item, &characters->text[characters->count], 1) == CW_PRESENT &&
	       ++characters->count <= characters->limit;
}

bool cw_print_container_as_string(struct cw_printing *printing, struct cw_typed_value container)
{
	struct characters characters = { .limit = printing->limits->string };
	struct cw_item_visit visit = { take_character, &characters };

	if (!cw_visit_container(container, &visit) ||
	    (visit.state && characters.count <= characters.limit))
		return false;
	print_text(printing, characters.text, characters.count);
	return true;
}

bool cw_dereference_smart(struct cw_typed_value pointer, struct cw_typed_value *ret)
{
	const char *name = cw_type_name(pointer.type);

	CW_EACH (list, pointer.context->printers)
		for (const struct cw_printer *printer = *list; printer->prefix; printer++)
			if (printer->dereference && cw_starts_with(name, printer->prefix) &&
			    printer->dereference(pointer, ret))
				return true;
	return false;
}

static bool try_printers(struct cw_printing *printing, struct cw_typed_value value)
{
	enum cw_type_kind kind = cw_type_kind(value.type);
	const char *name = cw_type_name(value.type);

	if (kind != CW_TYPE_STRUCT && kind != CW_TYPE_POINTER)
		return false;
	CW_EACH (list, value.context->printers)
		for (const struct cw_printer *printer = *list; printer->prefix; printer++)
			if (printer->print && cw_starts_with(name, printer->prefix) &&
			    printer->print(printing, value))
				return true;
	return print_container(printing, value);
}

void cw_print(struct cw_printing *printing, struct cw_typed_value value)
{
	if (++printing->nesting > MAX_NESTING)
		fputs("...", printing->out);
	else if (!try_printers(printing, value))
		print_if_absent(printing, print_plain(printing, value));
	printing->nesting--;
}

/* A string or a reference may have no address left, and yet a value. */
static bool print_synthetic(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct cw_typed_value target = cw_dereference(pointer);

	if (cw_presence_of(target) != CW_PRESENT)
		return false;
	if (cw_type_kind(pointer.type) == CW_TYPE_POINTER)
		return cw_type_is_char(target.type) && target.place.assembled &&
		       print_characters(printing, target, CW_MAX_ASSEMBLED) == CW_PRESENT;
	cw_print(printing, target);
	return true;
}

static const char *value_text(struct cw_typed_value value, const struct cw_print_limits *limits,
			      struct cw_arena *arena)
{
	enum cw_presence presence = cw_presence_of(value);
	char *text = NULL;
	size_t size;

	if (presence != CW_PRESENT && presence != CW_SYNTHETIC)
		return absences[presence];

	struct cw_printing printing = { open_memstream(&text, &size), limits,
					.levels = limits->levels };
	if (!printing.out) {
		cw_note_out_of_memory();
		return NULL;
	}
	if (presence == CW_PRESENT)
		cw_print(&printing, value);
	else if (!print_synthetic(&printing, value))
		print_if_absent(&printing, presence);
	if (fclose(printing.out) || !text)
		cw_note_out_of_memory();

	/* The names of members have no bound of their own. */
	const char *copy =
		cw_arena_strndup(arena, text, 2 * (size_t)limits->text + 8 * limits->string);
	free(text);
	return copy;
}

const char *cw_value_text(struct cw_typed_value value, struct cw_arena *arena)
{
	return value_text(value, &brief, arena);
}

const char *cw_long_value_text(struct cw_typed_value value, struct cw_arena *arena)
{
	return value_text(value, &ample, arena);
}
