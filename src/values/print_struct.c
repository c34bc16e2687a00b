/* Writes one level of a struct. */
#include "runtimes/go/printers.h"

#include "base/cursor.h"

#include <fnmatch.h>

static bool read_word(struct cw_printer *printer, struct cw_part part, unsigned index,
		      uint64_t *ret)
{
	const struct cw_dump *dump = printer->space->dump;
	uint8_t bytes[8];

	if (cw_object_read(printer->space, part.object, part.offset + (uint64_t)index * dump->word,
			   bytes, dump->word) != CW_PRESENT)
		return false;
	*ret = cw_load(bytes, dump->word, dump->big_endian);
	return true;
}

bool cw_begin_item(struct cw_printer *printer, size_t *count, size_t limit)
{
	fputs(*count ? ", " : "", printer->out);
	if ((*count)++ < limit && ftell(printer->out) < CW_MAX_VALUE_TEXT)
		return true;
	fputs("...", printer->out);
	return false;
}

/* Counts bits as they lie in memory: from the most significant on a big-endian target. */
static uint64_t first_bit_of(struct cw_printer *printer, Dwarf_Die *member, Dwarf_Die *type,
			     uint64_t bits)
{
	uint64_t offset = 0, unit = cw_size_of(type);

	if (cw_die_number(member, DW_AT_data_bit_offset, &offset))
		return offset;
	cw_die_number(member, DW_AT_bit_offset, &offset);
	cw_die_number(member, DW_AT_byte_size, &unit);
	return printer->space->dump->big_endian ? offset : unit * 8 - offset - bits;
}

static void print_bit_field(struct cw_printer *printer, Dwarf_Die *member, struct cw_part part,
			    uint64_t bits)
{
	bool big_endian = printer->space->dump->big_endian;
	uint64_t first = first_bit_of(printer, member, &part.type, bits), value = 0;
	uint8_t bytes[9];

	part.offset += first / 8;
	if (!cw_fetch(printer, part, bytes, (first % 8 + bits + 7) / 8))
		return;
	for (uint64_t i = 0, at = first % 8; i < bits; i++, at++) {
		uint64_t bit = bytes[at / 8] >> (big_endian ? 7 - at % 8 : at % 8) & 1;

		value |= bit << (big_endian ? bits - 1 - i : i);
	}
	if (cw_is_signed(&part.type))
		value = (uint64_t)cw_sign_extend(value, (unsigned)bits);
	cw_store(bytes, 8, big_endian, value);
	cw_print_scalar(printer, &part.type, (struct cw_bytes){ bytes, 8 });
}

bool cw_member_offset(Dwarf_Die *member, uint64_t *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	*ret = 0;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
		return true;
	if (dwarf_getlocation(&attribute, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*ret = ops->number;
	return true;
}

bool cw_is_aggregate(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/*
 * The members of bases and of anonymous members count as the struct's own. False when
 * it is full.
 */
static bool print_members(struct cw_printer *printer, struct cw_part whole, size_t *count,
			  unsigned nesting)
{
	CW_EACH_CHILD (member, &whole.type) {
		struct cw_part part = whole;
		const char *name = dwarf_diename(member);
		int tag = dwarf_tag(member);
		uint64_t offset, bits;

		if (tag == DW_TAG_variant_part || --printer->frame->locals->budget < 0)
			return cw_begin_item(printer, count, 0);
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    cw_die_flag(member, DW_AT_declaration) ||
		    cw_die_flag(member, DW_AT_artificial) || !cw_member_offset(member, &offset) ||
		    !cw_plain_type_of(member, &part.type))
			continue;
		part.offset += offset;
		if (!name) {
			if (cw_is_aggregate(&part.type) && nesting < CW_MAX_VALUE_NESTING &&
			    !print_members(printer, part, count, nesting + 1))
				return false;
			continue;
		}
		if (!cw_begin_item(printer, count, SIZE_MAX))
			return false;
		fprintf(printer->out, ".%s = ", name);
		if (cw_die_number(member, DW_AT_bit_size, &bits) && bits >= 1 && bits <= 64)
			print_bit_field(printer, member, part, bits);
		else
			cw_print(printer, part);
	}
	return true;
}

static bool has_member(Dwarf_Die *type, const char *name)
{
	CW_EACH_CHILD (member, type) {
		if (dwarf_tag(member) == DW_TAG_member && dwarf_diename(member) &&
		    !strcmp(dwarf_diename(member), name))
			return true;
	}
	return false;
}

/* The strings of libstdc++, Rust and Go begin with a pointer and a length. */
static bool print_counted_string(struct cw_printer *printer, struct cw_part part)
{
	static const struct {
		const char *pattern, *member;
		unsigned attribute;
	} types[] = {
		{ "basic_string<char,*", "_M_string_length", DW_AT_name },
		{ "&str", "data_ptr", DW_AT_name },
		{ "*", "str", CW_AT_GO_KIND },
	};
	const char *name = dwarf_diename(&part.type);
	uint8_t text[CW_MAX_VALUE_STRING];
	uint64_t address, length, kind;

	/* In Go, any named type may be a string. */
	if (cw_die_number(&part.type, CW_AT_GO_KIND, &kind) && kind != CW_GO_KIND_STRING)
		return false;
	for (size_t i = 0; name && i < CW_COUNT(types); i++) {
		if (fnmatch(types[i].pattern, name, 0) ||
		    !dwarf_hasattr(&part.type, types[i].attribute) ||
		    !has_member(&part.type, types[i].member) ||
		    !read_word(printer, part, 0, &address) || !read_word(printer, part, 1, &length))
			continue;
		size_t size = CW_MIN(length, sizeof(text));
		if (cw_space_read(printer->space, address, text, size) != size)
			return false;
		cw_print_text(printer, text, size, length > size);
		return true;
	}
	return false;
}

void cw_print_struct(struct cw_printer *printer, struct cw_part part)
{
	size_t count = 0;

	if (print_counted_string(printer, part))
		return;
	if (printer->in_struct || cw_die_flag(&part.type, DW_AT_declaration)) {
		fputs("{...}", printer->out);
		return;
	}
	printer->in_struct = true;
	fputc('{', printer->out);
	print_members(printer, part, &count, 0);
	fputc('}', printer->out);
	printer->in_struct = false;
}
