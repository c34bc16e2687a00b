#include "analysis/signature/buckets.h"
#include "cli/terminal.h"
#include "cli/triage_output.h"
#include "fmt/triage/formats.h"
#include "service/store/store.h"

#include <string.h>

enum {
	STORE
};

static const struct cw_flag flags[] = {
	[STORE] = { "store", 0, "DIR", CW_STORE_FLAG_HELP },
	{ NULL },
};

/* It gives the bucket its cause and its stack, and stands for all of its crashes. */
static bool add_example(struct cw_triage *triage, const struct cw_ledger_bucket *stored,
			const char *path, bool *added)
{
	struct cw_report *report;
	struct cw_error error;

	if (!cw_store_load_report(path, &report, &error))
		return cw_triage_add_error(triage, path, error.message);
	*added = report->signature.text && report->signature.id &&
		 strcmp(report->signature.id, stored->id) == 0;
	if (*added)
		return cw_triage_add_report(triage, report,
					    (struct cw_occurrence){ .count = stored->count });
	cw_report_destroy(report);
	return cw_triage_add_error(triage, path, "it is not a report of its bucket");
}

static bool add_bucket(struct cw_triage *triage, struct cw_store_view *view,
		       const struct cw_shelf *shelf, const struct cw_ledger_bucket *stored)
{
	struct cw_bucket *bucket = cw_triage_bucket(triage, stored->id, stored->signature);
	struct cw_stored_crash crash;
	bool has_example = false;

	if (!bucket)
		return false;
	cw_bucket_add_time(bucket, stored->first_time / CW_MICROSECONDS);
	cw_bucket_add_time(bucket, stored->last_time / CW_MICROSECONDS);
	for (size_t i = stored->kept.count; i--;) {
		if (!cw_store_locate(view, shelf, &stored->kept.items[i], &crash))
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

static bool add_shelves(struct cw_triage *triage, struct cw_store_view *view)
{
	CW_EACH (shelf, view->shelves) {
		if (shelf->problem && !cw_triage_add_error(triage, shelf->path, shelf->problem))
			return false;
		CW_EACH (bucket, shelf->ledger.buckets)
			if (!add_bucket(triage, view, shelf, bucket))
				return false;
	}
	return !cw_out_of_memory();
}

static int run(const struct cw_invocation *invocation)
{
	CW_SCOPED_STORE_VIEW(view);
	CW_SCOPED_TRIAGE(triage);
	const char *path = cw_own_flag(invocation, STORE);
	struct cw_output output = { .stream = stdout };
	struct cw_error error;

	if (!cw_store_view(path, &view, &error))
		return cw_complain("%s", error.message);
	if (!add_shelves(&triage, &view))
		return cw_complain("out of memory");
	if (!view.exists && !path)
		cw_complain(
			"the hook has not run here: `systemctl enable --now corewalk-hook.path` "
			"starts it, and `corewalk show` works without it");
	return cw_print_triage(invocation, &triage, &output) ? CW_EXIT_OK : CW_EXIT_ERROR;
}

const struct cw_command cw_command_list = {
	.name = "list",
	.summary = "List the stored crashes by bucket",
	.usage = "[FLAGS]",
	.description =
		"Shows each bucket's count, cause, first and last time, and the files of the "
		"crashes\n"
		"that are kept, each named by its id. Users see their own crashes, and root all.",
	.examples = "corewalk list\n"
		    "corewalk list --format html > crashes.html",
	.shared_flags = CW_FLAGS_FORMAT | CW_FLAGS_MASK,
	.flags = flags,
	.formats = cw_triage_format_names,
	.run = run,
};
