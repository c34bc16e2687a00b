/* How the types of libstdc++ and libc++ read. The former's members begin with _M_. */
#include "runtimes/cxx/printers.h"

#include "base/text.h"
#include "runtimes/cxx/nodes.h"
#include "runtimes/cxx/parts.h"
#include "runtimes/cxx/sequences.h"
#include "runtimes/cxx/strings.h"

enum {
	MAX_ALTERNATIVES = 256
};

static bool visit_adaptor(struct cw_typed_value adaptor, struct cw_item_visit *visit)
{
	struct cw_typed_value inner = cw_member_at(adaptor, "c");

	return cw_visit_cxx_deque(inner, visit) || cw_visit_cxx_vector(inner, visit);
}

static bool visit_pair(struct cw_typed_value pair, struct cw_item_visit *visit)
{
	struct cw_typed_value first = cw_member_at(pair, "first"),
			      second = cw_member_at(pair, "second");

	if (cw_is_void(first) || cw_is_void(second))
		return false;
	visit->count = 2;
	cw_yield(visit, first);
	cw_yield(visit, second);
	return true;
}

static bool visit_tuple(struct cw_typed_value tuple, struct cw_item_visit *visit)
{
	struct cw_typed_value element = cw_cxx_tuple_element(tuple, 0);

	if (cw_is_void(element))
		return false;
	visit->count = UINT64_MAX;
	for (unsigned i = 1; !cw_is_void(element) && cw_yield(visit, element); i++)
		element = cw_cxx_tuple_element(tuple, i);
	return true;
}

static bool read_optional(struct cw_typed_value optional, uint64_t *is_engaged,
			  struct cw_typed_value *ret)
{
	*ret = cw_member_at(optional, "_M_payload._M_payload._M_value|__val_");
	return !cw_is_void(*ret) &&
	       cw_as_integer(cw_member_at(optional, "_M_payload._M_engaged|__engaged_"),
			     is_engaged);
}

static bool dereference_optional(struct cw_typed_value optional, struct cw_typed_value *ret)
{
	uint64_t is_engaged;

	if (!read_optional(optional, &is_engaged, ret))
		return false;
	if (is_engaged != 1)
		*ret = cw_value_at(optional, ret->type, 0);
	return true;
}

static bool print_optional(struct cw_printing *printing, struct cw_typed_value optional)
{
	struct cw_typed_value value;
	uint64_t is_engaged;

	if (!read_optional(optional, &is_engaged, &value))
		return false;
	if (is_engaged == 1)
		cw_print_item(printing, value);
	else
		fputs(is_engaged ? "<damaged>" : "nullopt", printing->out);
	return true;
}

/* The alternatives lie in unions, each of one alternative and a union of the rest. */
static struct cw_typed_value alternative(struct cw_typed_value variant, uint64_t index)
{
	struct cw_typed_value rest = cw_member_at(variant, "_M_u|__impl_.__data|__impl.__data");

	for (uint64_t i = 0; i < CW_MIN(index, MAX_ALTERNATIVES); i++)
		rest = cw_member_at(rest, "_M_rest|__tail");

	struct cw_typed_value value = cw_member_at(rest, "_M_first._M_storage|__head.__value");
	if (cw_starts_with(cw_type_name(value.type), "__aligned_membuf<"))
		value.type = cw_type_argument(value.type, 0);
	return value;
}

static bool read_variant_index(struct cw_typed_value variant, uint64_t *ret)
{
	struct cw_typed_value index =
		cw_member_at(variant, "_M_index|__impl_.__index|__impl.__index");

	if (cw_is_void(alternative(variant, 0)) || !cw_as_integer(index, ret))
		return false;
	if (cw_sign_extend(*ret, (unsigned)cw_type_size(index.type) * 8) == -1)
		*ret = UINT64_MAX;
	return true;
}

static bool dereference_variant(struct cw_typed_value variant, struct cw_typed_value *ret)
{
	uint64_t index;

	if (!read_variant_index(variant, &index))
		return false;
	*ret = alternative(variant, index);
	return true;
}

static bool print_variant(struct cw_printing *printing, struct cw_typed_value variant)
{
	uint64_t index;

	if (!read_variant_index(variant, &index))
		return false;

	struct cw_typed_value value = alternative(variant, index);
	if (cw_is_void(value))
		fputs(index == UINT64_MAX ? "<valueless>" : "<damaged>", printing->out);
	else
		cw_print_item(printing, value);
	return true;
}

static bool dereference_pointer(struct cw_typed_value pointer, struct cw_typed_value *ret)
{
	struct cw_typed_value raw = cw_cxx_part(pointer, "_M_ptr|__ptr_");
	uint64_t address;

	if (cw_is_void(raw))
		raw = cw_cxx_tuple_element(cw_member_at(pointer, "_M_t._M_t"), 0);
	if (cw_type_kind(raw.type) != CW_TYPE_POINTER || !cw_as_integer(raw, &address))
		return false;
	*ret = cw_dereference(raw);
	return true;
}

static bool print_pointer(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct cw_typed_value target;

	if (!dereference_pointer(pointer, &target))
		return false;
	if (target.place.address)
		cw_print_pointee(printing, target);
	else
		fputs("nullptr", printing->out);
	return true;
}

/* What a weak pointer leads to is not shown, since it may be gone. libc++ counts owners from -1. */
static bool print_weak_pointer(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct cw_typed_value counts = cw_dereference(
				      cw_member_at(pointer, "_M_refcount._M_pi|__cntrl_")),
			      target;
	uint64_t owners;

	if (!dereference_pointer(pointer, &target))
		return false;
	if (!target.place.address)
		fputs("nullptr", printing->out);
	else if ((cw_as_integer(cw_member_at(counts, "_M_use_count"), &owners) && !owners) ||
		 (cw_as_integer(cw_member_at(counts, "__shared_owners_"), &owners) &&
		  owners == UINT64_MAX))
		fputs("<expired>", printing->out);
	else
		cw_print_pointee(printing,
				 cw_value_at(target, (struct cw_type){ 0 }, target.place.address));
	return true;
}

const struct cw_printer cw_cxx_printers[] = {
	{ "basic_string<", cw_print_cxx_string, cw_visit_cxx_string },
	{ "basic_string_view<", cw_print_cxx_string, cw_visit_cxx_string },
	/* Buffers read as text, in which a secret can also be found and masked. */
	{ "array<char,", cw_print_container_as_string },
	{ "vector<char,", cw_print_container_as_string },
	{ "deque<char,", cw_print_container_as_string },
	{ "array<", .visit = cw_visit_cxx_array },
	{ "vector<bool,", .visit = cw_visit_cxx_bit_vector },
	{ "vector<", .visit = cw_visit_cxx_vector },
	{ "deque<", .visit = cw_visit_cxx_deque },
	{ "stack<", .visit = visit_adaptor },
	{ "queue<", .visit = visit_adaptor },
	{ "priority_queue<", .visit = visit_adaptor },
	{ "list<", .visit = cw_visit_cxx_nodes },
	{ "forward_list<", .visit = cw_visit_cxx_nodes },
	{ "set<", .visit = cw_visit_cxx_nodes },
	{ "multiset<", .visit = cw_visit_cxx_nodes },
	{ "unordered_set<", .visit = cw_visit_cxx_nodes },
	{ "unordered_multiset<", .visit = cw_visit_cxx_nodes },
	{ "map<", .visit = cw_visit_cxx_map },
	{ "multimap<", .visit = cw_visit_cxx_map },
	{ "unordered_map<", .visit = cw_visit_cxx_map },
	{ "unordered_multimap<", .visit = cw_visit_cxx_map },
	{ "pair<", .visit = visit_pair },
	{ "tuple<", .visit = visit_tuple },
	{ "optional<", print_optional, .dereference = dereference_optional },
	{ "variant<", print_variant, .dereference = dereference_variant },
	{ "unique_ptr<", print_pointer, .dereference = dereference_pointer },
	{ "shared_ptr<", print_pointer, .dereference = dereference_pointer },
	{ "weak_ptr<", print_weak_pointer, .dereference = dereference_pointer },
	{ 0 },
};
