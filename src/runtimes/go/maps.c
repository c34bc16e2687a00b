/* Go's maps: chained buckets, and since 1.24 Swiss tables. Members are found by their names. */
#include "base/text.h"
#include "runtimes/go/printers.h"

enum {
	SLOTS = 8,        /* in a bucket or a group */
	MIN_TOP_HASH = 5, /* lower values mark empty or moved slots */
	CONTROL_EMPTY = 128,
	MAX_BUCKET_BITS = 40,
	MAX_BUCKETS = 4096, /* that are looked at */
	MAX_ENTRIES = CW_MAX_VALUE_ELEMENTS + 1,
};

struct entries {
	struct cw_printer *printer;
	struct {
		struct cw_part key, value;
	} items[MAX_ENTRIES];
	size_t count;
	int budget;
};

static bool wants_more(struct entries *entries)
{
	return entries->count < MAX_ENTRIES && entries->budget-- > 0;
}

static struct cw_part nth(struct cw_part first, uint64_t index)
{
	first.offset += index * cw_size_of(&first.type);
	return first;
}

static bool element_of(struct cw_part whole, const char *array, uint64_t index, struct cw_part *ret)
{
	if (!cw_member_of(whole, array, ret) || !cw_plain_type_of(&ret->type, &ret->type))
		return false;
	*ret = nth(*ret, index);
	return true;
}

static bool follow_member(struct entries *entries, struct cw_part whole, const char *name,
			  struct cw_part *ret)
{
	return cw_member_of(whole, name, ret) && cw_part_target(entries->printer, *ret, ret) &&
	       ret->offset;
}

/* Keys and values lie in pairs, or in an array each. */
static void add_slot(struct entries *entries, struct cw_part group, unsigned index)
{
	struct cw_part slot, key, value;
	bool found = element_of(group, "slots", index, &slot)
			     ? cw_member_of(slot, "key", &key) && cw_member_of(slot, "elem", &value)
			     : element_of(group, "keys", index, &key) &&
				       (element_of(group, "values", index, &value) ||
					element_of(group, "elems", index, &value));

	if (found && entries->count < MAX_ENTRIES) {
		entries->items[entries->count].key = key;
		entries->items[entries->count++].value = value;
	}
}

static void add_bucket(struct entries *entries, struct cw_part bucket)
{
	do {
		for (unsigned i = 0; i < SLOTS; i++) {
			struct cw_part top;
			uint64_t hash;

			if (element_of(bucket, "tophash", i, &top) &&
			    cw_part_number(entries->printer, top, &hash) && hash >= MIN_TOP_HASH)
				add_slot(entries, bucket, i);
		}
	} while (follow_member(entries, bucket, "overflow", &bucket) && wants_more(entries));
}

/* While a map grows, the entries that it has not moved yet are in the old buckets. */
static void add_buckets(struct entries *entries, struct cw_part map)
{
	enum {
		SAME_SIZE_GROW = 8
	};
	struct cw_part first;
	uint64_t bits, flags;

	if (!cw_member_number(entries->printer, map, "B", &bits) || bits > MAX_BUCKET_BITS ||
	    !cw_member_number(entries->printer, map, "flags", &flags))
		return;
	if (follow_member(entries, map, "buckets", &first))
		for (uint64_t i = 0; i < CW_BIT(bits) && wants_more(entries); i++)
			add_bucket(entries, nth(first, i));
	if (follow_member(entries, map, "oldbuckets", &first))
		for (uint64_t i = 0;
		     i < CW_BIT(bits) >> !(flags & SAME_SIZE_GROW) && wants_more(entries); i++)
			add_bucket(entries, nth(first, i));
}

static void add_group(struct entries *entries, struct cw_part group)
{
	uint64_t controls;

	if (!cw_member_number(entries->printer, group, "ctrl", &controls))
		return;
	for (unsigned i = 0; i < SLOTS; i++)
		if (!(controls >> i * 8 & CONTROL_EMPTY))
			add_slot(entries, group, i);
}

static void add_table(struct entries *entries, struct cw_part table)
{
	struct cw_part groups, first;
	uint64_t last;

	if (cw_member_of(table, "groups", &groups) &&
	    follow_member(entries, groups, "data", &first) &&
	    cw_member_number(entries->printer, groups, "lengthMask", &last))
		for (uint64_t i = 0; i <= last && wants_more(entries); i++)
			add_group(entries, nth(first, i));
}

/* In a small map the pointer to the directory leads to one group instead. */
static void add_only_group(struct entries *entries, struct cw_part directory)
{
	struct cw_part part = directory;

	if (!cw_plain_type_of(&part.type, &part.type) || !cw_member_of(part, "groups", &part) ||
	    !cw_member_of(part, "data", &part) || !cw_plain_type_of(&part.type, &part.type))
		return;
	part.offset = directory.offset;
	add_group(entries, part);
}

static void add_tables(struct entries *entries, struct cw_part map)
{
	struct cw_part directory, table;
	uint64_t length, previous = 0;

	if (!follow_member(entries, map, "dirPtr", &directory) ||
	    !cw_member_number(entries->printer, map, "dirLen", &length))
		return;
	if (!length)
		add_only_group(entries, directory);
	for (uint64_t i = 0; i < length && wants_more(entries); i++) {
		if (!cw_part_target(entries->printer, nth(directory, i), &table))
			return;
		if (table.offset != previous) /* a table may have a run of places */
			add_table(entries, table);
		previous = table.offset;
	}
}

bool cw_is_go_map(Dwarf_Die *type)
{
	Dwarf_Die target;
	const char *name = dwarf_tag(type) == DW_TAG_pointer_type && cw_plain_type_of(type, &target)
				   ? dwarf_diename(&target)
				   : NULL;

	return name && (cw_starts_with(name, "hash<") || cw_starts_with(name, "map<"));
}

bool cw_print_go_map(struct cw_printer *printer, struct cw_part part)
{
	struct entries entries = { .printer = printer, .budget = MAX_BUCKETS };
	struct cw_part map;
	uint64_t length;
	size_t count = 0;

	if (!cw_part_target(printer, part, &map))
		return false;
	if (!map.offset) {
		fputs("nil", printer->out);
		return true;
	}
	if (cw_member_number(printer, map, "used", &length))
		add_tables(&entries, map);
	else if (cw_member_number(printer, map, "count", &length))
		add_buckets(&entries, map);
	else
		return false;
	/* The map's own count tells whether its layout was understood, and it was not being
	 * written. */
	if (entries.count != CW_MIN(length, MAX_ENTRIES))
		return false;

	fputc('{', printer->out);
	while (count < entries.count && cw_begin_item(printer, &count, CW_MAX_VALUE_ELEMENTS)) {
		fputc('[', printer->out);
		cw_print(printer, entries.items[count - 1].key);
		fputs("] = ", printer->out);
		cw_print(printer, entries.items[count - 1].value);
	}
	fputc('}', printer->out);
	return true;
}
