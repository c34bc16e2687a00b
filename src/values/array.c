#include "values/array.h"

#include "values/dwarf_expression.h"

/* A property of an array's type is a constant, an expression or a hidden variable. */
static bool read_property(const struct cw_typed_value *array, Dwarf_Die *type, unsigned name,
			  uint64_t *ret)
{
	struct cw_assembled room;
	Dwarf_Attribute attribute;
	Dwarf_Die variable;

	if (!dwarf_attr(type, name, &attribute))
		return false;
	bool is_variable = dwarf_formref_die(&attribute, &variable);
	if (!is_variable && !dwarf_formudata(&attribute, ret))
		return true;
	if (!array->frame)
		return false;

	struct cw_activation frame = *array->frame;
	frame.object = array->place.assembled ? NULL : &array->place.address;
	return is_variable ? cw_as_integer(cw_variable_value(&frame, &variable, &room), ret)
			   : cw_compute(&frame, &attribute, ret) == CW_PRESENT;
}

/* Leaves `ret` alone if the type does not have it. */
static bool read_optional(const struct cw_typed_value *array, Dwarf_Die *type, unsigned name,
			  uint64_t *ret)
{
	return !dwarf_hasattr(type, name) || read_property(array, type, name, ret);
}

/* The stride stays 0 unless the range has one of its own. */
static bool read_dimension(const struct cw_typed_value *array, Dwarf_Die *range,
			   struct cw_dimension *ret, bool *is_unbounded)
{
	unsigned bits = array->context->space->dump->word * 8U;
	uint64_t first = cw_dw_first_index(range, array->type.user), last;

	if (dwarf_tag(range) != DW_TAG_subrange_type || dwarf_hasattr(range, DW_AT_bit_stride) ||
	    !read_optional(array, range, DW_AT_byte_stride, &ret->stride))
		return false;
	ret->stride = (uint64_t)cw_sign_extend(ret->stride, bits);
	if (!dwarf_hasattr(range, DW_AT_count) && !dwarf_hasattr(range, DW_AT_upper_bound)) {
		*is_unbounded = true;
		return true;
	}
	if (read_property(array, range, DW_AT_count, &ret->count))
		return true;
	if (!read_property(array, range, DW_AT_upper_bound, &last) ||
	    !read_optional(array, range, DW_AT_lower_bound, &first))
		return false;
	ret->count = (uint64_t)CW_MAX(cw_sign_extend(last + 1 - first, bits), 0);
	return true;
}

/* Returns the rank. */
static size_t read_shape(struct cw_typed_value array, struct cw_array *ret)
{
	struct cw_dimension declared[CW_MAX_RANK] = { 0 };
	uint64_t order = DW_ORD_row_major, stride = cw_type_size(ret->first.type);
	Dwarf_Die *type = &array.type.plain;
	size_t rank = 0;

	if (cw_is_void(ret->first) || dwarf_hasattr(type, DW_AT_bit_stride) ||
	    !read_optional(&array, type, DW_AT_byte_stride, &stride))
		return 0;
	CW_EACH_CHILD (range, type)
		if (rank == CW_MAX_RANK ||
		    !read_dimension(&array, range, &declared[rank++], &ret->is_unbounded))
			return 0;
	cw_dw_number(type, DW_AT_ordering, &order);
	for (size_t i = rank; i-- > array.type.indexed;) {
		struct cw_dimension *dimension = &ret->dimensions[i - array.type.indexed];

		*dimension = declared[order == DW_ORD_col_major ? rank - 1 - i : i];
		if (!dimension->stride)
			dimension->stride = stride;
		stride = dimension->stride * dimension->count;
	}
	return rank - array.type.indexed;
}

static bool read_length(struct cw_typed_value string, uint64_t *ret)
{
	Dwarf_Die *type = &string.type.plain, variable;

	if (!dwarf_hasattr(type, DW_AT_string_length))
		return read_property(&string, type, DW_AT_byte_size, ret);
	/* An expression there gives the length's place, and not the length. */
	return cw_dw_follow(type, DW_AT_string_length, &variable) &&
	       read_property(&string, type, DW_AT_string_length, ret);
}

enum cw_presence cw_as_array(struct cw_typed_value value, struct cw_array *ret)
{
	Dwarf_Die *type = &value.type.plain;
	uint64_t exists = 1, address;

	*ret = (struct cw_array){ .first = value, .dimensions[0].stride = 1 };
	/* Fortran's and Pascal's variables may be mere descriptors. */
	if (dwarf_hasattr(type, DW_AT_data_location)) {
		if (!read_optional(&value, type, DW_AT_allocated, &exists) ||
		    !read_optional(&value, type, DW_AT_associated, &exists) || !exists ||
		    !read_property(&value, type, DW_AT_data_location, &address))
			return exists ? CW_UNAVAILABLE : CW_NOT_ALLOCATED;
		ret->first.place = (struct cw_place){ .address = address };
	}
	ret->first.type = cw_type_target(value.type);
	if (cw_type_kind(value.type) == CW_TYPE_STRING)
		ret->rank = read_length(value, &ret->dimensions[0].count);
	else if (cw_type_kind(value.type) == CW_TYPE_ARRAY)
		ret->rank = read_shape(value, ret);
	return CW_PRESENT;
}

struct cw_typed_value cw_element(struct cw_typed_value value, uint64_t index)
{
	struct cw_array array;

	if (cw_type_kind(value.type) == CW_TYPE_POINTER)
		return cw_advance(cw_dereference(value), index);
	if (cw_as_array(value, &array) != CW_PRESENT || !array.rank)
		return cw_void_value(value);
	if (array.rank > 1) {
		/* Only C's arrays have rows: Fortran's have a descriptor, or another order. */
		if (dwarf_hasattr(&value.type.plain, DW_AT_data_location) ||
		    dwarf_hasattr(&value.type.plain, DW_AT_ordering))
			return cw_void_value(value);
		array.first.type = value.type;
		array.first.type.indexed++;
	}
	array.first.place.address += index * array.dimensions[0].stride;
	return array.first;
}
