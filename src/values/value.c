#include "values/value.h"

#include "base/cursor.h"

struct cw_typed_value cw_variable_value(const struct cw_activation *frame, Dwarf_Die *variable,
					struct cw_assembled *room)
{
	struct cw_typed_value value = { cw_type_of_die(variable, variable->cu),
					.context = frame->context, .frame = frame };

	if (!cw_is_void(value))
		value.place = cw_locate(frame, variable, cw_type_size(value.type), room);
	return value;
}

struct cw_typed_value cw_value_at(struct cw_typed_value from, struct cw_type type, uint64_t address)
{
	return (struct cw_typed_value){ type, { .address = address }, from.context, from.frame };
}

struct cw_typed_value cw_listed_member(struct cw_typed_value whole, const struct cw_member *member)
{
	whole.type = member->type;
	whole.place.address += member->offset;
	whole.place.first_bit = member->first_bit;
	whole.place.bits = member->bits;
	return whole;
}

struct cw_typed_value cw_member(struct cw_typed_value whole, const char *name)
{
	struct cw_member member;

	return cw_find_member(whole.type, name, &member) ? cw_listed_member(whole, &member)
							 : cw_void_value(whole);
}

static bool is_address(enum cw_type_kind kind)
{
	return kind == CW_TYPE_POINTER || kind == CW_TYPE_REFERENCE;
}

/* A synthetic pointer leads to a variable, or to a DWARF procedure that holds a whole literal. */
static struct cw_typed_value dereference_synthetic(struct cw_typed_value pointer)
{
	struct cw_assembled *room = CW_NEW(&pointer.context->scratch, struct cw_assembled, 1);
	struct cw_typed_value target = cw_value_at(pointer, cw_type_target(pointer.type), 0);
	Dwarf_Die variable = pointer.place.assembled->pointee;
	bool is_string = dwarf_tag(&variable) == DW_TAG_dwarf_procedure &&
			 cw_type_kind(pointer.type) == CW_TYPE_POINTER &&
			 cw_type_is_char(target.type);

	if (!room)
		return cw_void_value(pointer);
	target.place = cw_locate(pointer.frame, &variable,
				 is_string ? CW_MAX_ASSEMBLED : cw_type_size(target.type), room);
	return target;
}

struct cw_typed_value cw_dereference(struct cw_typed_value pointer)
{
	uint64_t address;

	if (!is_address(cw_type_kind(pointer.type)))
		return cw_void_value(pointer);
	if (cw_as_integer(pointer, &address))
		return cw_value_at(pointer, cw_type_target(pointer.type), address);
	return pointer.place.assembled && pointer.place.assembled->pointee.addr
		       ? dereference_synthetic(pointer)
		       : cw_void_value(pointer);
}

struct cw_typed_value cw_advance(struct cw_typed_value first, uint64_t count)
{
	first.place.address += count * cw_type_size(first.type);
	return first;
}

bool cw_as_integer(struct cw_typed_value value, uint64_t *ret)
{
	const struct cw_dump *dump = value.context->space->dump;
	enum cw_type_kind kind = cw_type_kind(value.type);
	enum cw_encoding encoding = is_address(kind) ? CW_ENCODING_UNSIGNED : CW_ENCODING_OTHER;
	uint64_t size = is_address(kind) ? dump->word : cw_type_size(value.type);
	uint8_t bytes[8];

	if (kind == CW_TYPE_NUMBER || kind == CW_TYPE_ENUM)
		encoding = cw_type_encoding(value.type);
	if (encoding > CW_ENCODING_BOOLEAN || size - 1 >= sizeof(bytes) ||
	    cw_read_value(value, bytes, size) != CW_PRESENT)
		return false;
	*ret = cw_load(bytes, size, dump->big_endian);
	if (encoding == CW_ENCODING_SIGNED)
		*ret = (uint64_t)cw_sign_extend(*ret, (unsigned)size * 8);
	return true;
}

enum cw_presence cw_read_value(struct cw_typed_value value, uint8_t *ret, size_t size)
{
	struct cw_space *space = value.context->space;
	unsigned bits = value.place.bits, at = value.place.first_bit;
	bool big_endian = space->dump->big_endian;
	uint64_t number = 0;
	uint8_t bytes[9];

	if (!bits)
		return cw_place_read(space, value.place, ret, size);
	enum cw_presence presence = cw_place_read(space, value.place, bytes, (at + bits + 7) / 8);
	if (presence != CW_PRESENT)
		return presence;
	for (unsigned i = 0; i < bits; i++, at++) {
		uint64_t bit = bytes[at / 8] >> (big_endian ? 7 - at % 8 : at % 8) & 1;

		number |= bit << (big_endian ? bits - 1 - i : i);
	}
	if (cw_type_encoding(value.type) == CW_ENCODING_SIGNED)
		number = (uint64_t)cw_sign_extend(number, bits);
	cw_store(ret, size, big_endian, number);
	return CW_PRESENT;
}

enum cw_presence cw_presence_of(struct cw_typed_value variable)
{
	const struct cw_assembled *assembled = variable.place.assembled;

	if (cw_is_void(variable))
		return CW_UNAVAILABLE;
	if (!assembled || variable.place.address)
		return CW_PRESENT;
	for (size_t i = CW_MIN(cw_type_size(variable.type), CW_MAX_ASSEMBLED); i-- > 1;)
		if (assembled->presence[i] != assembled->presence[0])
			return CW_PRESENT;
	return assembled->presence[0];
}
