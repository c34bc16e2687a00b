/* Writes a variable's value as C would, to a bounded length. */
#include "runtimes/go/printers.h"
#include "values/literals.h"

#include "arch/floats.h"
#include "base/cursor.h"

#include <inttypes.h>

enum {
	MAX_SCALAR = 32,
	EXTENDED_SIZE = 10,
};

bool cw_plain_type_of(Dwarf_Die *typed, Dwarf_Die *ret)
{
	return cw_die_follow(typed, DW_AT_type, ret) && !dwarf_peel_type(ret, ret) &&
	       (!dwarf_hasattr(ret, DW_AT_signature) || cw_die_follow(ret, DW_AT_signature, ret));
}

uint64_t cw_size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

static void print_absence(struct cw_printer *printer, enum cw_presence presence)
{
	static const char *const texts[] = {
		[CW_OPTIMIZED_OUT] = "<optimized out>",
		[CW_UNAVAILABLE] = "<unavailable>",
		[CW_SYNTHETIC] = "<synthetic pointer>",
		[CW_PRESENT] = "<unavailable>",
	};

	fputs(texts[presence], printer->out);
}

bool cw_fetch(struct cw_printer *printer, struct cw_part part, uint8_t *ret, size_t size)
{
	enum cw_presence presence =
		cw_object_read(printer->space, part.object, part.offset, ret, size);

	if (presence != CW_PRESENT)
		print_absence(printer, presence);
	return presence == CW_PRESENT;
}

/* An enumeration or a subrange has that of the type that it is made from. */
static uint64_t encoding_of(Dwarf_Die *type)
{
	Dwarf_Die underlying = *type;
	uint64_t encoding = DW_ATE_signed;

	for (int i = 0; i < CW_MAX_VALUE_NESTING; i++)
		if (cw_die_number(&underlying, DW_AT_encoding, &encoding) ||
		    !cw_plain_type_of(&underlying, &underlying))
			break;
	return encoding;
}

/* Not so fixed-point and decimal numbers, nor those that Ada stores less a bias. */
static bool is_plain_integer(Dwarf_Die *type)
{
	uint64_t encoding = encoding_of(type);

	return (encoding <= DW_ATE_unsigned_char ||
		(encoding >= DW_ATE_UTF && encoding <= DW_ATE_ASCII)) &&
	       !dwarf_hasattr(type, DW_AT_GNU_bias);
}

bool cw_is_signed(Dwarf_Die *type)
{
	return encoding_of(type) == DW_ATE_signed || encoding_of(type) == DW_ATE_signed_char;
}

/* Signed and unsigned chars are small numbers, or bytes of no encoding. */
bool cw_is_char(Dwarf_Die *type)
{
	const char *name = dwarf_tag(type) == DW_TAG_base_type ? dwarf_diename(type) : NULL;

	return name && cw_size_of(type) == 1 &&
	       (!strcasecmp(name, "char") || !strcmp(name, "char8_t") ||
		!strcmp(name, "character"));
}

static bool print_enumerator(struct cw_printer *printer, Dwarf_Die *type, uint64_t value,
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
static bool print_flags(struct cw_printer *printer, Dwarf_Die *type, uint64_t value)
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

static void print_float(struct cw_printer *printer, Dwarf_Die *type, struct cw_bytes bytes)
{
	const char *name = dwarf_diename(type);

	if (!cw_write_float(printer->out, printer->space->dump, bytes,
			    !name || !strstr(name, "128")))
		print_absence(printer, CW_UNAVAILABLE);
}

void cw_print_scalar(struct cw_printer *printer, Dwarf_Die *type, struct cw_bytes bytes)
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
	} else if (cw_is_char(type)) {
		cw_write_quoted(printer->out, bytes, '\'');
	} else if (bytes.size <= 16 && is_plain_integer(type)) {
		cw_write_integer(printer->out, bytes, big_endian, cw_is_signed(type));
	} else {
		print_absence(printer, CW_UNAVAILABLE);
	}
}

static void print_number(struct cw_printer *printer, struct cw_part part)
{
	uint8_t bytes[MAX_SCALAR] = { 0 };
	uint64_t size = cw_size_of(&part.type);
	const char *name = dwarf_diename(&part.type);
	/* A location may leave out the padding. */
	bool is_extended =
		name && !strcmp(name, "long double") && size > EXTENDED_SIZE &&
		cw_long_double_format(printer->space->dump->arch) == CW_LONG_DOUBLE_EXTENDED;

	if (!size || size > sizeof(bytes))
		print_absence(printer, CW_UNAVAILABLE);
	else if (cw_fetch(printer, part, bytes, is_extended ? EXTENDED_SIZE : size))
		cw_print_scalar(printer, &part.type, (struct cw_bytes){ bytes, size });
}

void cw_print_text(struct cw_printer *printer, const uint8_t *text, size_t length, bool is_cut)
{
	cw_write_quoted(printer->out, (struct cw_bytes){ text, length }, '"');
	fputs(is_cut ? "..." : "", printer->out);
}

static bool print_c_string(struct cw_printer *printer, uint64_t address)
{
	const char *text = cw_space_read_string(printer->space, address, CW_MAX_VALUE_STRING + 1,
						&printer->frame->locals->scratch);

	if (text)
		cw_print_text(printer, (const uint8_t *)text, strnlen(text, CW_MAX_VALUE_STRING),
			      strlen(text) > CW_MAX_VALUE_STRING);
	return text != NULL;
}

static void print_pointer(struct cw_printer *printer, struct cw_part part)
{
	const struct cw_dump *dump = printer->space->dump;
	struct cw_symbols *symbols = printer->frame->locals->analysis->symbols;
	uint8_t bytes[8];
	Dwarf_Die target;

	if (!cw_fetch(printer, part, bytes, dump->word))
		return;
	uint64_t address = cw_load(bytes, dump->word, dump->big_endian);
	bool has_target = address && cw_plain_type_of(&part.type, &target);

	if (has_target && cw_is_char(&target) && print_c_string(printer, address))
		return;
	if (has_target && dwarf_tag(&part.type) != DW_TAG_pointer_type && !printer->in_struct &&
	    !dwarf_hasattr(&target, DW_AT_declaration) &&
	    cw_space_read(printer->space, address, bytes, 1)) {
		cw_print(printer, (struct cw_part){ &(struct cw_object){ .in_memory = true,
									 .address = address },
						    0, target });
		return;
	}
	fprintf(printer->out, "0x%" PRIx64, address);
	if (!has_target || dwarf_tag(&target) != DW_TAG_subroutine_type)
		return;
	struct cw_source_frames places =
		cw_symbols_lookup(symbols, address & ~dump->arch->mode_bits);
	if (places.count && places.items[places.count - 1].function)
		fprintf(printer->out, " <%s>", places.items[places.count - 1].function);
}

static void print_by_tag(struct cw_printer *printer, struct cw_part part)
{
	int tag = dwarf_tag(&part.type);

	if (cw_is_aggregate(&part.type))
		cw_print_struct(printer, part);
	else if (tag == DW_TAG_array_type)
		cw_print_array(printer, part);
	else if (tag == DW_TAG_string_type)
		cw_print_fortran_string(printer, part);
	else if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type ||
		 tag == DW_TAG_subrange_type)
		print_number(printer, part);
	else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
		 tag == DW_TAG_rvalue_reference_type)
		print_pointer(printer, part);
	else
		print_absence(printer, CW_UNAVAILABLE);
}

void cw_print(struct cw_printer *printer, struct cw_part part)
{
	if (++printer->nesting > CW_MAX_VALUE_NESTING)
		fputs("...", printer->out);
	else if (!printer->frame->go || !cw_print_go_value(printer, part))
		print_by_tag(printer, part);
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

/* A string or a reference may have no address left, and yet a value. */
static bool print_synthetic(struct cw_printer *printer, struct cw_part pointer)
{
	Dwarf_Die variable = pointer.object->pointee;
	struct cw_object object;
	struct cw_part target = { .object = &object };

	if (!variable.addr || !cw_plain_type_of(&pointer.type, &target.type))
		return false;
	bool is_string = dwarf_tag(&pointer.type) == DW_TAG_pointer_type;
	if (is_string &&
	    (!cw_is_char(&target.type) || dwarf_tag(&variable) != DW_TAG_dwarf_procedure))
		return false;
	uint64_t size = is_string ? CW_MAX_VALUE_STRING + 1 : cw_size_of(&target.type);
	cw_locate(printer->frame, &variable, size, &object);
	if (is_wholly_absent(&object, size))
		return false;
	if (is_string)
		cw_print_characters(printer, target, size);
	else
		cw_print(printer, target);
	return true;
}

static void print_escaped(struct cw_printer *printer, struct cw_part pointer)
{
	if (cw_part_target(printer, pointer, &pointer) && pointer.offset)
		cw_print(printer, pointer);
	else
		print_absence(printer, CW_UNAVAILABLE);
}

const char *cw_value_text(const struct cw_activation *frame, Dwarf_Die *variable,
			  struct cw_arena *arena)
{
	struct cw_object object = { .presence = { CW_UNAVAILABLE } };
	struct cw_part whole = { .object = &object };
	char text[2 * CW_MAX_VALUE_TEXT + 4 * CW_MAX_VALUE_STRING] = "";
	struct cw_printer printer = { .frame = frame,
				      .space = frame->locals->analysis->space,
				      .out = fmemopen(text, sizeof(text) - 1, "w") };

	if (!printer.out) {
		arena->failed = true;
		return NULL;
	}
	bool has_type = cw_plain_type_of(variable, &whole.type);
	if (has_type)
		cw_locate(frame, variable, cw_size_of(&whole.type), &object);

	bool is_present = has_type && !is_wholly_absent(&object, cw_size_of(&whole.type));
	if (is_present && cw_is_escaped(variable))
		print_escaped(&printer, whole);
	else if (is_present)
		cw_print(&printer, whole);
	else if (!print_synthetic(&printer, whole))
		print_absence(&printer, object.presence[0]);
	fclose(printer.out);
	return cw_arena_strdup(arena, text);
}
