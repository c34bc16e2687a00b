/* Go's maps: chained buckets, and since 1.24 Swiss tables. Members are found by their names. */
#include "runtimes/go/maps.h"

#include "base/text.h"
#include "values/array.h"

enum {
	SLOTS = 8,        /* in a bucket or a group */
	MIN_TOP_HASH = 5, /* lower values mark empty or moved slots */
	CONTROL_EMPTY = 128,
	SAME_SIZE_GROW = 8,
	MAX_BUCKET_BITS = 40,
};

/* False for a nil pointer too. */
static bool follow_member(struct cw_typed_value whole, const char *name, struct cw_typed_value *ret)
{
	*ret = cw_dereference(cw_member(whole, name));
	return !cw_is_void(*ret) && ret->place.address;
}

/* Keys and values lie in pairs, or in an array each. */
static void visit_slot(struct cw_item_visit *visit, struct cw_typed_value group, unsigned index)
{
	struct cw_typed_value slot = cw_element(cw_member(group, "slots"), index);
	struct cw_typed_value key = cw_member(slot, "key"), value = cw_member(slot, "elem");

	if (cw_is_void(slot)) {
		key = cw_element(cw_member(group, "keys"), index);
		value = cw_element(cw_member(group, "values"), index);
		if (cw_is_void(value))
			value = cw_element(cw_member(group, "elems"), index);
	}
	cw_yield_entry(visit, key, value);
}

static void visit_bucket(struct cw_item_visit *visit, struct cw_typed_value bucket)
{
	while (cw_enter_node(visit, bucket)) {
		struct cw_typed_value tops = cw_element(cw_member(bucket, "tophash"), 0);
		uint64_t hash;

		for (unsigned i = 0; i < SLOTS; i++)
			if (cw_as_integer(cw_advance(tops, i), &hash) && hash >= MIN_TOP_HASH)
				visit_slot(visit, bucket, i);
		if (!follow_member(bucket, "overflow", &bucket))
			return;
	}
}

/* While a map grows, the entries that it has not moved yet are in the old buckets. */
static void visit_buckets(struct cw_item_visit *visit, struct cw_typed_value map)
{
	struct cw_typed_value first;
	uint64_t bits, flags;

	if (!cw_as_integer(cw_member(map, "B"), &bits) || bits > MAX_BUCKET_BITS ||
	    !cw_as_integer(cw_member(map, "flags"), &flags))
		return;
	if (follow_member(map, "buckets", &first))
		for (uint64_t i = 0; i < CW_BIT(bits) && !visit->state; i++)
			visit_bucket(visit, cw_advance(first, i));
	if (follow_member(map, "oldbuckets", &first))
		for (uint64_t i = 0; i < CW_BIT(bits) >> !(flags & SAME_SIZE_GROW) && !visit->state;
		     i++)
			visit_bucket(visit, cw_advance(first, i));
}

static void visit_group(struct cw_item_visit *visit, struct cw_typed_value group)
{
	uint64_t controls;

	if (!cw_enter_node(visit, group) || !cw_as_integer(cw_member(group, "ctrl"), &controls))
		return;
	for (unsigned i = 0; i < SLOTS; i++)
		if (!(controls >> i * 8 & CONTROL_EMPTY))
			visit_slot(visit, group, i);
}

static void visit_table(struct cw_item_visit *visit, struct cw_typed_value table)
{
	struct cw_typed_value groups = cw_member(table, "groups"), first;
	uint64_t last;

	if (follow_member(groups, "data", &first) &&
	    cw_as_integer(cw_member(groups, "lengthMask"), &last))
		for (uint64_t i = 0; i <= last && !visit->state; i++)
			visit_group(visit, cw_advance(first, i));
}

/* In a small map the pointer to the directory leads to one group instead. */
static void visit_only_group(struct cw_item_visit *visit, struct cw_typed_value directory)
{
	struct cw_typed_value table = cw_value_at(directory, cw_type_target(directory.type), 0);

	directory.type = cw_type_target(cw_member(cw_member(table, "groups"), "data").type);
	visit_group(visit, directory);
}

static void visit_tables(struct cw_item_visit *visit, struct cw_typed_value map)
{
	struct cw_typed_value directory;
	uint64_t length, previous = 0;

	if (!follow_member(map, "dirPtr", &directory) ||
	    !cw_as_integer(cw_member(map, "dirLen"), &length))
		return;
	if (!length)
		visit_only_group(visit, directory);
	for (uint64_t i = 0; i < length && cw_enter_node(visit, cw_advance(directory, i)); i++) {
		struct cw_typed_value table = cw_dereference(cw_advance(directory, i));

		if (cw_is_void(table))
			return;
		if (table.place.address != previous) /* the directory may list a table many times */
			visit_table(visit, table);
		previous = table.place.address;
	}
}

bool cw_is_go_map(struct cw_type type)
{
	const char *name =
		cw_type_kind(type) == CW_TYPE_POINTER ? cw_type_name(cw_type_target(type)) : "";

	return cw_starts_with(name, "hash<") || cw_starts_with(name, "map<");
}

bool cw_visit_go_map(struct cw_typed_value pointer, struct cw_item_visit *visit)
{
	struct cw_typed_value map = cw_dereference(pointer);

	if (cw_is_void(map))
		return false;
	visit->is_map = true;
	if (cw_as_integer(cw_member(map, "used"), &visit->count))
		visit_tables(visit, map);
	else if (cw_as_integer(cw_member(map, "count"), &visit->count))
		visit_buckets(visit, map);
	else
		return !map.place.address;
	return true;
}
