#include "runtimes/cxx/sequences.h"

#include "runtimes/cxx/parts.h"
#include "runtimes/cxx/strings.h"
#include "values/array.h"

enum {
	/* libc++ has a deque's block size only as a constant, which DWARF may leave out. */
	LLVM_BLOCK_BYTES = 4096,
	LLVM_MIN_BLOCK_ELEMENTS = 16,
};

static bool read_part(struct cw_typed_value whole, const char *paths, uint64_t *ret)
{
	return cw_as_integer(cw_cxx_part(whole, paths), ret);
}

static void yield_elements(struct cw_item_visit *visit, struct cw_typed_value element,
			   uint64_t size, uint64_t count)
{
	uint64_t i = CW_MIN(count, visit->first - CW_MIN(visit->first, visit->index));

	visit->index += i;
	for (element.place.address += i * size; i < count && cw_yield(visit, element); i++)
		element.place.address += size;
}

bool cw_visit_cxx_array(struct cw_typed_value array, struct cw_item_visit *visit)
{
	struct cw_typed_value elements = cw_member_at(array, "_M_elems|__elems_");
	struct cw_array shape;

	if (cw_is_void(elements))
		return false;
	/* An array of no elements has a placeholder. */
	if (strstr(cw_type_name(array.type), ", 0") &&
	    (cw_type_kind(elements.type) != CW_TYPE_ARRAY ||
	     cw_type_target(elements.type).plain.addr !=
		     cw_type_argument(array.type, 0).plain.addr))
		return true;
	if (cw_as_array(elements, &shape) != CW_PRESENT || shape.rank != 1)
		return false;
	visit->count = shape.dimensions->count;
	yield_elements(visit, shape.first, cw_cxx_size(shape.first), visit->count);
	return true;
}

bool cw_visit_cxx_vector(struct cw_typed_value vector, struct cw_item_visit *visit)
{
	struct cw_typed_value first =
		cw_dereference(cw_cxx_part(vector, "_M_impl._M_start|__begin_"));
	uint64_t size = cw_cxx_size(first), start = first.place.address, end, limit = UINT64_MAX;

	if (!size || !read_part(vector, "_M_impl._M_finish|__end_", &end))
		return false;
	read_part(vector, "_M_impl._M_end_of_storage|__end_cap_|__cap_", &limit);
	visit->count = (end - start) / size;
	if (end < start || end > limit || (end - start) % size)
		visit->state = CW_VISIT_DAMAGED;
	yield_elements(visit, first, size, visit->count);
	return true;
}

bool cw_visit_cxx_bit_vector(struct cw_typed_value vector, struct cw_item_visit *visit)
{
	static const struct cw_basic_type boolean = { "bool", 1, CW_ENCODING_BOOLEAN };
	const struct cw_dump *dump = vector.context->space->dump;
	uint64_t start, end, rest;

	if (!read_part(vector, "_M_impl._M_start._M_p|__begin_", &start))
		return false;
	if (!read_part(vector, "__size_", &visit->count)) {
		if (!read_part(vector, "_M_impl._M_finish._M_p", &end) ||
		    !read_part(vector, "_M_impl._M_finish._M_offset", &rest))
			return false;
		visit->count = (end - start) * 8 + rest;
		if (end < start || rest >= dump->word * UINT64_C(8))
			visit->state = CW_VISIT_DAMAGED;
	}
	/* Bits count from the least significant one of each word. */
	for (visit->index = CW_MIN(visit->first, visit->count); visit->index < visit->count;) {
		uint64_t at =
			dump->big_endian ? visit->index ^ (dump->word * 8U - 1) : visit->index;
		struct cw_typed_value bit =
			cw_value_at(vector, (struct cw_type){ .basic = &boolean }, start + at / 8);

		bit.place.first_bit = at % 8;
		bit.place.bits = 1;
		if (!cw_yield(visit, bit))
			break;
	}
	return true;
}

/* `slot` is in the deque's table of blocks, and the elements begin `skipped` from its start. */
static void yield_blocks(struct cw_item_visit *visit, struct cw_typed_value slot, uint64_t size,
			 uint64_t each, uint64_t skipped)
{
	visit->index = CW_MIN(visit->first, visit->count);
	while (visit->index < visit->count && !visit->state) {
		uint64_t at = skipped + visit->index;
		struct cw_typed_value entry = cw_advance(slot, at / each),
				      element = cw_dereference(entry);

		if (!cw_enter_node(visit, entry) || !cw_enter_node(visit, element))
			return;
		element.place.address += at % each * size;
		yield_elements(visit, element, size,
			       CW_MIN(each - at % each, visit->count - visit->index));
	}
}

struct position {
	uint64_t block, end, element, slot;
};

static bool read_position(struct cw_typed_value iterator, struct position *ret)
{
	return read_part(iterator, "_M_first", &ret->block) &&
	       read_part(iterator, "_M_last", &ret->end) &&
	       read_part(iterator, "_M_cur", &ret->element) &&
	       read_part(iterator, "_M_node", &ret->slot);
}

static bool is_sound(struct position position, uint64_t block_size)
{
	return position.end - position.block == block_size &&
	       position.element - position.block < block_size;
}

static bool visit_gnu_deque(struct cw_typed_value deque, struct cw_typed_value slot, uint64_t size,
			    struct cw_item_visit *visit)
{
	struct position start, end;

	if (!read_position(cw_member_at(deque, "_M_impl._M_start"), &start) ||
	    !read_position(cw_member_at(deque, "_M_impl._M_finish"), &end))
		return false;

	uint64_t block_size = start.end - start.block, each = block_size / size;
	uint64_t skipped = (start.element - start.block) / size;
	uint64_t total = (end.slot - start.slot) / deque.context->space->dump->word * each +
			 (end.element - end.block) / size;
	if (!each || !is_sound(start, block_size) || !is_sound(end, block_size) ||
	    end.slot < start.slot || total < skipped) {
		visit->state = CW_VISIT_DAMAGED;
		return true;
	}
	visit->count = total - skipped;
	yield_blocks(visit, slot, size, each, skipped);
	return true;
}

bool cw_visit_cxx_deque(struct cw_typed_value deque, struct cw_item_visit *visit)
{
	struct cw_typed_value slot =
		cw_dereference(cw_member_at(deque, "_M_impl._M_start._M_node|__map_.__begin_"));
	uint64_t size = cw_cxx_size(cw_value_at(deque, cw_type_target(slot.type), 0)), skipped, end;

	if (!size)
		return false;
	if (!read_part(deque, "__start_", &skipped))
		return visit_gnu_deque(deque, slot, size, visit);
	if (!read_part(deque, "__size_", &visit->count) || !read_part(deque, "__map_.__end_", &end))
		return false;

	uint64_t each = CW_MAX(LLVM_BLOCK_BYTES / size, LLVM_MIN_BLOCK_ELEMENTS);
	uint64_t room = (end - slot.place.address) / deque.context->space->dump->word * each;
	if (end < slot.place.address || skipped > room || visit->count > room - skipped)
		visit->state = CW_VISIT_DAMAGED;
	yield_blocks(visit, slot, size, each, skipped);
	return true;
}
