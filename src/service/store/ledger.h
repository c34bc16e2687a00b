/* One owner's list of buckets and kept crashes. Replacing its file is what records a crash. */
#pragma once

#include "base/vector.h"
#include "report/triage.h"
#include "service/incident.h"

#define CW_STORE_FORMAT "corewalk.store/1"
#define CW_LEDGER_NAME "ledger.json"

enum {
	CW_KEPT_PER_BUCKET = 4,
	CW_KEPT_PER_WEAK_BUCKET = 32, /* each may be another bug */
	CW_RECENT_IDS = 256,
	CW_DEPLOYMENTS_PER_BUCKET = 8,
};

struct cw_kept {
	struct cw_label label;
	bool has_dump;
	uint64_t report_size, dump_size; /* not saved: for those who measure the files */
};

struct cw_ledger_bucket {
	const char *id, *signature;
	bool is_weak;
	uint64_t count, first_time, last_time; /* times as in a label */
	struct {
		struct cw_kept items[CW_KEPT_PER_WEAK_BUCKET]; /* the oldest first */
		size_t count;
	} kept;
	struct {
		struct cw_deployment items[CW_DEPLOYMENTS_PER_BUCKET]; /* they may not cover all */
		size_t count;
	} deployments;
};

/* A zeroed ledger is empty. */
struct cw_ledger {
	struct cw_arena arena;
	CW_VECTOR(struct cw_ledger_bucket) buckets;
	CW_VECTOR(const char *) recent; /* the ids counted last, kept or not */
	/* The last journal entry that was counted here, and when it was logged. */
	const char *cursor;
	uint64_t cursor_time;
};

void cw_ledger_deinit(struct cw_ledger *ledger);

bool cw_ledger_has(const struct cw_ledger *ledger, const char *id);
/* Counts the crash and returns its bucket; NULL when memory runs out. The strings are borrowed. */
struct cw_ledger_bucket *cw_ledger_add(struct cw_ledger *ledger, const char *bucket_id,
				       const char *signature, bool is_weak,
				       const struct cw_kept *crash);
/* NULL if that crash is not kept. */
struct cw_kept *cw_ledger_find(const struct cw_ledger *ledger, const char *id);
void cw_ledger_drop(struct cw_ledger_bucket *bucket, size_t index);
/* Drops a kept crash and takes it out of the counts. A bucket that is left empty goes too. */
void cw_ledger_remove(struct cw_ledger *ledger, const char *id);
void cw_ledger_remove_bucket(struct cw_ledger *ledger, struct cw_ledger_bucket *bucket);

/* What is evicted for disk space, in this order. */
enum cw_eviction {
	CW_EVICT_DUPLICATES,
	CW_EVICT_DUMPS,
	CW_EVICT_LOOKALIKES, /* crashes that share a weak signature */
	CW_EVICT_REPORTS,
};

/*
 * Evicts the oldest thing of the first kind that there is, up to `last`, but never the report of
 * the crash `spared`. False if nothing is left.
 */
bool cw_ledger_evict(struct cw_ledger *ledger, enum cw_eviction last, const char *spared);
/* Forgets the bucket whose last crash is the oldest, preferring one that keeps none. */
bool cw_ledger_forget_bucket(struct cw_ledger *ledger, const char *spared);
/* Of the kept reports and dumps. */
uint64_t cw_ledger_file_sizes(const struct cw_ledger *ledger);
