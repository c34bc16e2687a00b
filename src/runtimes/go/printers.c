/* Go's strings, slices and interfaces, which its DWARF describes as the runtime's structs. */
#include "runtimes/go/printers.h"

#include "base/text.h"
#include "runtimes/go/dialect.h"
#include "runtimes/go/maps.h"
#include "values/die.h"

static bool print_nil(struct cw_printing *printing)
{
	fputs("nil", printing->out);
	return true;
}

static bool print_slice(struct cw_printing *printing, struct cw_typed_value slice)
{
	struct cw_typed_value first = cw_dereference(cw_member(slice, "array"));
	uint64_t length, capacity;

	if (cw_is_void(first) || !cw_as_integer(cw_member(slice, "len"), &length) ||
	    (length && !first.place.address) ||
	    (cw_as_integer(cw_member(slice, "cap"), &capacity) && capacity < length))
		return false;
	if (!first.place.address)
		return print_nil(printing);
	cw_print_elements(printing, first, length);
	return true;
}

/* Most errors are pointers to small structs, and the address alone would tell nothing. */
static void print_held_value(struct cw_printing *printing, struct cw_typed_value value)
{
	struct cw_typed_value target = cw_dereference(value);

	if (printing->levels && cw_starts_with(cw_type_name(value.type), "*") &&
	    !cw_is_go_map(value.type) && !cw_is_void(target) && target.place.address) {
		fputc('&', printing->out);
		value = target;
	}
	cw_print(printing, value);
}

static bool print_interface(struct cw_printing *printing, struct cw_typed_value whole,
			    bool has_methods)
{
	struct cw_space *space = whole.context->space;
	struct cw_typed_value value = cw_member(whole, "data");
	uint8_t word = space->dump->word;
	uint64_t descriptor, address, size = 0, pointer_bytes = 0;

	if (cw_is_void(value) ||
	    !cw_as_integer(cw_member(whole, has_methods ? "tab" : "_type"), &descriptor))
		return false;
	if (!descriptor)
		return print_nil(printing);
	if (has_methods && !cw_space_read_number(space, descriptor + word, word, &descriptor))
		return false;

	const struct cw_go_type *held = cw_go_dynamic_type(whole, descriptor);
	if (!held)
		return false;

	/* A value that is just one pointer is held as it is, and any other by its address. */
	cw_space_read_number(space, descriptor, word, &size);
	cw_space_read_number(space, descriptor + word, word, &pointer_bytes);
	if (size == word && pointer_bytes == word)
		value.type = held->type;
	else if (cw_as_integer(value, &address))
		value = cw_value_at(value, held->type, address);
	else
		return false;
	fprintf(printing->out, "(%s) ", held->name);
	print_held_value(printing, value);
	return true;
}

static bool is_go_type(struct cw_type type)
{
	return type.plain.addr && cw_dw_language(&type.plain, type.user) == DW_LANG_Go;
}

/* Any named type may be a string, a slice or a map, so the name does not choose the printer. */
static bool print_value(struct cw_printing *printing, struct cw_typed_value value)
{
	uint64_t kind, address;

	if (!value.frame || !is_go_type(value.type))
		return false;
	if (cw_is_go_map(value.type))
		return cw_as_integer(value, &address) && !address && print_nil(printing);
	if (cw_type_kind(value.type) != CW_TYPE_STRUCT || !cw_go_kind(value.type, &kind))
		return false;
	if (kind == CW_GO_KIND_STRING)
		return cw_print_counted_string(printing, cw_member(value, "str"),
					       cw_member(value, "len"));
	if (kind == CW_GO_KIND_SLICE)
		return print_slice(printing, value);

	bool has_methods = !strcmp(cw_type_name(value.type), "runtime.iface");
	return (has_methods || !strcmp(cw_type_name(value.type), "runtime.eface")) &&
	       print_interface(printing, value, has_methods);
}

static bool visit_value(struct cw_typed_value value, struct cw_item_visit *visit)
{
	uint64_t kind;

	if (!is_go_type(value.type))
		return false;
	if (cw_is_go_map(value.type))
		return cw_visit_go_map(value, visit);
	if (cw_type_kind(value.type) != CW_TYPE_STRUCT || !cw_go_kind(value.type, &kind) ||
	    (kind != CW_GO_KIND_STRING && kind != CW_GO_KIND_SLICE))
		return false;

	struct cw_typed_value first = cw_dereference(cw_member_at(value, "array|str"));
	uint64_t capacity;
	if (cw_is_void(first) || !cw_as_integer(cw_member(value, "len"), &visit->count))
		return false;
	if (cw_as_integer(cw_member(value, "cap"), &capacity) && capacity < visit->count)
		visit->state = CW_VISIT_DAMAGED;
	cw_yield_run(visit, first, visit->count);
	return true;
}

const struct cw_printer cw_go_printers[] = {
	{ "", print_value, visit_value },
	{ 0 },
};
