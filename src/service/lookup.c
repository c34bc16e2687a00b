#include "service/lookup.h"

#include "analysis/signature/signature.h"
#include "base/file.h"
#include "fmt/report/json.h"
#include "loaders/saved/report_json.h"
#include "report/thin_tasks.h"
#include "service/hook/examine.h"
#include "service/hook/journal.h"
#include "service/hook/systemd_cores.h"
#include "service/log.h"
#include "service/sandbox.h"
#include "service/store/listing.h"
#include "tasks/report_input.h"

#include <pwd.h>
#include <unistd.h>

static bool needs_memory(const struct cw_trace_options *options)
{
	return options->locals || options->expression_count || options->registers ||
	       options->methods || options->unfolded;
}

static bool asks_for_more(const struct cw_trace_options *options)
{
	const struct cw_search_options *search = &options->search;

	return needs_memory(options) || options->filter.thread || options->filter.crashed_only ||
	       options->source_lines || options->rule_file_count || options->explain_signature ||
	       search->exe || search->sysroot || search->debug_dir_count;
}

/* What another user's crash names is never opened with root's rights. */
static bool is_foreign(const struct cw_owner *owner)
{
	return owner->uid != geteuid();
}

struct revisit {
	const char *path;
	struct cw_owner owner;
	struct cw_trace_options options;
};

static bool revisit_job(void *context, FILE *out, struct cw_error *error)
{
	struct revisit *revisit = context;
	const struct cw_load_options load = { 0 };
	struct cw_report *report;
	int fd = cw_open_regular(CW_HOST_ROOT, revisit->path);

	if (fd < 0 || dup2(fd, STDIN_FILENO) < 0)
		return cw_fail_errno(error, "cannot open");
	if (is_foreign(&revisit->owner)) {
		revisit->options.search.offline = true;
		revisit->options.symbols.cache = CW_CACHE_OFF;
		if (!cw_sandbox_enter(&revisit->owner, -1, error))
			return false;
	}
	if (!cw_report_on_path("-", CW_SAVED_JSON, &load, &revisit->options, &report, error))
		return false;
	if (needs_memory(&revisit->options))
		report->dump.path = revisit->path;

	cw_thin_tasks(report, CW_STORED_TASK_FRAMES);

	bool written = cw_write_json(out, report) || cw_fail_memory(error);
	cw_report_destroy(report);
	return written;
}

static bool revisit_crash(const struct cw_stored_crash *crash,
			  const struct cw_trace_options *options, struct cw_report **report,
			  struct cw_error *error)
{
	const struct passwd *user = getpwuid(crash->owner->uid);
	struct revisit revisit = {
		needs_memory(options) && crash->dump_path ? crash->dump_path : crash->report_path,
		{ crash->owner->uid, user ? user->pw_gid : CW_NOBODY },
		*options,
	};
	char *output = NULL;
	size_t size;
	bool done = cw_run_confined(revisit_job, &revisit, CW_DEFAULT_WORKER_LIMITS, &output, &size,
				    error) &&
		    cw_report_from_json_text((struct cw_bytes){ (uint8_t *)output, size }, report,
					     error);
	free(output);
	return done;
}

static size_t count_names_and_lines(const struct cw_report *report)
{
	size_t count = 0;

	CW_EACH_BACKTRACE (backtrace, report)
		CW_EACH (frame, *backtrace)
			count += (frame->site->function != NULL) + (frame->site->line != 0);
	return count;
}

/* Debug files that came after the crash improve its backtrace, but it stays in its bucket. */
static void improve(const struct cw_stored_crash *crash, const struct cw_trace_options *options,
		    struct cw_report **report)
{
	struct cw_report *stored = *report, *fresh;
	struct cw_error ignored;

	if (!stored->threads.count || !revisit_crash(crash, options, &fresh, &ignored))
		return;
	fresh->signature = (struct cw_signature){
		stored->signature.version,
		cw_arena_strdup(&fresh->arena, stored->signature.id),
		cw_arena_strdup(&fresh->arena, stored->signature.text),
		stored->signature.is_weak,
	};
	if (!cw_out_of_memory() && count_names_and_lines(fresh) > count_names_and_lines(stored))
		*report = fresh;
	cw_report_destroy(*report == fresh ? stored : fresh);
}

static bool report_on_stored(const struct cw_stored_crash *crash,
			     const struct cw_trace_options *options, struct cw_report **report,
			     struct cw_error *error)
{
	if (asks_for_more(options))
		return revisit_crash(crash, options, report, error);
	if (!cw_store_load_report(crash->report_path, report, error))
		return false;
	if ((*report)->signature.version == 1 && !cw_sign(*report, options, error)) {
		cw_report_destroy(*report);
		*report = NULL;
		return false;
	}
	improve(crash, options, report);
	/* Whichever report is left is whole. */
	cw_clear_out_of_memory();
	return true;
}

static bool report_on_incident(struct cw_incident *incident, const struct cw_trace_options *options,
			       struct cw_report **report, struct cw_error *error)
{
	const struct cw_examination examination = { .options = *options,
						    .limits = CW_DEFAULT_WORKER_LIMITS,
						    .is_confined = is_foreign(&incident->owner),
						    .index = -1,
						    .file_size = UINT64_MAX };
	struct cw_finding finding = { 0 };
	bool done = cw_examine_incident(incident, &examination, &finding, error) &&
		    cw_report_from_json_text(finding.report, report, error);

	cw_finding_deinit(&finding);
	return done;
}

/* A crash that the hook has not got to, or has kept no report of. */
static bool find_unstored(const char *wanted, const struct cw_label *stored,
			  struct cw_incident *incident)
{
	struct cw_journal *journal = NULL;
	bool found = cw_journal_open(&journal, NULL) &&
		     cw_journal_find(journal, wanted, stored, incident);

	cw_journal_close(journal);
	return found || (!stored && cw_find_systemd_core(wanted, incident));
}

bool cw_report_on_recorded_crash(const char *store, const char *wanted,
				 const struct cw_trace_options *options, struct cw_report **report,
				 struct cw_error *error)
{
	CW_SCOPED_STORE_VIEW(view);
	__attribute__((cleanup(cw_incident_deinit))) struct cw_incident incident =
		CW_EMPTY_INCIDENT;
	struct cw_stored_crash crash = { 0 };

	if (!cw_store_view(store, &view, error))
		return false;

	bool is_stored = cw_store_find_listed(&view, wanted, &crash);
	if (!(is_stored && store) && find_unstored(wanted, crash.label, &incident))
		return report_on_incident(&incident, options, report, error);
	if (is_stored)
		return report_on_stored(&crash, options, report, error);
	CW_EACH (crashes, view.owners)
		if (crashes->problem)
			cw_log("%s: %s", crashes->path, crashes->problem);
	if (!wanted)
		return cw_fail(error, CW_USAGE, "no crash%s is on record",
			       geteuid() ? " of yours" : "");
	return cw_fail(error, CW_USAGE,
		       "no crash%s has the id, pid or program '%s'; see 'corewalk list'",
		       geteuid() ? " of yours" : "", wanted);
}

bool cw_open_stored_crash(const char *store, const char *wanted, const struct cw_load_options *load,
			  struct cw_input *ret, struct cw_error *error)
{
	CW_SCOPED_STORE_VIEW(view);
	struct cw_stored_crash crash;

	if (!cw_store_view(store, &view, error))
		return false;
	if (!cw_store_find_listed(&view, wanted, &crash))
		return cw_fail(error, CW_USAGE,
			       "no such file or stored crash; see 'corewalk list'");
	if (is_foreign(crash.owner))
		return cw_fail(error, CW_USAGE,
			       "this crash is another user's: bundle it as that user");
	return cw_store_load_report(crash.report_path, &ret->report, error) &&
	       (!crash.dump_path || cw_load_dump(crash.dump_path, load, &ret->dump, error));
}
