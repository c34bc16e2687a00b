/* How Rust's types read. Where two paths lead to a member, releases of its library differ. */
#include "runtimes/rust/printers.h"

#include "base/text.h"
#include "values/container.h"
#include "values/die.h"

enum {
	MAX_WRAPPERS = 6,
	CONTROL_EMPTY = 0x80, /* in a hash table's control byte; deleted slots have it too */
	CONTROL_GROUP = 16,
};

static bool is_rust_type(struct cw_type type)
{
	return type.plain.addr && cw_dw_language(&type.plain, type.user) == DW_LANG_Rust;
}

/* Unique, NonNull and the like wrap a pointer or a number in their first member. */
static bool read_wrapped(struct cw_typed_value value, uint64_t *ret)
{
	for (int i = 0; i < MAX_WRAPPERS && cw_type_kind(value.type) == CW_TYPE_STRUCT; i++) {
		struct cw_member first = { 0 };

		if (!cw_next_member(value.type, &first))
			return false;
		value = cw_listed_member(value, &first);
	}
	return cw_as_integer(value, ret);
}

static bool read_buffer(struct cw_typed_value owner, struct cw_typed_value *first,
			uint64_t *capacity)
{
	*first = cw_value_at(owner, cw_type_argument(owner.type, 0), 0);
	if (!cw_type_size(first->type))
		*capacity = UINT64_MAX;
	else if (!read_wrapped(cw_member_at(owner, "buf.inner.cap|buf.cap"), capacity))
		return false;
	return !cw_is_void(*first) &&
	       read_wrapped(cw_member_at(owner, "buf.inner.ptr|buf.ptr"), &first->place.address);
}

static bool visit_vec(struct cw_typed_value vec, struct cw_item_visit *visit)
{
	struct cw_typed_value first;
	uint64_t capacity;

	if (!read_buffer(vec, &first, &capacity) ||
	    !cw_as_integer(cw_member(vec, "len"), &visit->count))
		return false;
	if (visit->count > capacity)
		visit->state = CW_VISIT_DAMAGED;
	cw_yield_run(visit, first, visit->count);
	return true;
}

/* Before 1.67 the items ran from `tail` to `head`. */
static bool visit_deque(struct cw_typed_value deque, struct cw_item_visit *visit)
{
	struct cw_typed_value first;
	uint64_t capacity, start, end;

	if (!read_buffer(deque, &first, &capacity) ||
	    !read_wrapped(cw_member_at(deque, "tail|head"), &start))
		return false;
	if (!cw_as_integer(cw_member(deque, "len"), &visit->count)) {
		if (!cw_as_integer(cw_member(deque, "head"), &end))
			return false;
		visit->count = end >= start ? end - start : capacity - start + end;
	}
	if (visit->count > capacity || start > capacity)
		visit->state = CW_VISIT_DAMAGED;

	uint64_t before_wrap = CW_MIN(visit->count, capacity - start);
	if (cw_yield_run(visit, cw_advance(first, start), before_wrap))
		cw_yield_run(visit, first, visit->count - before_wrap);
	return true;
}

static bool visit_string(struct cw_typed_value string, struct cw_item_visit *visit)
{
	return visit_vec(cw_member(string, "vec"), visit);
}

static bool print_string(struct cw_printing *printing, struct cw_typed_value string)
{
	struct cw_typed_value vec = cw_member(string, "vec"), first;
	uint64_t capacity, length;

	return read_buffer(vec, &first, &capacity) &&
	       cw_as_integer(cw_member(vec, "len"), &length) && length <= capacity &&
	       cw_print_string(printing, first, length);
}

static bool print_str(struct cw_printing *printing, struct cw_typed_value str)
{
	const char *after = strstr(cw_type_name(str.type), "str") + strlen("str");

	return (!*after || *after == ',') &&
	       cw_print_counted_string(printing, cw_member(str, "data_ptr"),
				       cw_member(str, "length"));
}

static bool visit_slice(struct cw_typed_value slice, struct cw_item_visit *visit)
{
	struct cw_typed_value first = cw_dereference(cw_member(slice, "data_ptr"));

	if (cw_is_void(first) || !cw_as_integer(cw_member(slice, "length"), &visit->count))
		return false;
	cw_yield_run(visit, first, visit->count);
	return true;
}

/* A table's slots lie below its control bytes, the first one highest. */
static bool visit_table(struct cw_typed_value table, bool is_map, struct cw_item_visit *visit)
{
	struct cw_typed_value slot = cw_value_at(table, cw_type_argument(table.type, 0), 0);
	uint64_t size = cw_type_size(slot.type), controls, last, control;

	if (cw_is_void(slot) || !read_wrapped(cw_member_at(table, "table.ctrl"), &controls) ||
	    !cw_as_integer(cw_member_at(table, "table.bucket_mask"), &last) ||
	    !cw_as_integer(cw_member_at(table, "table.items"), &visit->count))
		return false;
	visit->is_map = is_map;
	if (last & (last + 1))
		visit->state = CW_VISIT_DAMAGED;
	for (uint64_t i = 0; i <= last && visit->count && !visit->state; i++) {
		if (i % CONTROL_GROUP == 0 &&
		    !cw_enter_node(visit, cw_value_at(table, slot.type, controls + i)))
			break;
		if (!cw_space_read_number(table.context->space, controls + i, 1, &control) ||
		    control & CONTROL_EMPTY)
			continue;
		slot.place.address = controls - (i + 1) * size;
		cw_yield_entry(visit, cw_member(slot, "__0"),
			       cw_member(slot, is_map ? "__1" : "__0"));
	}
	return true;
}

static bool visit_hash_map(struct cw_typed_value map, struct cw_item_visit *visit)
{
	return visit_table(cw_member_at(map, "base.table|table"), true, visit);
}

static bool visit_hash_set(struct cw_typed_value set, struct cw_item_visit *visit)
{
	return visit_table(cw_member_at(set, "base.map.table|map.table"), false, visit);
}

static bool dereference_shared(struct cw_typed_value pointer, struct cw_typed_value *ret)
{
	*ret = cw_member_at(cw_dereference(cw_member_at(pointer, "ptr.pointer")), "value|data");
	return !cw_is_void(*ret);
}

/* A shared string or slice has a wide pointer, whose type gives only one element. */
static bool print_shared_slice(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct cw_typed_value wide = cw_member_at(pointer, "ptr.pointer");
	struct cw_typed_value first =
		cw_member_at(cw_dereference(cw_member(wide, "data_ptr")), "value|data");
	const char *argument = strchr(cw_type_name(pointer.type), '<') + 1;
	uint64_t length;

	if (cw_is_void(first) || !cw_as_integer(cw_member(wide, "length"), &length))
		return false;
	if (cw_starts_with(argument, "str,") || cw_starts_with(argument, "str>"))
		return cw_print_string(printing, first, length);
	if (*argument == '[')
		cw_print_elements(printing, first, length);
	return *argument == '[';
}

static bool print_shared(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct cw_typed_value target;

	if (!dereference_shared(pointer, &target))
		return print_shared_slice(printing, pointer);
	cw_print_pointee(printing, target);
	return true;
}

static bool print_reference(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct cw_typed_value target = cw_dereference(pointer);

	if (cw_is_void(target) || target.place.assembled)
		return false;
	cw_print_pointee(printing, target);
	return true;
}

static bool dereference_cell(struct cw_typed_value cell, struct cw_typed_value *ret)
{
	*ret = cw_member_at(cell, "value.value");
	return is_rust_type(cell.type) && !cw_is_void(*ret);
}

static bool print_cell(struct cw_printing *printing, struct cw_typed_value cell)
{
	struct cw_typed_value value;

	if (!dereference_cell(cell, &value))
		return false;
	cw_print(printing, value);
	return true;
}

static bool print_tuple(struct cw_printing *printing, struct cw_typed_value tuple)
{
	size_t count = 0;

	if (cw_type_kind(tuple.type) != CW_TYPE_STRUCT || !is_rust_type(tuple.type))
		return false;
	fputc('(', printing->out);
	CW_EACH_MEMBER(field, tuple.type)
	{
		if (!cw_begin_item(printing, &count, SIZE_MAX))
			break;
		cw_print_item(printing, cw_listed_member(tuple, &field));
	}
	fputc(')', printing->out);
	return true;
}

/* Each variant has one member: a struct of its fields, with the variant's name. */
static bool print_enumeration(struct cw_printing *printing, struct cw_typed_value value)
{
	struct cw_member part = { 0 }, chosen = { 0 }, field = { 0 };

	if (!is_rust_type(value.type) || !cw_next_member(value.type, &part) ||
	    !part.is_variant_part)
		return false;
	value = cw_active_variant(value, &part);
	if (cw_is_void(value) || !cw_next_member(value.type, &chosen))
		return false;
	value = cw_listed_member(value, &chosen);
	fputs(cw_type_name(value.type), printing->out);
	if (!cw_next_member(value.type, &field) ||
	    (cw_same_text(field.name, "__0") && print_tuple(printing, value)))
		return true;
	fputc(' ', printing->out);
	cw_print_item(printing, value);
	return true;
}

const struct cw_printer cw_rust_printers[] = {
	{ "&str", print_str, visit_slice },
	{ "&mut str", print_str, visit_slice },
	{ "alloc::boxed::Box<str,", print_str, visit_slice },
	{ "String", print_string, visit_string },
	{ "&[", .visit = visit_slice },
	{ "&mut [", .visit = visit_slice },
	{ "alloc::boxed::Box<[", .visit = visit_slice },
	{ "Vec<", .visit = visit_vec },
	{ "VecDeque<", .visit = visit_deque },
	{ "HashMap<", .visit = visit_hash_map },
	{ "HashSet<", .visit = visit_hash_set },
	{ "&", print_reference },
	{ "alloc::boxed::Box<", print_reference },
	{ "Rc<", print_shared, .dereference = dereference_shared },
	{ "Arc<", print_shared, .dereference = dereference_shared },
	{ "Cell<", print_cell, .dereference = dereference_cell },
	{ "RefCell<", print_cell, .dereference = dereference_cell },
	{ "(", print_tuple },
	{ "", print_enumeration },
	{ 0 },
};
