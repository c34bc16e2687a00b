#include "runtimes/go/printers.h"

#include "base/cursor.h"
#include "base/text.h"
#include "runtimes/go/layout.h"
#include "runtimes/go/table.h"

#include <string.h>

enum {
	KIND_MASK = 31,
	KIND_SLICE = 23,
	TYPE_SAMPLES = 16,
};

static const struct cw_object all_memory = { .in_memory = true };

bool cw_member_of(struct cw_part whole, const char *name, struct cw_part *ret)
{
	CW_EACH_CHILD (member, &whole.type) {
		uint64_t offset;

		if (!cw_same_text(dwarf_diename(member), name) ||
		    !cw_member_offset(member, &offset))
			continue;
		*ret = (struct cw_part){ whole.object, whole.offset + offset };
		return cw_plain_type_of(member, &ret->type);
	}
	return false;
}

bool cw_part_number(struct cw_printer *printer, struct cw_part part, uint64_t *ret)
{
	uint64_t size = cw_size_of(&part.type);
	uint8_t bytes[8];

	if (size - 1 >= sizeof(bytes) ||
	    cw_object_read(printer->space, part.object, part.offset, bytes, size) != CW_PRESENT)
		return false;
	*ret = cw_load(bytes, size, printer->space->dump->big_endian);
	return true;
}

bool cw_member_number(struct cw_printer *printer, struct cw_part whole, const char *name,
		      uint64_t *ret)
{
	return cw_member_of(whole, name, &whole) && cw_part_number(printer, whole, ret);
}

bool cw_part_target(struct cw_printer *printer, struct cw_part pointer, struct cw_part *ret)
{
	ret->object = &all_memory;
	return cw_part_number(printer, pointer, &ret->offset) &&
	       cw_plain_type_of(&pointer.type, &ret->type);
}

static void unmark_members(Dwarf_Die *typed, uint64_t start, int *budget,
			   bool padding[CW_MAX_ASSEMBLED])
{
	Dwarf_Die type;
	uint64_t offset;

	if (--*budget < 0 || start >= CW_MAX_ASSEMBLED || !cw_plain_type_of(typed, &type))
		return;
	if (dwarf_tag(&type) == DW_TAG_array_type && cw_size_of(&type)) {
		unmark_members(&type, start, budget,
			       padding); /* only one of one element is split */
	} else if (cw_is_aggregate(&type)) {
		CW_EACH_CHILD (member, &type) {
			if (cw_member_offset(member, &offset))
				unmark_members(member, start + offset, budget, padding);
		}
	} else {
		memset(padding + start, false, CW_MIN(cw_size_of(&type), CW_MAX_ASSEMBLED - start));
	}
}

size_t cw_mark_go_padding(Dwarf_Die *variable, size_t size, bool ret[CW_MAX_ASSEMBLED])
{
	int budget = CW_MAX_ASSEMBLED;
	size_t count = 0;

	memset(ret, true, size);
	unmark_members(variable, 0, &budget, ret);
	for (size_t i = 0; i < size; i++)
		count += ret[i];
	return count;
}

static bool print_slice(struct cw_printer *printer, struct cw_part slice)
{
	struct cw_part element;
	uint64_t length, capacity;
	size_t count = 0;

	if (!cw_member_of(slice, "array", &element) ||
	    !cw_part_target(printer, element, &element) ||
	    !cw_member_number(printer, slice, "len", &length) || (length && !element.offset) ||
	    (cw_member_number(printer, slice, "cap", &capacity) && capacity < length))
		return false;
	if (!element.offset) {
		fputs("nil", printer->out);
		return true;
	}
	fputc('{', printer->out);
	while (count < length && cw_begin_item(printer, &count, CW_MAX_VALUE_ELEMENTS)) {
		cw_print(printer, element);
		element.offset += cw_size_of(&element.type);
	}
	fputc('}', printer->out);
	return true;
}

/* Whether the runtime's descriptor at that address has the type's size and kind. */
static bool describes(struct cw_space *space, uint64_t descriptor, Dwarf_Die *type)
{
	uint8_t word = space->dump->word;
	uint64_t size, kind, wanted_kind;
	Dwarf_Die plain;

	if (!cw_space_read_number(space, descriptor, word, &size) ||
	    !cw_space_read_number(space, descriptor + (uint64_t)2 * word + 7, 1, &kind) ||
	    dwarf_peel_type(type, &plain))
		return false;
	/* Pointer types may have no kind, and functions and maps have no size of their own. */
	if (cw_die_number(type, CW_AT_GO_KIND, &wanted_kind) && wanted_kind &&
	    wanted_kind != (kind & KIND_MASK))
		return false;
	return size == cw_size_of(&plain) || (size == word && !cw_size_of(&plain));
}

static uint64_t descriptor_offset(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr offset;

	return dwarf_formaddr(dwarf_attr(type, CW_AT_GO_RUNTIME_TYPE, &attribute), &offset)
		       ? 0
		       : offset;
}

static bool is_descriptor_base(struct cw_space *space, Dwarf_Die *unit, uint64_t base)
{
	size_t count = 0;

	CW_EACH_CHILD (type, unit) {
		if (dwarf_tag(type) != DW_TAG_structure_type || !descriptor_offset(type))
			continue;
		if (!describes(space, base + descriptor_offset(type), type))
			return false;
		if (++count == TYPE_SAMPLES)
			return true;
	}
	return false;
}

/* DWARF gives descriptors as offsets from `types`, which is one of the module's words. */
static bool find_descriptor_base(const struct cw_activation *frame, Dwarf_Die *unit, uint64_t *ret)
{
	struct cw_analysis *analysis = frame->locals->analysis;
	struct cw_module *module = frame->scopes->module;
	const struct cw_go_table *table = cw_go_table_of(analysis->symbols, module);

	for (size_t field = 0; table && field < CW_GO_MODULE_WORDS; field++) {
		*ret = cw_go_table_module_word(table, field) + module->bias;
		if (is_descriptor_base(analysis->space, unit, *ret))
			return true;
	}
	return false;
}

/* All of a module's types are in one unit, as `neighbour` is. NULL for one made at run time. */
static Dwarf_Die *dynamic_type(const struct cw_activation *frame, Dwarf_Die *neighbour,
			       uint64_t descriptor)
{
	struct cw_locals *locals = frame->locals;
	Dwarf_Die *known = cw_map_get(&locals->go_types, descriptor), unit;
	uint64_t base;

	if (known || !dwarf_diecu(neighbour, &unit, NULL, NULL) ||
	    !find_descriptor_base(frame, &unit, &base))
		return known;
	CW_EACH_CHILD (type, &unit) {
		if (descriptor_offset(type) != descriptor - base || !dwarf_diename(type) ||
		    !describes(locals->analysis->space, descriptor, type))
			continue;
		known = cw_arena_copy(&locals->scratch, type, 1, sizeof(*type));
		locals->scratch.failed |=
			!known || !cw_map_put(&locals->go_types, descriptor, known);
		break;
	}
	return known;
}

/* Most errors are pointers to small structs, and the address alone would tell nothing. */
static void print_held_value(struct cw_printer *printer, struct cw_part value)
{
	struct cw_part target;

	if (!printer->in_struct && dwarf_tag(&value.type) == DW_TAG_pointer_type &&
	    cw_starts_with(dwarf_diename(&value.type) ?: "", "*") && !cw_is_go_map(&value.type) &&
	    cw_part_target(printer, value, &target) && target.offset) {
		fputc('&', printer->out);
		value = target;
	}
	cw_print(printer, value);
}

static bool print_interface(struct cw_printer *printer, struct cw_part whole, bool has_methods)
{
	uint8_t word = printer->space->dump->word;
	uint64_t descriptor, size = 0, pointer_bytes = 0;
	struct cw_part value;

	if (!cw_member_number(printer, whole, has_methods ? "tab" : "_type", &descriptor) ||
	    !cw_member_of(whole, "data", &value))
		return false;
	if (!descriptor) {
		fputs("nil", printer->out);
		return true;
	}
	if (has_methods &&
	    !cw_space_read_number(printer->space, descriptor + word, word, &descriptor))
		return false;

	Dwarf_Die *type = dynamic_type(printer->frame, &whole.type, descriptor);
	if (!type)
		return false;

	/* A value that is just one pointer is held as it is, and any other by its address. */
	cw_space_read_number(printer->space, descriptor, word, &size);
	cw_space_read_number(printer->space, descriptor + word, word, &pointer_bytes);
	if (size != word || pointer_bytes != word) {
		if (!cw_part_number(printer, value, &value.offset))
			return false;
		value.object = &all_memory;
	}
	if (dwarf_peel_type(type, &value.type))
		return false;
	fprintf(printer->out, "(%s) ", dwarf_diename(type));
	print_held_value(printer, value);
	return true;
}

bool cw_print_go_value(struct cw_printer *printer, struct cw_part part)
{
	const char *name = dwarf_diename(&part.type);
	uint64_t kind;

	if (cw_is_go_map(&part.type))
		return cw_print_go_map(printer, part);
	if (!cw_is_aggregate(&part.type) || !cw_die_number(&part.type, CW_AT_GO_KIND, &kind))
		return false;
	if (kind == KIND_SLICE)
		return print_slice(printer, part);
	if (cw_same_text(name, "runtime.eface") || cw_same_text(name, "runtime.iface"))
		return print_interface(printer, part, cw_same_text(name, "runtime.iface"));
	return false;
}
