#include "values/type.h"

#include "base/text.h"
#include "values/die.h"

enum {
	MAX_DERIVATIONS = 8,
	MAX_SEARCHED_BASES = 256,
};

struct cw_type cw_type_from_die(Dwarf_Die *die, Dwarf_CU *user)
{
	struct cw_type type = { .declared = *die, .user = user };

	if (dwarf_peel_type(die, &type.plain) ||
	    (dwarf_hasattr(&type.plain, DW_AT_signature) &&
	     !cw_dw_follow(&type.plain, DW_AT_signature, &type.plain)))
		type.plain = (Dwarf_Die){ 0 };
	return type;
}

struct cw_type cw_type_of_die(Dwarf_Die *die, Dwarf_CU *user)
{
	Dwarf_Die type;

	return cw_dw_follow(die, DW_AT_type, &type) ? cw_type_from_die(&type, user)
						    : (struct cw_type){ 0 };
}

struct cw_type cw_pointer_to(struct cw_type type, uint8_t size)
{
	type.pointers++;
	type.pointer_size = size;
	return type;
}

enum cw_type_kind cw_type_kind(struct cw_type type)
{
	if (type.pointers || type.basic)
		return type.pointers ? CW_TYPE_POINTER : CW_TYPE_NUMBER;
	switch (dwarf_tag(&type.plain)) {
	case DW_TAG_base_type:
	case DW_TAG_subrange_type:
		return CW_TYPE_NUMBER;
	case DW_TAG_enumeration_type:
		return CW_TYPE_ENUM;
	case DW_TAG_pointer_type:
		return CW_TYPE_POINTER;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return CW_TYPE_REFERENCE;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return CW_TYPE_STRUCT;
	case DW_TAG_array_type:
		return CW_TYPE_ARRAY;
	case DW_TAG_string_type:
		return CW_TYPE_STRING;
	case DW_TAG_subroutine_type:
		return CW_TYPE_FUNCTION;
	default:
		return type.plain.addr ? CW_TYPE_OTHER : CW_TYPE_VOID;
	}
}

const char *cw_type_name(struct cw_type type)
{
	if (type.pointers || type.basic)
		return type.pointers ? "" : type.basic->name;
	return dwarf_diename(&type.plain) ?: "";
}

uint64_t cw_type_size(struct cw_type type)
{
	uint64_t size, count;

	if (type.pointers || type.basic)
		return type.pointers ? type.pointer_size : type.basic->size;
	if (dwarf_aggregate_size(&type.plain, &size))
		return 0;
	if (!type.indexed)
		return size;
	CW_EACH_CHILD (range, &type.plain) {
		if (!type.indexed--)
			break;
		size = cw_dw_count(range, type.user, &count) && count ? size / count : 0;
	}
	return size;
}

enum cw_encoding cw_type_encoding(struct cw_type type)
{
	bool is_biased = dwarf_hasattr(&type.plain, DW_AT_GNU_bias);
	uint64_t encoding = DW_ATE_signed;

	if (type.basic)
		return type.basic->encoding;
	/* An enumeration or a subrange has the encoding of the type that it is made from. */
	for (int i = 0; i < MAX_DERIVATIONS && type.plain.addr &&
			!cw_dw_number(&type.plain, DW_AT_encoding, &encoding);
	     i++)
		type = cw_type_target(type);
	switch (encoding) {
	case DW_ATE_boolean:
		return CW_ENCODING_BOOLEAN;
	case DW_ATE_float:
		return CW_ENCODING_FLOAT;
	case DW_ATE_complex_float:
		return CW_ENCODING_COMPLEX;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return is_biased ? CW_ENCODING_OTHER : CW_ENCODING_SIGNED;
	case DW_ATE_address:
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF ... DW_ATE_ASCII:
		return is_biased ? CW_ENCODING_OTHER : CW_ENCODING_UNSIGNED;
	default:
		return CW_ENCODING_OTHER;
	}
}

bool cw_type_is_char(struct cw_type type)
{
	const char *name =
		type.basic || dwarf_tag(&type.plain) == DW_TAG_base_type ? cw_type_name(type) : "";

	return (!strcasecmp(name, "char") || !strcmp(name, "char8_t") ||
		!strcmp(name, "character")) &&
	       cw_type_size(type) == 1;
}

bool cw_type_is_incomplete(struct cw_type type)
{
	return !type.pointers && !type.basic &&
	       (!type.plain.addr || cw_dw_flag(&type.plain, DW_AT_declaration));
}

struct cw_type cw_type_target(struct cw_type type)
{
	if (!type.pointers)
		return cw_type_of_die(&type.plain, type.user);
	type.pointers--;
	return type;
}

struct cw_type cw_type_argument(struct cw_type type, size_t index)
{
	CW_EACH_CHILD (child, &type.plain) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_template_type_parameter && !index--)
			return cw_type_of_die(child, type.user);
		if (tag != DW_TAG_GNU_template_parameter_pack)
			continue;
		CW_EACH_CHILD (packed, child)
			if (dwarf_tag(packed) == DW_TAG_template_type_parameter && !index--)
				return cw_type_of_die(packed, type.user);
	}
	return (struct cw_type){ 0 };
}

/* False for a virtual base, whose offset only the vtable knows. */
static bool read_offset(Dwarf_Die *member, uint64_t *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
		return true;
	if (dwarf_getlocation(&attribute, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*ret = ops->number;
	return true;
}

/* Before DWARF 4 a bit field's offset counts from the most significant bit of its storage unit. */
static uint64_t first_bit_of(Dwarf_Die *member, struct cw_type type, uint64_t bits)
{
	const char *ident = elf_getident(dwarf_getelf(dwarf_cu_getdwarf(member->cu)), NULL);
	uint64_t offset = 0, unit = cw_type_size(type);

	if (cw_dw_number(member, DW_AT_data_bit_offset, &offset))
		return offset;
	cw_dw_number(member, DW_AT_bit_offset, &offset);
	cw_dw_number(member, DW_AT_byte_size, &unit);
	return ident && ident[EI_DATA] == ELFDATA2MSB ? offset : unit * 8 - offset - bits;
}

static bool read_member(Dwarf_Die die, Dwarf_CU *user, struct cw_member *ret)
{
	int tag = dwarf_tag(&die);
	uint64_t bits;

	*ret = (struct cw_member){ .position = die, .is_variant_part = tag == DW_TAG_variant_part };
	if (tag != DW_TAG_member && tag != DW_TAG_inheritance && tag != DW_TAG_enumerator)
		return ret->is_variant_part;
	ret->name = dwarf_diename(&die);
	if (tag == DW_TAG_enumerator)
		return cw_dw_number(&die, DW_AT_const_value, &ret->constant);
	if (cw_dw_flag(&die, DW_AT_declaration) || !read_offset(&die, &ret->offset))
		return false;
	ret->type = cw_type_of_die(&die, user);
	ret->is_artificial = cw_dw_flag(&die, DW_AT_artificial);
	if (cw_dw_number(&die, DW_AT_bit_size, &bits) && bits >= 1 && bits <= 64) {
		uint64_t first = first_bit_of(&die, ret->type, bits);

		ret->offset += first / 8;
		ret->first_bit = first % 8;
		ret->bits = (uint8_t)bits;
	}
	return ret->type.plain.addr != NULL;
}

bool cw_next_member(struct cw_type type, struct cw_member *member)
{
	Dwarf_Die die = member->position;

	while (!(die.addr ? dwarf_siblingof(&die, &die) : dwarf_child(&type.plain, &die)))
		if (read_member(die, type.user, member))
			return true;
	return false;
}

/* A struct's own member hides one of its bases'. */
static bool find_member(struct cw_type type, const char *name, int *budget, struct cw_member *ret)
{
	if (cw_type_kind(type) != CW_TYPE_STRUCT || --*budget < 0)
		return false;
	CW_EACH_CHILD (child, &type.plain)
		if (cw_same_text(dwarf_diename(child), name) && read_member(*child, type.user, ret))
			return true;
	CW_EACH_MEMBER(inner, type)
	{
		if (!inner.name && find_member(inner.type, name, budget, ret)) {
			ret->offset += inner.offset;
			return true;
		}
	}
	return false;
}

bool cw_find_member(struct cw_type type, const char *name, struct cw_member *ret)
{
	return find_member(type, name, &(int){ MAX_SEARCHED_BASES }, ret);
}

/* The Itanium ABI's expression is: dup, deref, a constant, minus, deref, plus. */
static bool read_vtable_slot(Dwarf_Die *base, uint64_t *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(base, DW_AT_data_member_location, &attribute) ||
	    dwarf_getlocation(&attribute, &ops, &count) || count != 6 || ops[3].atom != DW_OP_minus)
		return false;
	*ret = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31
		       ? (uint64_t)(ops[2].atom - DW_OP_lit0)
		       : ops[2].number;
	return true;
}

bool cw_next_virtual_base(struct cw_type type, struct cw_member *base)
{
	Dwarf_Die *die = &base->position;

	while (!(die->addr ? dwarf_siblingof(die, die) : dwarf_child(&type.plain, die))) {
		if (dwarf_tag(die) == DW_TAG_inheritance && read_vtable_slot(die, &base->offset)) {
			base->type = cw_type_of_die(die, type.user);
			return true;
		}
	}
	return false;
}

bool cw_find_discriminant(struct cw_type type, const struct cw_member *part, struct cw_member *ret)
{
	Dwarf_Die die = part->position;

	return cw_dw_follow(&die, DW_AT_discr, &die) && read_member(die, type.user, ret);
}

struct cw_type cw_variant_for(struct cw_type type, const struct cw_member *part, uint64_t value,
			      uint64_t mask)
{
	struct cw_type fallback = { 0 };
	Dwarf_Die parent = part->position;
	uint64_t own;

	CW_EACH_CHILD (variant, &parent) {
		struct cw_type found = { .declared = *variant,
					 .plain = *variant,
					 .user = type.user };

		if (dwarf_tag(variant) != DW_TAG_variant)
			continue;
		if (dwarf_hasattr(variant, DW_AT_discr_list))
			return (struct cw_type){ 0 };
		if (!dwarf_hasattr(variant, DW_AT_discr_value)) {
			/* Without a discriminant, a variant is certain only if it is alone. */
			if (fallback.plain.addr)
				return (struct cw_type){ 0 };
			fallback = found;
		} else if (!cw_dw_number(variant, DW_AT_discr_value, &own)) {
			return (struct cw_type){ 0 };
		} else if (!((own ^ value) & mask)) {
			return found;
		}
	}
	return fallback;
}
