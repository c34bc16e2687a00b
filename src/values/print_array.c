/* Writes arrays and strings, whose place and shape may be known only at run time. */
#include "values/printer.h"

#include "base/cursor.h"

struct dimension {
	uint64_t count, stride;
};

/* An array as it is in this frame. Its type's expressions read from `descriptor`. */
struct array {
	struct cw_activation frame;
	struct cw_object descriptor, elements;
	struct dimension dimensions[CW_MAX_VALUE_NESTING]; /* the slowest first */
	size_t rank;
};

/* A property of a type is a constant, an expression or a hidden variable. */
static bool read_property(const struct array *array, Dwarf_Die *type, unsigned name, uint64_t *ret)
{
	struct cw_space *space = array->frame.locals->analysis->space;
	struct cw_object object;
	Dwarf_Attribute attribute;
	Dwarf_Die variable, held;
	uint8_t bytes[8];

	if (!dwarf_attr(type, name, &attribute))
		return false;
	if (!dwarf_formref_die(&attribute, &variable))
		return !dwarf_formudata(&attribute, ret) ||
		       cw_compute(&array->frame, &attribute, ret) == CW_PRESENT;

	size_t size = cw_plain_type_of(&variable, &held) ? cw_size_of(&held) : 0;
	if (!size || size > sizeof(bytes))
		return false;
	cw_locate(&array->frame, &variable, size, &object);
	if (cw_object_read(space, &object, 0, bytes, size) != CW_PRESENT)
		return false;
	*ret = cw_load(bytes, size, space->dump->big_endian);
	if (cw_is_signed(&held))
		*ret = (uint64_t)cw_sign_extend(*ret, (unsigned)size * 8);
	return true;
}

/* Leaves `ret` alone if the type does not have it. */
static bool read_optional(const struct array *array, Dwarf_Die *type, unsigned name, uint64_t *ret)
{
	return !dwarf_hasattr(type, name) || read_property(array, type, name, ret);
}

/* Fortran's and Pascal's variables may be mere descriptors. Prints why, if it fails. */
static bool find_elements(struct cw_printer *printer, struct cw_part *part, struct array *array)
{
	uint64_t exists = 1;

	array->frame = *printer->frame;
	array->frame.object = &array->descriptor;
	array->descriptor.in_memory = part->object->in_memory;
	array->descriptor.address = part->object->address + part->offset;
	if (!dwarf_hasattr(&part->type, DW_AT_data_location))
		return true;

	bool is_known =
		read_optional(array, &part->type, DW_AT_allocated, &exists) &&
		read_optional(array, &part->type, DW_AT_associated, &exists) &&
		read_property(array, &part->type, DW_AT_data_location, &array->elements.address);
	if (!is_known || !exists) {
		fputs(exists ? "<unavailable>" : "<not allocated>", printer->out);
		return false;
	}
	array->elements.in_memory = true;
	part->object = &array->elements;
	part->offset = 0;
	return true;
}

/* The stride stays 0 unless the range has one of its own. */
static bool read_dimension(const struct array *array, Dwarf_Die *range, struct dimension *ret)
{
	const struct cw_dump *dump = array->frame.locals->analysis->dump;
	Dwarf_Die function = array->frame.scopes->items[0];
	uint64_t first = cw_first_index(range, &function), last;

	if (dwarf_tag(range) != DW_TAG_subrange_type || dwarf_hasattr(range, DW_AT_bit_stride) ||
	    !read_optional(array, range, DW_AT_byte_stride, &ret->stride))
		return false;
	ret->stride = (uint64_t)cw_sign_extend(ret->stride, dump->word * 8U);
	if (read_property(array, range, DW_AT_count, &ret->count))
		return true;
	if (!read_property(array, range, DW_AT_upper_bound, &last) ||
	    !read_optional(array, range, DW_AT_lower_bound, &first))
		return false;
	ret->count = (uint64_t)CW_MAX(cw_sign_extend(last + 1 - first, dump->word * 8U), 0);
	return true;
}

static bool read_shape(struct array *array, Dwarf_Die *type, uint64_t stride)
{
	struct dimension declared[CW_COUNT(array->dimensions)] = { 0 };
	uint64_t order = DW_ORD_row_major;

	if (dwarf_hasattr(type, DW_AT_bit_stride) ||
	    !read_optional(array, type, DW_AT_byte_stride, &stride))
		return false;
	CW_EACH_CHILD (range, type)
		if (array->rank == CW_COUNT(declared) ||
		    !read_dimension(array, range, &declared[array->rank++]))
			return false;
	cw_die_number(type, DW_AT_ordering, &order);
	for (size_t i = array->rank; i-- > 0;) {
		struct dimension *dimension = &array->dimensions[i];

		*dimension = declared[order == DW_ORD_col_major ? array->rank - 1 - i : i];
		if (!dimension->stride)
			dimension->stride = stride;
		stride = dimension->stride * dimension->count;
	}
	return array->rank;
}

void cw_print_characters(struct cw_printer *printer, struct cw_part part, uint64_t count)
{
	uint8_t text[CW_MAX_VALUE_STRING + 1];
	size_t size = CW_MIN(count, sizeof(text));

	if (!cw_fetch(printer, part, text, size))
		return;
	size_t length = strnlen((const char *)text, size);
	cw_print_text(printer, text, CW_MIN(length, CW_MAX_VALUE_STRING),
		      length > CW_MAX_VALUE_STRING);
}

static void print_dimension(struct cw_printer *printer, struct cw_part element,
			    const struct dimension *dimension, size_t rank)
{
	size_t printed = 0;

	if (rank == 1 && dimension->stride == 1 && cw_is_char(&element.type)) {
		cw_print_characters(printer, element, dimension->count);
		return;
	}
	fputc('{', printer->out);
	while (printed < dimension->count &&
	       cw_begin_item(printer, &printed, dimension->stride ? CW_MAX_VALUE_ELEMENTS : 0)) {
		if (rank > 1)
			print_dimension(printer, element, dimension + 1, rank - 1);
		else
			cw_print(printer, element);
		element.offset += dimension->stride;
	}
	fputc('}', printer->out);
}

void cw_print_array(struct cw_printer *printer, struct cw_part part)
{
	struct array array = { 0 };
	Dwarf_Die type = part.type;

	if (!find_elements(printer, &part, &array))
		return;
	if (cw_plain_type_of(&type, &part.type) &&
	    read_shape(&array, &type, cw_size_of(&part.type)))
		print_dimension(printer, part, array.dimensions, array.rank);
	else
		fputs("{...}", printer->out);
}

void cw_print_fortran_string(struct cw_printer *printer, struct cw_part part)
{
	struct array array = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Die variable;
	uint64_t length;

	if (!find_elements(printer, &part, &array))
		return;
	/* An expression there gives the length's place, and not the length. */
	bool is_fixed = !dwarf_attr(&part.type, DW_AT_string_length, &attribute);
	if ((is_fixed || dwarf_formref_die(&attribute, &variable)) &&
	    read_property(&array, &part.type, is_fixed ? DW_AT_byte_size : DW_AT_string_length,
			  &length))
		cw_print_characters(printer, part, length);
	else
		fputs("<unavailable>", printer->out);
}
