#include "values/print.h"

#include "base/cursor.h"
#include "base/text.h"
#include "values/array.h"
#include "values/literals.h"
#include "values/print_number.h"

#include <inttypes.h>

enum {
	MAX_STRING = 200,
	MAX_TEXT = 600, /* no further member or element is begun beyond this */
	MAX_NESTING = 8,
};

/* The functions that return a presence have written nothing unless it is CW_PRESENT. */
static void print_if_absent(struct cw_printing *printing, enum cw_presence presence)
{
	static const char *const texts[] = {
		[CW_OPTIMIZED_OUT] = "<optimized out>",
		[CW_UNAVAILABLE] = "<unavailable>",
		[CW_SYNTHETIC] = "<synthetic pointer>",
		[CW_NOT_ALLOCATED] = "<not allocated>",
	};

	if (presence != CW_PRESENT)
		fputs(texts[presence], printing->out);
}

bool cw_begin_item(struct cw_printing *printing, size_t *count, size_t limit)
{
	fputs(*count ? ", " : "", printing->out);
	if ((*count)++ < limit && ftell(printing->out) < MAX_TEXT)
		return true;
	fputs("...", printing->out);
	return false;
}

static void print_text(struct cw_printing *printing, const void *text, uint64_t length)
{
	cw_write_quoted(printing->out, (struct cw_bytes){ text, CW_MIN(length, MAX_STRING) }, '"');
	fputs(length > MAX_STRING ? "..." : "", printing->out);
}

static enum cw_presence print_characters(struct cw_printing *printing, struct cw_typed_value first,
					 uint64_t count)
{
	uint8_t text[MAX_STRING + 1];
	size_t size = CW_MIN(count, sizeof(text));
	enum cw_presence presence = cw_place_read(first.context->space, first.place, text, size);

	if (presence == CW_PRESENT)
		print_text(printing, text, strnlen((const char *)text, size));
	return presence;
}

bool cw_print_counted_string(struct cw_printing *printing, struct cw_typed_value pointer,
			     struct cw_typed_value length)
{
	uint8_t text[MAX_STRING];
	uint64_t address, count;

	if (!cw_as_integer(pointer, &address) || !cw_as_integer(length, &count) ||
	    cw_read_value(cw_value_at(pointer, pointer.type, address), text,
			  CW_MIN(count, MAX_STRING)) != CW_PRESENT)
		return false;
	print_text(printing, text, count);
	return true;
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
	const char *text = cw_type_is_char(target.type)
				   ? cw_space_read_string(context->space, address, MAX_STRING + 1,
							  &context->scratch)
				   : NULL;

	if (text)
		print_text(printing, text, strlen(text));
	else if (cw_type_kind(pointer.type) == CW_TYPE_REFERENCE && !printing->in_struct &&
		 !cw_type_is_incomplete(target.type) &&
		 cw_read_value(target, bytes, 1) == CW_PRESENT)
		cw_print(printing, target);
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
	       cw_begin_item(printing, &printed, dimension->stride ? CW_MAX_PRINTED_ELEMENTS : 0)) {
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

/* The members of bases and of anonymous members count as the struct's own. False when cut short. */
static bool print_members(struct cw_printing *printing, struct cw_typed_value whole, size_t *count,
			  unsigned nesting)
{
	CW_EACH_MEMBER(member, whole.type)
	{
		struct cw_typed_value part = cw_listed_member(whole, &member);

		if (member.is_variant_part || --whole.context->budget < 0)
			return cw_begin_item(printing, count, 0);
		if (member.is_artificial)
			continue;
		if (!member.name) {
			if (cw_type_kind(part.type) == CW_TYPE_STRUCT && nesting < MAX_NESTING &&
			    !print_members(printing, part, count, nesting + 1))
				return false;
			continue;
		}
		if (!cw_begin_item(printing, count, SIZE_MAX))
			return false;
		fprintf(printing->out, ".%s = ", member.name);
		cw_print(printing, part);
	}
	return true;
}

/* Only one level of structs is shown. */
static void print_struct(struct cw_printing *printing, struct cw_typed_value value)
{
	if (printing->in_struct || cw_type_is_incomplete(value.type)) {
		fputs("{...}", printing->out);
		return;
	}
	printing->in_struct = true;
	fputc('{', printing->out);
	print_members(printing, value, &(size_t){ 0 }, 0);
	fputc('}', printing->out);
	printing->in_struct = false;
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

static bool try_printers(struct cw_printing *printing, struct cw_typed_value value)
{
	const char *name = cw_type_name(value.type);

	CW_EACH (list, value.context->printers)
		for (const struct cw_printer *printer = *list; printer->print; printer++)
			if (cw_starts_with(name, printer->prefix) &&
			    printer->print(printing, value))
				return true;
	return false;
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
		       print_characters(printing, target, UINT64_MAX) == CW_PRESENT;
	cw_print(printing, target);
	return true;
}

const char *cw_value_text(struct cw_typed_value value, struct cw_arena *arena)
{
	char text[2 * MAX_TEXT + 4 * MAX_STRING] = "";
	struct cw_printing printing = { .out = fmemopen(text, sizeof(text) - 1, "w") };
	enum cw_presence presence = cw_presence_of(value);

	if (!printing.out) {
		cw_note_out_of_memory();
		return NULL;
	}
	if (presence == CW_PRESENT)
		cw_print(&printing, value);
	else if (presence != CW_SYNTHETIC || !print_synthetic(&printing, value))
		print_if_absent(&printing, presence);
	fclose(printing.out);
	return cw_arena_strdup(arena, text);
}
