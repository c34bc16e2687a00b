/* Writes a variable's value as C would, to a bounded length. */
#include "analysis/literals.h"
#include "analysis/locals.h"

#include "base/cursor.h"

#include <fnmatch.h>
#include <inttypes.h>

enum {
	MAX_STRING = 200,
	MAX_ELEMENTS = 16,
	MAX_TEXT = 600, /* no further member or element is begun beyond this */
	MAX_NESTING = 8,
	MAX_SCALAR = 32,
	GO_KIND_ATTRIBUTE = 0x2900,
};

struct printer {
	const struct cw_activation *frame;
	struct cw_space *space;
	FILE *out;
	unsigned nesting;
	bool in_struct;
};

/* A part of an object, and its type without typedefs and qualifiers. */
struct part {
	const struct cw_object *object;
	uint64_t offset;
	Dwarf_Die type;
};

static void print(struct printer *printer, struct part part);

static bool plain_type_of(Dwarf_Die *typed, Dwarf_Die *ret)
{
	return cw_die_follow(typed, DW_AT_type, ret) && !dwarf_peel_type(ret, ret) &&
	       (!dwarf_hasattr(ret, DW_AT_signature) || cw_die_follow(ret, DW_AT_signature, ret));
}

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

static void print_absence(struct printer *printer, enum cw_presence presence)
{
	static const char *const texts[] = {
		[CW_OPTIMIZED_OUT] = "<optimized out>",
		[CW_UNAVAILABLE] = "<unavailable>",
		[CW_SYNTHETIC] = "<synthetic pointer>",
		[CW_PRESENT] = "<unavailable>",
	};

	fputs(texts[presence], printer->out);
}

/* Says why, if it fails. */
static bool fetch(struct printer *printer, struct part part, uint8_t *ret, size_t size)
{
	enum cw_presence presence =
		cw_object_read(printer->space, part.object, part.offset, ret, size);

	if (presence != CW_PRESENT)
		print_absence(printer, presence);
	return presence == CW_PRESENT;
}

static bool read_word(struct printer *printer, struct part part, unsigned index, uint64_t *ret)
{
	const struct cw_dump *dump = printer->space->dump;
	uint8_t bytes[8];

	if (cw_object_read(printer->space, part.object, part.offset + (uint64_t)index * dump->word,
			   bytes, dump->word) != CW_PRESENT)
		return false;
	*ret = cw_load(bytes, dump->word, dump->big_endian);
	return true;
}

static uint64_t encoding_of(Dwarf_Die *type)
{
	Dwarf_Die underlying;
	uint64_t encoding = DW_ATE_signed;

	if (!cw_die_number(type, DW_AT_encoding, &encoding) && plain_type_of(type, &underlying))
		cw_die_number(&underlying, DW_AT_encoding, &encoding);
	return encoding;
}

static bool is_signed(Dwarf_Die *type)
{
	return encoding_of(type) == DW_ATE_signed || encoding_of(type) == DW_ATE_signed_char;
}

/* Signed and unsigned chars are small numbers, or bytes of no encoding. */
static bool is_char(Dwarf_Die *type)
{
	const char *name = dwarf_tag(type) == DW_TAG_base_type ? dwarf_diename(type) : NULL;

	return name && size_of(type) == 1 && (!strcmp(name, "char") || !strcmp(name, "char8_t"));
}

static bool print_enumerator(struct printer *printer, Dwarf_Die *type, uint64_t value,
			     uint64_t mask)
{
	uint64_t constant;

	CW_EACH_CHILD (enumerator, type) {
		if (cw_die_number(enumerator, DW_AT_const_value, &constant) &&
		    !((constant ^ value) & mask) && dwarf_diename(enumerator)) {
			fputs(dwarf_diename(enumerator), printer->out);
			return true;
		}
	}
	return false;
}

/* An enumeration of flags has only single bits, and perhaps 0. */
static bool print_flags(struct printer *printer, Dwarf_Die *type, uint64_t value)
{
	uint64_t constant, all = 0;

	CW_EACH_CHILD (enumerator, type) {
		if (!cw_die_number(enumerator, DW_AT_const_value, &constant))
			continue;
		if (constant & (constant - 1))
			return false;
		all |= constant;
	}
	if (!value || (value & ~all))
		return false;
	for (; value; value &= value - 1) {
		print_enumerator(printer, type, value & -value, UINT64_MAX);
		fputs(value & (value - 1) ? " | " : "", printer->out);
	}
	return true;
}

static void print_float(struct printer *printer, Dwarf_Die *type, struct cw_bytes bytes)
{
	const char *name = dwarf_diename(type);

	if (!cw_write_float(printer->out, printer->space->dump, bytes,
			    !name || !strstr(name, "128")))
		print_absence(printer, CW_UNAVAILABLE);
}

static void print_scalar(struct printer *printer, Dwarf_Die *type, struct cw_bytes bytes)
{
	bool big_endian = printer->space->dump->big_endian;
	uint64_t value = bytes.size <= 8 ? cw_load(bytes.data, bytes.size, big_endian) : UINT64_MAX;
	uint64_t encoding = encoding_of(type);
	size_t half = bytes.size / 2;

	if (dwarf_tag(type) == DW_TAG_enumeration_type && bytes.size <= 8 &&
	    (print_enumerator(printer, type, value, CW_BITS(0, bytes.size * 8 - 1)) ||
	     print_flags(printer, type, value)))
		return;
	if (encoding == DW_ATE_float) {
		print_float(printer, type, bytes);
	} else if (encoding == DW_ATE_complex_float) {
		print_float(printer, type, (struct cw_bytes){ bytes.data, half });
		fputs(" + ", printer->out);
		print_float(printer, type, (struct cw_bytes){ bytes.data + half, half });
		fputs("i", printer->out);
	} else if (encoding == DW_ATE_boolean && value <= 1) {
		fputs(value ? "true" : "false", printer->out);
	} else if (is_char(type)) {
		cw_write_quoted(printer->out, bytes, '\'');
	} else if (bytes.size <= 16 && encoding != DW_ATE_decimal_float) {
		cw_write_integer(printer->out, bytes, big_endian, is_signed(type));
	} else {
		print_absence(printer, CW_UNAVAILABLE);
	}
}

static void print_number(struct printer *printer, struct part part)
{
	uint8_t bytes[MAX_SCALAR];
	uint64_t size = size_of(&part.type);

	if (!size || size > sizeof(bytes))
		print_absence(printer, CW_UNAVAILABLE);
	else if (fetch(printer, part, bytes, size))
		print_scalar(printer, &part.type, (struct cw_bytes){ bytes, size });
}

static void print_text(struct printer *printer, const uint8_t *text, size_t length, bool is_cut)
{
	cw_write_quoted(printer->out, (struct cw_bytes){ text, length }, '"');
	fputs(is_cut ? "..." : "", printer->out);
}

static bool print_c_string(struct printer *printer, uint64_t address)
{
	const char *text = cw_space_read_string(printer->space, address, MAX_STRING + 1,
						&printer->frame->locals->scratch);

	if (text)
		print_text(printer, (const uint8_t *)text, strnlen(text, MAX_STRING),
			   strlen(text) > MAX_STRING);
	return text != NULL;
}

static void print_pointer(struct printer *printer, struct part part)
{
	const struct cw_dump *dump = printer->space->dump;
	struct cw_symbols *symbols = printer->frame->locals->analysis->symbols;
	uint8_t bytes[8];
	Dwarf_Die target;

	if (!fetch(printer, part, bytes, dump->word))
		return;
	uint64_t address = cw_load(bytes, dump->word, dump->big_endian);
	bool has_target = address && plain_type_of(&part.type, &target);

	if (has_target && is_char(&target) && print_c_string(printer, address))
		return;
	if (has_target && dwarf_tag(&part.type) != DW_TAG_pointer_type && !printer->in_struct &&
	    !dwarf_hasattr(&target, DW_AT_declaration) &&
	    cw_space_read(printer->space, address, bytes, 1)) {
		print(printer,
		      (struct part){ &(struct cw_object){ .in_memory = true, .address = address },
				     0, target });
		return;
	}
	fprintf(printer->out, "0x%" PRIx64, address);
	if (!has_target || dwarf_tag(&target) != DW_TAG_subroutine_type)
		return;
	struct cw_places places = cw_symbols_lookup(symbols, address & ~dump->arch->mode_bits);
	if (places.count && places.items[places.count - 1].function)
		fprintf(printer->out, " <%s>", places.items[places.count - 1].function);
}

/* Begins a member or an element; false, after an ellipsis, if there is no room for it. */
static bool begin_item(struct printer *printer, size_t *count, size_t limit)
{
	fputs(*count ? ", " : "", printer->out);
	if ((*count)++ < limit && ftell(printer->out) < MAX_TEXT)
		return true;
	fputs("...", printer->out);
	return false;
}

/* The bound of a variable-length array is an expression, or a hidden variable. */
static bool read_bound(struct printer *printer, Dwarf_Die *range, unsigned name, uint64_t *ret)
{
	struct cw_object object;
	Dwarf_Attribute attribute;
	Dwarf_Die variable;

	if (!dwarf_attr(range, name, &attribute))
		return false;
	if (!dwarf_formref_die(&attribute, &variable))
		return !dwarf_formudata(&attribute, ret) ||
		       cw_compute(printer->frame, &attribute, ret) == CW_PRESENT;
	cw_locate(printer->frame, &variable, printer->space->dump->word, &object);
	return read_word(printer, (struct part){ .object = &object }, 0, ret);
}

static bool read_count(struct printer *printer, Dwarf_Die *range, uint64_t *ret)
{
	uint64_t lower = 0;

	if (read_bound(printer, range, DW_AT_count, ret))
		return true;
	if (!read_bound(printer, range, DW_AT_upper_bound, ret))
		return false;
	read_bound(printer, range, DW_AT_lower_bound, &lower);
	*ret += 1 - lower;
	return true;
}

static void print_characters(struct printer *printer, struct part part, uint64_t count)
{
	uint8_t text[MAX_STRING + 1];
	size_t size = CW_MIN(count, sizeof(text));

	if (!fetch(printer, part, text, size))
		return;
	size_t length = strnlen((const char *)text, size);
	print_text(printer, text, CW_MIN(length, MAX_STRING), length > MAX_STRING);
}

static void print_dimension(struct printer *printer, struct part element, const uint64_t *counts,
			    size_t dimensions)
{
	uint64_t stride = size_of(&element.type);
	size_t printed = 0;

	if (dimensions == 1 && is_char(&element.type)) {
		print_characters(printer, element, counts[0]);
		return;
	}
	for (size_t i = 1; i < dimensions; i++)
		stride *= counts[i];
	fputc('{', printer->out);
	while (printed < counts[0] && begin_item(printer, &printed, stride ? MAX_ELEMENTS : 0)) {
		if (dimensions > 1)
			print_dimension(printer, element, counts + 1, dimensions - 1);
		else
			print(printer, element);
		element.offset += stride;
	}
	fputc('}', printer->out);
}

static void print_array(struct printer *printer, struct part part)
{
	struct part element = part;
	uint64_t counts[MAX_NESTING];
	size_t dimensions = 0;
	bool is_known = plain_type_of(&part.type, &element.type);

	CW_EACH_CHILD (range, &part.type)
		is_known = is_known && dimensions < CW_COUNT(counts) &&
			   read_count(printer, range, &counts[dimensions++]);
	if (is_known && dimensions)
		print_dimension(printer, element, counts, dimensions);
	else
		fputs("{...}", printer->out);
}

/* Counts bits as they lie in memory: from the most significant on a big-endian target. */
static uint64_t first_bit_of(struct printer *printer, Dwarf_Die *member, Dwarf_Die *type,
			     uint64_t bits)
{
	uint64_t offset = 0, unit = size_of(type);

	if (cw_die_number(member, DW_AT_data_bit_offset, &offset))
		return offset;
	cw_die_number(member, DW_AT_bit_offset, &offset);
	cw_die_number(member, DW_AT_byte_size, &unit);
	return printer->space->dump->big_endian ? offset : unit * 8 - offset - bits;
}

static void print_bit_field(struct printer *printer, Dwarf_Die *member, struct part part,
			    uint64_t bits)
{
	bool big_endian = printer->space->dump->big_endian;
	uint64_t first = first_bit_of(printer, member, &part.type, bits), value = 0;
	uint8_t bytes[9];

	part.offset += first / 8;
	if (!fetch(printer, part, bytes, (first % 8 + bits + 7) / 8))
		return;
	for (uint64_t i = 0, at = first % 8; i < bits; i++, at++) {
		uint64_t bit = bytes[at / 8] >> (big_endian ? 7 - at % 8 : at % 8) & 1;

		value |= bit << (big_endian ? bits - 1 - i : i);
	}
	if (is_signed(&part.type))
		value = (uint64_t)cw_sign_extend(value, (unsigned)bits);
	cw_store(bytes, 8, big_endian, value);
	print_scalar(printer, &part.type, (struct cw_bytes){ bytes, 8 });
}

/* False for a virtual base, whose place only the vtable knows. */
static bool member_offset(Dwarf_Die *member, uint64_t *ret)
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

static bool is_aggregate(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* The members of bases and of anonymous members count as the struct's own. False once it is full.
 */
static bool print_members(struct printer *printer, struct part whole, size_t *count,
			  unsigned nesting)
{
	CW_EACH_CHILD (member, &whole.type) {
		struct part part = whole;
		const char *name = dwarf_diename(member);
		int tag = dwarf_tag(member);
		uint64_t offset, bits;

		if (tag == DW_TAG_variant_part || --printer->frame->locals->budget < 0)
			return begin_item(printer, count, 0);
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    cw_die_flag(member, DW_AT_declaration) ||
		    cw_die_flag(member, DW_AT_artificial) || !member_offset(member, &offset) ||
		    !plain_type_of(member, &part.type))
			continue;
		part.offset += offset;
		if (!name) {
			if (is_aggregate(&part.type) && nesting < MAX_NESTING &&
			    !print_members(printer, part, count, nesting + 1))
				return false;
			continue;
		}
		if (!begin_item(printer, count, SIZE_MAX))
			return false;
		fprintf(printer->out, ".%s = ", name);
		if (cw_die_number(member, DW_AT_bit_size, &bits) && bits >= 1 && bits <= 64)
			print_bit_field(printer, member, part, bits);
		else
			print(printer, part);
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
static bool print_counted_string(struct printer *printer, struct part part)
{
	static const struct {
		const char *pattern, *member;
		unsigned attribute;
	} types[] = {
		{ "basic_string<char,*", "_M_string_length", DW_AT_name },
		{ "&str", "data_ptr", DW_AT_name },
		{ "string", "str", GO_KIND_ATTRIBUTE },
	};
	const char *name = dwarf_diename(&part.type);
	uint8_t text[MAX_STRING];
	uint64_t address, length;

	for (size_t i = 0; name && i < CW_COUNT(types); i++) {
		if (fnmatch(types[i].pattern, name, 0) ||
		    !dwarf_hasattr(&part.type, types[i].attribute) ||
		    !has_member(&part.type, types[i].member) ||
		    !read_word(printer, part, 0, &address) || !read_word(printer, part, 1, &length))
			continue;
		size_t size = CW_MIN(length, sizeof(text));
		if (cw_space_read(printer->space, address, text, size) != size)
			return false;
		print_text(printer, text, size, length > size);
		return true;
	}
	return false;
}

static void print_struct(struct printer *printer, struct part part)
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

static void print(struct printer *printer, struct part part)
{
	int tag = dwarf_tag(&part.type);

	if (++printer->nesting > MAX_NESTING)
		fputs("...", printer->out);
	else if (is_aggregate(&part.type))
		print_struct(printer, part);
	else if (tag == DW_TAG_array_type)
		print_array(printer, part);
	else if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type)
		print_number(printer, part);
	else
		print_pointer(printer, part);
	printer->nesting--;
}

/* A struct with nothing left of it is not worth listing. */
static bool is_wholly_absent(const struct cw_object *object, uint64_t size)
{
	for (size_t i = 0; i < CW_MIN(CW_MAX(size, 1), CW_MAX_ASSEMBLED); i++) {
		if (object->presence[i] == CW_PRESENT || object->presence[i] != object->presence[0])
			return false;
	}
	return !object->in_memory;
}

const char *cw_value_text(const struct cw_activation *frame, Dwarf_Die *variable,
			  struct cw_arena *arena)
{
	struct cw_object object = { .presence = { CW_UNAVAILABLE } };
	struct part whole = { .object = &object };
	char text[2 * MAX_TEXT + 4 * MAX_STRING] = "";
	struct printer printer = { .frame = frame,
				   .space = frame->locals->analysis->space,
				   .out = fmemopen(text, sizeof(text) - 1, "w") };

	if (!printer.out) {
		arena->failed = true;
		return NULL;
	}
	bool has_type = plain_type_of(variable, &whole.type);
	if (has_type)
		cw_locate(frame, variable, size_of(&whole.type), &object);
	if (!has_type || is_wholly_absent(&object, size_of(&whole.type)))
		print_absence(&printer, object.presence[0]);
	else
		print(&printer, whole);
	fclose(printer.out);
	return cw_arena_strdup(arena, text);
}
