#include "service/store/ledger.h"

#include <string.h>

void cw_ledger_deinit(struct cw_ledger *ledger)
{
	cw_vector_deinit(&ledger->buckets);
	cw_vector_deinit(&ledger->recent);
	cw_arena_deinit(&ledger->arena);
	*ledger = (struct cw_ledger){ 0 };
}

struct cw_kept *cw_ledger_find(const struct cw_ledger *ledger, const char *id)
{
	CW_EACH (bucket, ledger->buckets)
		CW_EACH (kept, bucket->kept)
			if (strcmp(kept->label.id, id) == 0)
				return kept;
	return NULL;
}

bool cw_ledger_has(const struct cw_ledger *ledger, const char *id)
{
	CW_EACH (recent, ledger->recent)
		if (strcmp(*recent, id) == 0)
			return true;
	return cw_ledger_find(ledger, id);
}

void cw_ledger_drop(struct cw_ledger_bucket *bucket, size_t index)
{
	struct cw_kept *kept = &bucket->kept.items[index];

	memmove(kept, kept + 1, (--bucket->kept.count - index) * sizeof(*kept));
}

static struct cw_deployment *deployment_of(struct cw_ledger_bucket *bucket,
					   const struct cw_label *label)
{
	CW_EACH (deployment, bucket->deployments)
		if (strcmp(deployment->host, label->host ?: "") == 0 &&
		    strcmp(deployment->version, label->version ?: "") == 0)
			return deployment;
	return NULL;
}

/* The first stays, as it tells since when the bug occurs, and so do the latest. */
static void count_deployment(struct cw_ledger_bucket *bucket, const struct cw_label *label)
{
	struct cw_deployment *items = bucket->deployments.items,
			     *deployment = deployment_of(bucket, label);

	if (!deployment && bucket->deployments.count == CW_DEPLOYMENTS_PER_BUCKET)
		memmove(items + 1, items + 2, (--bucket->deployments.count - 1) * sizeof(*items));
	if (!deployment) {
		deployment = &items[bucket->deployments.count++];
		*deployment = (struct cw_deployment){ label->host ?: "", label->version ?: "",
						      .first_time = UINT64_MAX };
	}
	deployment->count++;
	deployment->first_time = CW_MIN(deployment->first_time, label->time);
	deployment->last_time = CW_MAX(deployment->last_time, label->time);
}

void cw_ledger_remove_bucket(struct cw_ledger *ledger, struct cw_ledger_bucket *bucket)
{
	*bucket = ledger->buckets.items[--ledger->buckets.count];
}

static void uncount(struct cw_ledger_bucket *bucket, const struct cw_label *label)
{
	struct cw_deployment *deployment = deployment_of(bucket, label);

	if (deployment && deployment->count)
		deployment->count--;
	bucket->count -= bucket->count != 0;
}

void cw_ledger_remove(struct cw_ledger *ledger, const char *id)
{
	CW_EACH (bucket, ledger->buckets) {
		CW_EACH (kept, bucket->kept) {
			if (strcmp(kept->label.id, id) != 0)
				continue;
			uncount(bucket, &kept->label);
			cw_ledger_drop(bucket, (size_t)(kept - bucket->kept.items));
			if (!bucket->count) {
				cw_ledger_remove_bucket(ledger, bucket);
			} else if (bucket->count == bucket->kept.count) {
				bucket->first_time = bucket->kept.items[0].label.time;
				bucket->last_time =
					bucket->kept.items[bucket->count - 1].label.time;
			}
			return;
		}
	}
}

static struct cw_ledger_bucket *bucket_for(struct cw_ledger *ledger, const char *id,
					   const char *signature)
{
	struct cw_ledger_bucket fresh = { id, signature, .first_time = UINT64_MAX };

	CW_EACH (bucket, ledger->buckets)
		if (strcmp(bucket->id, id) == 0)
			return bucket;
	if (!cw_vector_push(&ledger->buckets, fresh))
		return NULL;
	return &ledger->buckets.items[ledger->buckets.count - 1];
}

/* The first crash of a bucket stays, as it may have caused the others, and so do the latest. */
static void keep(struct cw_ledger_bucket *bucket, const struct cw_kept *crash)
{
	struct cw_kept *items = bucket->kept.items;

	if (bucket->kept.count >= (bucket->is_weak ? CW_KEPT_PER_WEAK_BUCKET : CW_KEPT_PER_BUCKET))
		cw_ledger_drop(bucket, 1);

	size_t index = bucket->kept.count++;
	for (; index && cw_label_is_later(&items[index - 1].label, &crash->label); index--)
		items[index] = items[index - 1];
	items[index] = *crash;
}

struct cw_ledger_bucket *cw_ledger_add(struct cw_ledger *ledger, const char *bucket_id,
				       const char *signature, bool is_weak,
				       const struct cw_kept *crash)
{
	struct cw_ledger_bucket *bucket = bucket_for(ledger, bucket_id, signature);
	const char *id = cw_arena_strdup(&ledger->arena, crash->label.id);

	if (ledger->recent.count >= CW_RECENT_IDS)
		memmove(ledger->recent.items, ledger->recent.items + 1,
			--ledger->recent.count * sizeof(*ledger->recent.items));
	if (!bucket || !id || !cw_vector_push(&ledger->recent, id))
		return NULL;
	bucket->is_weak |= is_weak;
	bucket->count++;
	bucket->first_time = CW_MIN(bucket->first_time, crash->label.time);
	bucket->last_time = CW_MAX(bucket->last_time, crash->label.time);
	count_deployment(bucket, &crash->label);
	keep(bucket, crash);
	return bucket;
}

static bool can_evict(enum cw_eviction kind, const struct cw_ledger_bucket *bucket,
		      const struct cw_kept *kept, const char *spared)
{
	if (kind == CW_EVICT_DUMPS)
		return kept->has_dump;
	if (kind == CW_EVICT_DUPLICATES && bucket->is_weak)
		return false;
	return (kind == CW_EVICT_REPORTS || bucket->kept.count > 1) &&
	       strcmp(kept->label.id, spared) != 0;
}

static bool evict_oldest(struct cw_ledger *ledger, enum cw_eviction kind, const char *spared)
{
	struct cw_ledger_bucket *home = NULL;
	struct cw_kept *oldest = NULL;

	CW_EACH (bucket, ledger->buckets) {
		CW_EACH (kept, bucket->kept) {
			if (!can_evict(kind, bucket, kept, spared) ||
			    (oldest && cw_label_is_later(&kept->label, &oldest->label)))
				continue;
			home = bucket;
			oldest = kept;
		}
	}
	if (oldest && kind == CW_EVICT_DUMPS)
		oldest->has_dump = false;
	else if (oldest)
		cw_ledger_drop(home, (size_t)(oldest - home->kept.items));
	return oldest;
}

bool cw_ledger_evict(struct cw_ledger *ledger, enum cw_eviction last, const char *spared)
{
	for (enum cw_eviction kind = CW_EVICT_DUPLICATES; kind <= last; kind++)
		if (evict_oldest(ledger, kind, spared))
			return true;
	return false;
}

static bool is_staler(const struct cw_ledger_bucket *bucket, const struct cw_ledger_bucket *other)
{
	if (!bucket->kept.count != !other->kept.count)
		return !bucket->kept.count;
	return bucket->last_time < other->last_time;
}

bool cw_ledger_forget_bucket(struct cw_ledger *ledger, const char *spared)
{
	struct cw_ledger_bucket *stalest = NULL;

	CW_EACH (bucket, ledger->buckets)
		if (strcmp(bucket->id, spared) != 0 && (!stalest || is_staler(bucket, stalest)))
			stalest = bucket;
	if (stalest)
		cw_ledger_remove_bucket(ledger, stalest);
	return stalest;
}

uint64_t cw_ledger_file_sizes(const struct cw_ledger *ledger)
{
	uint64_t total = 0;

	CW_EACH (bucket, ledger->buckets)
		CW_EACH (kept, bucket->kept)
			total += kept->report_size + (kept->has_dump ? kept->dump_size : 0);
	return total;
}
