#include "values/expression/casts.h"

#include "base/cursor.h"
#include "base/text.h"
#include "values/array.h"

enum {
	WORD = 0, /* as a size: that of the target's pointers */
	MAX_SEARCHED_BASES = 256,
};

static const struct cw_basic_type basic_types[] = {
	{ "char", 1, CW_ENCODING_SIGNED },        { "short", 2, CW_ENCODING_SIGNED },
	{ "short int", 2, CW_ENCODING_SIGNED },   { "int", 4, CW_ENCODING_SIGNED },
	{ "long", WORD, CW_ENCODING_SIGNED },     { "long int", WORD, CW_ENCODING_SIGNED },
	{ "long long", 8, CW_ENCODING_SIGNED },   { "long long int", 8, CW_ENCODING_SIGNED },
	{ "signed", 4, CW_ENCODING_SIGNED },      { "unsigned", 4, CW_ENCODING_UNSIGNED },
	{ "bool", 1, CW_ENCODING_BOOLEAN },       { "_Bool", 1, CW_ENCODING_BOOLEAN },
	{ "float", 4, CW_ENCODING_FLOAT },        { "double", 8, CW_ENCODING_FLOAT },
	{ "int8_t", 1, CW_ENCODING_SIGNED },      { "uint8_t", 1, CW_ENCODING_UNSIGNED },
	{ "int16_t", 2, CW_ENCODING_SIGNED },     { "uint16_t", 2, CW_ENCODING_UNSIGNED },
	{ "int32_t", 4, CW_ENCODING_SIGNED },     { "uint32_t", 4, CW_ENCODING_UNSIGNED },
	{ "int64_t", 8, CW_ENCODING_SIGNED },     { "uint64_t", 8, CW_ENCODING_UNSIGNED },
	{ "ssize_t", WORD, CW_ENCODING_SIGNED },  { "size_t", WORD, CW_ENCODING_UNSIGNED },
	{ "intptr_t", WORD, CW_ENCODING_SIGNED }, { "uintptr_t", WORD, CW_ENCODING_UNSIGNED },
};

bool cw_find_basic_type(struct cw_value_context *context, const char *name, struct cw_type *ret)
{
	bool is_unsigned = cw_starts_with(name, "unsigned ");
	const char *rest =
		is_unsigned || cw_starts_with(name, "signed ") ? strchr(name, ' ') + 1 : name;

	*ret = (struct cw_type){ 0 };
	for (size_t i = 0; i < CW_COUNT(basic_types); i++) {
		const struct cw_basic_type *known = &basic_types[i];
		struct cw_basic_type type = { name, known->size ?: context->space->dump->word,
					      is_unsigned ? CW_ENCODING_UNSIGNED
							  : known->encoding };

		if (!strcmp(known->name, rest))
			ret->basic = cw_arena_copy(&context->scratch, &type, 1, sizeof(type));
	}
	return ret->basic || !strcmp(name, "void");
}

struct cw_typed_value cw_typed_constant(struct cw_typed_value from, struct cw_type type,
					uint64_t number)
{
	struct cw_assembled *room = CW_NEW(&from.context->scratch, struct cw_assembled, 1);
	size_t size = CW_MIN(cw_type_size(type), sizeof(number));

	if (!room)
		return cw_void_value(from);
	cw_store(room->bytes, size, from.context->space->dump->big_endian, number);
	memset(room->presence, CW_PRESENT, size);
	return (struct cw_typed_value){ type, { room }, from.context, from.frame };
}

static bool is_integral(struct cw_type type)
{
	enum cw_type_kind kind = cw_type_kind(type);

	return kind == CW_TYPE_POINTER ||
	       ((kind == CW_TYPE_NUMBER || kind == CW_TYPE_ENUM) &&
		cw_type_encoding(type) <= CW_ENCODING_BOOLEAN && cw_type_size(type) <= 8);
}

static bool is_float(struct cw_type type)
{
	return cw_type_kind(type) == CW_TYPE_NUMBER &&
	       cw_type_encoding(type) == CW_ENCODING_FLOAT &&
	       (cw_type_size(type) == sizeof(float) || cw_type_size(type) == sizeof(double));
}

union single_bits {
	uint32_t bits;
	float number;
};

union double_bits {
	uint64_t bits;
	double number;
};

static bool read_real(struct cw_typed_value value, long double *ret)
{
	size_t size = cw_type_size(value.type);
	uint8_t bytes[sizeof(double)];
	uint64_t bits;

	if (cw_as_integer(value, &bits)) {
		*ret = cw_type_encoding(value.type) == CW_ENCODING_SIGNED
			       ? (long double)(int64_t)bits
			       : (long double)bits;
		return true;
	}
	if (!is_float(value.type) || cw_read_value(value, bytes, size) != CW_PRESENT)
		return false;
	bits = cw_load(bytes, size, value.context->space->dump->big_endian);
	*ret = size == sizeof(float) ? (union single_bits){ (uint32_t)bits }.number
				     : (union double_bits){ bits }.number;
	return true;
}

/* To or from a floating-point number. */
static bool convert_number(struct cw_typed_value *value, struct cw_type type)
{
	long double real;
	uint64_t bits;

	if (cw_type_kind(type) != CW_TYPE_NUMBER || cw_type_kind(value->type) == CW_TYPE_POINTER ||
	    !(is_float(type) || is_integral(type)) ||
	    !(is_float(value->type) || is_integral(value->type)))
		return false;
	if (!read_real(*value, &real)) {
		*value = cw_void_value(*value);
		return true;
	}
	if (is_float(type))
		bits = cw_type_size(type) == sizeof(float)
			       ? (union single_bits){ .number = (float)real }.bits
			       : (union double_bits){ .number = (double)real }.bits;
	else if (cw_type_encoding(type) == CW_ENCODING_BOOLEAN)
		bits = real != 0;
	else if (real >= -0x1p63L && real < 0x1p63L)
		bits = (uint64_t)(int64_t)real;
	else
		return false;
	*value = cw_typed_constant(*value, type, bits);
	return true;
}

/* Each unit has its own DIE for a class, so its name and size stand for it. */
static struct cw_typed_value find_base(struct cw_typed_value whole, struct cw_type wanted,
				       int *budget)
{
	struct cw_typed_value found = cw_void_value(whole);

	if (cw_type_kind(whole.type) != CW_TYPE_STRUCT || !*cw_type_name(wanted) || --*budget < 0)
		return found;
	if (!strcmp(cw_type_name(whole.type), cw_type_name(wanted)) &&
	    cw_type_size(whole.type) == cw_type_size(wanted))
		return whole;
	for (struct cw_member base = { 0 }; cw_is_void(found) && cw_next_member(whole.type, &base);)
		if (!base.name)
			found = find_base(cw_listed_member(whole, &base), wanted, budget);
	for (struct cw_member base = { 0 };
	     cw_is_void(found) && cw_next_virtual_base(whole.type, &base);)
		found = find_base(cw_virtual_base(whole, &base), wanted, budget);
	return found;
}

/* A cast between a class and its base moves the address. False if they are not related. */
static bool convert_object(struct cw_typed_value *object, struct cw_type type)
{
	struct cw_typed_value base = find_base(*object, type, &(int){ MAX_SEARCHED_BASES });

	if (!cw_is_void(base)) {
		*object = base;
		return true;
	}
	base = find_base(cw_value_at(*object, type, 0), object->type, &(int){ MAX_SEARCHED_BASES });
	object->place.address -= base.place.address;
	object->type = type;
	return !cw_is_void(base);
}

bool cw_cast(struct cw_typed_value *value, struct cw_type type)
{
	enum cw_type_kind kind = cw_type_kind(value->type);
	struct cw_typed_value target = cw_dereference(*value);
	struct cw_array array;
	uint64_t number;

	if (cw_type_kind(type) == CW_TYPE_STRUCT)
		return kind == CW_TYPE_STRUCT && convert_object(value, type);
	if (is_float(type) || is_float(value->type))
		return convert_number(value, type);
	if (!is_integral(type))
		return false;
	if (kind == CW_TYPE_ARRAY && cw_as_array(*value, &array) == CW_PRESENT &&
	    !array.first.place.assembled)
		number = array.first.place.address;
	else if (!is_integral(value->type))
		return false;
	else if (!cw_as_integer(*value, &number)) {
		*value = cw_void_value(*value);
		return true;
	}
	if (number && cw_type_kind(type) == CW_TYPE_POINTER &&
	    convert_object(&target, cw_type_target(type)))
		number = target.place.address;
	if (cw_type_kind(type) == CW_TYPE_NUMBER && cw_type_encoding(type) == CW_ENCODING_BOOLEAN)
		number = number != 0;
	*value = cw_typed_constant(*value, type, number);
	return true;
}
