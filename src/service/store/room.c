#include "service/store/room.h"

#include "base/map.h"
#include "service/store/files.h"
#include "service/store/ledger_json.h"
#include "service/store/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct census {
	struct cw_room *room;
	struct cw_map by_owner;
	bool in_indexes;
	struct cw_holding *holding; /* whose directory is being listed */
};

static struct cw_holding *holding_of(struct census *census, const struct cw_owner *owner)
{
	struct cw_room *room = census->room;
	uint64_t key = (uint64_t)owner->uid << 2 | (owner->is_private ? 2 : 1);
	struct cw_holding *holding = cw_map_get(&census->by_owner, key);

	if (holding)
		return holding;
	holding = CW_NEW(&room->arena, struct cw_holding, 1);
	if (!holding || !cw_vector_push(&room->holdings, holding) ||
	    !cw_map_put(&census->by_owner, key, holding))
		return NULL;
	holding->owner = *owner;
	return holding;
}

static void count_file(void *context, int directory, const char *name)
{
	const struct census *census = context;
	struct cw_holding *holding = census->holding;
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return;

	uint64_t size = cw_size_on_disk((uint64_t)status.st_size);
	if (census->in_indexes) {
		holding->index += size;
	} else if (strcmp(name, CW_LEDGER_NAME) == 0) {
		holding->records += size;
		holding->last_crash = status.st_mtime;
	} else if (cw_is_crash_file(name)) {
		holding->files += size;
	}
}

/* An index belongs to its worker, and any other directory to the store's owner. */
static int open_directory(int parent, const char *name, bool is_index)
{
	if (is_index)
		return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return cw_store_open_directory(parent, name);
}

static void count_directory(void *context, int parent, const char *name)
{
	struct census *census = context;
	struct cw_owner owner;

	if (!cw_parse_owner_directory(name, &owner))
		return;

	int directory = open_directory(parent, name, census->in_indexes);
	if (directory < 0)
		return;
	census->holding = holding_of(census, &owner);
	if (census->holding) {
		uint64_t *sum =
			census->in_indexes ? &census->holding->index : &census->holding->records;
		*sum += cw_directory_size(directory);
		cw_visit_directory(directory, count_file, census);
	}
	close(directory);
}

static uint64_t crashes_size(const struct cw_holding *holding)
{
	return holding->files + holding->records;
}

uint64_t cw_room_used(const struct cw_room *room)
{
	uint64_t used = 0;

	CW_EACH (holding, room->holdings)
		used += (*holding)->index + crashes_size(*holding);
	return used;
}

bool cw_room_measure(struct cw_room *room, int top, uint64_t total, const struct cw_owner *writer)
{
	struct census census = { room };
	int indexes = cw_store_open_directory(top, CW_INDEX_NAME);

	*room = (struct cw_room){ .top = top, .total = total };
	room->writer = holding_of(&census, writer);
	cw_visit_directory(top, count_directory, &census);
	room->crashes_before = cw_room_used(room);
	if (indexes >= 0) {
		census.in_indexes = true;
		cw_visit_directory(indexes, count_directory, &census);
		close(indexes);
	}
	cw_map_deinit(&census.by_owner);
	room->limit = CW_MIN(total, cw_free_space(top) / 2 + cw_room_used(room) / 2);
	return !cw_out_of_memory();
}

void cw_room_deinit(struct cw_room *room)
{
	CW_EACH (holding, room->holdings)
		if ((*holding)->ledger && *holding != room->writer)
			cw_ledger_deinit((*holding)->ledger);
	cw_vector_deinit(&room->holdings);
	cw_arena_deinit(&room->arena);
}

void cw_room_enter_crash(struct cw_room *room, struct cw_ledger *ledger, uint64_t records,
			 const char *id)
{
	struct cw_holding *writer = room->writer;

	writer->ledger = ledger;
	writer->files = cw_ledger_file_sizes(ledger);
	writer->records = records;
	writer->is_spent = false;
	room->new_id = id;
}

static bool delete_largest_index(struct cw_room *room)
{
	struct cw_holding *largest = room->writer;

	CW_EACH (holding, room->holdings)
		if ((*holding)->index > largest->index)
			largest = *holding;
	if (!largest->index)
		return false;
	largest->index = 0;

	struct cw_store_name name = cw_owner_directory(&largest->owner);
	int indexes = cw_store_open_directory(room->top, CW_INDEX_NAME);
	if (indexes < 0)
		return true;

	int index = open_directory(indexes, name.text, true);
	if (index >= 0) {
		cw_empty_directory(index);
		close(index);
	}
	unlinkat(indexes, name.text, AT_REMOVEDIR);
	close(indexes);
	return true;
}

/* Root counts only for what it has beyond half of the limit: one user may have many uids. */
static uint64_t weight(const struct cw_room *room, const struct cw_holding *holding)
{
	uint64_t size = crashes_size(holding);

	return holding->owner.uid == 0 ? size - CW_MIN(size, room->limit / 2) : size;
}

static bool goes_before(const struct cw_room *room, const struct cw_holding *holding,
			const struct cw_holding *other)
{
	int order = CW_COMPARE(weight(room, holding), weight(room, other));

	return order ? order > 0 : holding->last_crash < other->last_crash;
}

static struct cw_holding *largest_holding(const struct cw_room *room)
{
	struct cw_holding *largest = NULL;

	CW_EACH (item, room->holdings) {
		struct cw_holding *holding = *item;
		bool can_give =
			holding == room->writer ? room->new_id != NULL : weight(room, holding) != 0;
		if (can_give && !holding->is_spent &&
		    (!largest || goes_before(room, holding, largest)))
			largest = holding;
	}
	return largest;
}

/* A directory whose ledger is missing or damaged is left as it is. */
static bool load_ledger(struct cw_room *room, struct cw_holding *holding)
{
	struct cw_error error;
	int directory =
		cw_store_open_directory(room->top, cw_owner_directory(&holding->owner).text);

	if (directory < 0)
		return false;
	holding->ledger = CW_NEW(&room->arena, struct cw_ledger, 1);

	bool loaded = holding->ledger && cw_ledger_read(directory, holding->ledger, &error) &&
		      holding->ledger->buckets.count;
	if (loaded)
		cw_measure_kept(directory, holding->ledger);
	close(directory);
	return loaded;
}

/* Gives up one thing, of a kind up to `last`; after the last report go the counts. */
static bool evict_from(struct cw_room *room, struct cw_holding *holding, enum cw_eviction last)
{
	bool is_writer = holding == room->writer;

	if (cw_ledger_evict(holding->ledger, last, is_writer ? room->new_id : "")) {
		holding->files = cw_ledger_file_sizes(holding->ledger);
	} else if (last == CW_EVICT_REPORTS && !is_writer) {
		holding->files = holding->records = 0;
		holding->is_forgotten = true;
	} else {
		return false;
	}
	holding->needs_sweep = !is_writer;
	return true;
}

/* With `spares_reports` it fails once the largest owner has only reports left. */
static bool evict_from_largest(struct cw_room *room, bool spares_reports)
{
	for (struct cw_holding *largest; (largest = largest_holding(room));) {
		bool is_protected = largest->owner.uid == 0 && largest != room->writer;
		enum cw_eviction last =
			spares_reports || is_protected ? CW_EVICT_DUMPS : CW_EVICT_REPORTS;
		bool has_ledger = largest->ledger || load_ledger(room, largest);

		if (has_ledger && evict_from(room, largest, last))
			return true;
		if (has_ledger && spares_reports && !is_protected)
			return false;
		largest->is_spent = true;
	}
	return false;
}

static void sweep_holding(const struct cw_room *room, struct cw_holding *holding)
{
	struct cw_store_name name = cw_owner_directory(&holding->owner);
	int directory = cw_store_open_directory(room->top, name.text);

	holding->needs_sweep = false;
	if (directory < 0)
		return;
	cw_sweep(directory, holding->ledger);
	if (holding->is_forgotten && unlinkat(directory, CW_LEDGER_NAME, 0) == 0)
		unlinkat(room->top, name.text, AT_REMOVEDIR);
	close(directory);
}

static void sweep_others(struct cw_room *room)
{
	CW_EACH (holding, room->holdings)
		if ((*holding)->needs_sweep)
			sweep_holding(room, *holding);
}

/*
 * When something else fills the disk, the limit falls. Dumps then yield, but reports only to keep
 * the store from growing: they are small, and the last record of their crashes.
 */
void cw_room_fit(struct cw_room *room)
{
	uint64_t report_limit = CW_MIN(room->total, CW_MAX(room->limit, room->crashes_before));
	uint64_t used;

	while ((used = cw_room_used(room)) > room->limit &&
	       (delete_largest_index(room) || evict_from_largest(room, used <= report_limit)))
		continue;
	sweep_others(room);
}

bool cw_room_evict(struct cw_room *room)
{
	bool evicted = delete_largest_index(room) || evict_from_largest(room, false);

	sweep_others(room);
	return evicted;
}
