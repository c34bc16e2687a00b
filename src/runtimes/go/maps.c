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
	MAX_BUCKETS = 4096, /* that are looked at */
	MAX_ENTRIES = CW_MAX_PRINTED_ELEMENTS + 1,
};

struct entries {
	struct cw_typed_value keys[MAX_ENTRIES], values[MAX_ENTRIES];
	size_t count;
	int budget;
};

static bool wants_more(struct entries *entries)
{
	return entries->count < MAX_ENTRIES && entries->budget-- > 0;
}

/* False for a nil pointer too. */
static bool follow_member(struct cw_typed_value whole, const char *name, struct cw_typed_value *ret)
{
	*ret = cw_dereference(cw_member(whole, name));
	return !cw_is_void(*ret) && ret->place.address;
}

/* Keys and values lie in pairs, or in an array each. */
static void add_slot(struct entries *entries, struct cw_typed_value group, unsigned index)
{
	struct cw_typed_value slot = cw_element(cw_member(group, "slots"), index);
	struct cw_typed_value key = cw_member(slot, "key"), value = cw_member(slot, "elem");

	if (cw_is_void(slot)) {
		key = cw_element(cw_member(group, "keys"), index);
		value = cw_element(cw_member(group, "values"), index);
		if (cw_is_void(value))
			value = cw_element(cw_member(group, "elems"), index);
	}
	if (!cw_is_void(key) && !cw_is_void(value) && entries->count < MAX_ENTRIES) {
		entries->keys[entries->count] = key;
		entries->values[entries->count++] = value;
	}
}

static void add_bucket(struct entries *entries, struct cw_typed_value bucket)
{
	do {
		struct cw_typed_value tops = cw_element(cw_member(bucket, "tophash"), 0);
		uint64_t hash;

		for (unsigned i = 0; i < SLOTS; i++)
			if (cw_as_integer(cw_advance(tops, i), &hash) && hash >= MIN_TOP_HASH)
				add_slot(entries, bucket, i);
	} while (follow_member(bucket, "overflow", &bucket) && wants_more(entries));
}

/* While a map grows, the entries that it has not moved yet are in the old buckets. */
static void add_buckets(struct entries *entries, struct cw_typed_value map)
{
	struct cw_typed_value first;
	uint64_t bits, flags;

	if (!cw_as_integer(cw_member(map, "B"), &bits) || bits > MAX_BUCKET_BITS ||
	    !cw_as_integer(cw_member(map, "flags"), &flags))
		return;
	if (follow_member(map, "buckets", &first))
		for (uint64_t i = 0; i < CW_BIT(bits) && wants_more(entries); i++)
			add_bucket(entries, cw_advance(first, i));
	if (follow_member(map, "oldbuckets", &first))
		for (uint64_t i = 0;
		     i < CW_BIT(bits) >> !(flags & SAME_SIZE_GROW) && wants_more(entries); i++)
			add_bucket(entries, cw_advance(first, i));
}

static void add_group(struct entries *entries, struct cw_typed_value group)
{
	uint64_t controls;

	if (!cw_as_integer(cw_member(group, "ctrl"), &controls))
		return;
	for (unsigned i = 0; i < SLOTS; i++)
		if (!(controls >> i * 8 & CONTROL_EMPTY))
			add_slot(entries, group, i);
}

static void add_table(struct entries *entries, struct cw_typed_value table)
{
	struct cw_typed_value groups = cw_member(table, "groups"), first;
	uint64_t last;

	if (follow_member(groups, "data", &first) &&
	    cw_as_integer(cw_member(groups, "lengthMask"), &last))
		for (uint64_t i = 0; i <= last && wants_more(entries); i++)
			add_group(entries, cw_advance(first, i));
}

/* In a small map the pointer to the directory leads to one group instead. */
static void add_only_group(struct entries *entries, struct cw_typed_value directory)
{
	struct cw_typed_value table = cw_value_at(directory, cw_type_target(directory.type), 0);

	directory.type = cw_type_target(cw_member(cw_member(table, "groups"), "data").type);
	add_group(entries, directory);
}

static void add_tables(struct entries *entries, struct cw_typed_value map)
{
	struct cw_typed_value directory;
	uint64_t length, previous = 0;

	if (!follow_member(map, "dirPtr", &directory) ||
	    !cw_as_integer(cw_member(map, "dirLen"), &length))
		return;
	if (!length)
		add_only_group(entries, directory);
	for (uint64_t i = 0; i < length && wants_more(entries); i++) {
		struct cw_typed_value table = cw_dereference(cw_advance(directory, i));

		if (cw_is_void(table))
			return;
		if (table.place.address != previous) /* the directory may list a table many times */
			add_table(entries, table);
		previous = table.place.address;
	}
}

bool cw_is_go_map(struct cw_type type)
{
	const char *name =
		cw_type_kind(type) == CW_TYPE_POINTER ? cw_type_name(cw_type_target(type)) : "";

	return cw_starts_with(name, "hash<") || cw_starts_with(name, "map<");
}

bool cw_print_go_map(struct cw_printing *printing, struct cw_typed_value pointer)
{
	struct entries entries = { .budget = MAX_BUCKETS };
	struct cw_typed_value map = cw_dereference(pointer);
	uint64_t length;
	size_t count = 0;

	if (cw_is_void(map))
		return false;
	if (!map.place.address) {
		fputs("nil", printing->out);
		return true;
	}
	if (cw_as_integer(cw_member(map, "used"), &length))
		add_tables(&entries, map);
	else if (cw_as_integer(cw_member(map, "count"), &length))
		add_buckets(&entries, map);
	else
		return false;
	/* The map's own count confirms that its layout is understood and no write was under way. */
	if (entries.count != CW_MIN(length, MAX_ENTRIES))
		return false;

	fputc('{', printing->out);
	while (count < entries.count && cw_begin_item(printing, &count, CW_MAX_PRINTED_ELEMENTS)) {
		fputc('[', printing->out);
		cw_print(printing, entries.keys[count - 1]);
		fputs("] = ", printing->out);
		cw_print(printing, entries.values[count - 1]);
	}
	fputc('}', printing->out);
	return true;
}
