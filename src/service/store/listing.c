#include "service/store/listing.h"

#include "analysis/signature/baseline.h"
#include "analysis/signature/buckets.h"

#include <string.h>
#include <sys/utsname.h>

/* An example gives the bucket its cause and its stack, and stands for all of its crashes. */
static bool add_example(struct cw_triage *triage, const struct cw_ledger_bucket *stored,
			const char *path, bool *added)
{
	struct cw_report *report;
	struct cw_error error;

	if (!cw_store_load_report(path, &report, &error))
		return cw_triage_add_error(triage, (struct cw_triage_error){ path, error.message });
	*added = report->signature.text && report->signature.id &&
		 strcmp(report->signature.id, stored->id) == 0;
	if (*added)
		return cw_triage_add_report(triage, report,
					    (struct cw_occurrence){ .count = stored->count });
	cw_report_destroy(report);
	return cw_triage_add_error(
		triage, (struct cw_triage_error){ path, "it is not a report of its bucket" });
}

/* Crashes whose host and version were not recorded are this host's. */
static bool add_deployments(struct cw_triage *triage, struct cw_bucket *bucket,
			    const struct cw_ledger_bucket *stored)
{
	struct utsname system = { 0 };
	uint64_t rest = stored->count;

	CW_EACH (known, stored->deployments) {
		struct cw_deployment deployment = {
			known->host, known->version, CW_MIN(known->count, rest),
			CW_MAX(known->first_time, stored->first_time) / CW_MICROSECONDS,
			CW_MIN(known->last_time, stored->last_time) / CW_MICROSECONDS
		};
		rest -= deployment.count;
		if (deployment.count && !cw_triage_add_deployment(triage, bucket, deployment))
			return false;
	}
	uname(&system);
	return !rest || cw_triage_add_deployment(
				triage, bucket,
				(struct cw_deployment){ system.nodename, "", rest,
							stored->first_time / CW_MICROSECONDS,
							stored->last_time / CW_MICROSECONDS });
}

static bool add_bucket(struct cw_triage *triage, struct cw_store_view *view,
		       const struct cw_owner_crashes *crashes,
		       const struct cw_ledger_bucket *stored)
{
	struct cw_bucket *bucket = cw_triage_bucket(triage, stored->id, stored->signature);
	struct cw_stored_crash crash;
	bool has_example = false;

	if (!bucket || !add_deployments(triage, bucket, stored))
		return false;
	bucket->is_weak |= stored->is_weak;
	cw_bucket_add_time(bucket, stored->first_time / CW_MICROSECONDS);
	cw_bucket_add_time(bucket, stored->last_time / CW_MICROSECONDS);
	for (size_t i = stored->kept.count; i--;) {
		if (!cw_store_locate(view, crashes, &stored->kept.items[i], &crash))
			continue;
		if (!cw_triage_add_dump(triage, bucket,
					crash.dump_path ? crash.dump_path : crash.report_path) ||
		    (!has_example && !add_example(triage, stored, crash.report_path, &has_example)))
			return false;
	}
	if (!has_example)
		bucket->count += stored->count;
	return true;
}

bool cw_store_list(struct cw_store_view *view, struct cw_triage *triage)
{
	CW_EACH (crashes, view->owners) {
		if (crashes->problem &&
		    !cw_triage_add_error(
			    triage, (struct cw_triage_error){ crashes->path, crashes->problem }))
			return false;
		CW_EACH (bucket, crashes->ledger.buckets)
			if (!add_bucket(triage, view, crashes, bucket))
				return false;
	}

	struct cw_error error;
	return cw_upgrade_buckets(triage, &(struct cw_trace_options){ 0 }, &error);
}

bool cw_store_find_listed(struct cw_store_view *view, const char *wanted,
			  struct cw_stored_crash *ret)
{
	CW_SCOPED_TRIAGE(triage);

	if (cw_store_find(view, wanted, ret))
		return true;
	if (!wanted || wanted[strspn(wanted, "0123456789abcdef")] || !cw_store_list(view, &triage))
		return false;
	CW_EACH (bucket, triage.buckets)
		if (cw_id_matches((*bucket)->id, wanted) && (*bucket)->dumps.count)
			return cw_store_find(view, (*bucket)->dumps.items[0], ret);
	return false;
}

bool cw_crash_filter_passes(struct cw_crash_filter filter, const struct cw_label *label)
{
	return label->time >= filter.since && cw_label_matches(label, filter.wanted);
}

static bool passes(struct cw_crash_filter filter, const struct cw_ledger_bucket *bucket)
{
	CW_EACH (kept, bucket->kept)
		if (cw_crash_filter_passes(filter, &kept->label))
			return true;
	return !filter.wanted && bucket->last_time >= filter.since;
}

void cw_store_filter(struct cw_store_view *view, struct cw_crash_filter filter)
{
	CW_EACH (crashes, view->owners)
		for (size_t i = crashes->ledger.buckets.count; i--;)
			if (!passes(filter, &crashes->ledger.buckets.items[i]))
				cw_ledger_remove_bucket(&crashes->ledger,
							&crashes->ledger.buckets.items[i]);
}
