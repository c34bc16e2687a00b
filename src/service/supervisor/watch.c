#include "service/supervisor/watch.h"

#include "analysis/privacy/mask.h"
#include "analysis/signature/buckets.h"
#include "analysis/signature/signature.h"
#include "fmt/report/json.h"
#include "loaders/saved/report_json.h"
#include "service/log.h"
#include "service/supervisor/kept_dump.h"
#include "service/supervisor/supervisor.h"
#include "service/workers.h"
#include "tasks/shrink/shrink.h"

#include <fnmatch.h>
#include <string.h>

/* What is known of a process that is about to die. */
struct crash {
	char name[64];
	struct cw_new_file dump;  /* for --keep; it gets a name once the crash is known to count */
	struct cw_error not_kept; /* why it cannot be kept */
	struct cw_report *report; /* NULL if the analysis failed */
	struct cw_error error;
};

struct analysis_job {
	struct cw_dump *dump;
	struct cw_trace_options options;
	FILE *kept; /* NULL if no dump is to be written */
};

/*
 * Runs in a worker: the process's files and memory are as little to be trusted as a dump. Its
 * output is the error that writing the dump gave, and then the report.
 */
static bool analyze(void *context, FILE *out, struct cw_error *error)
{
	const struct analysis_job *job = context;
	struct cw_report *report = NULL;
	struct cw_error not_kept = { CW_OK };

	if (job->kept &&
	    cw_shrink(job->dump, &job->options, CW_DUMP_MINIDUMP, job->kept, &report, &not_kept) &&
	    (fflush(job->kept) == 0 || cw_fail_errno(&not_kept, "cannot write the dump")))
		not_kept.code = CW_OK;
	/* An analysis alone may fit where the copy of the dump did not. */
	cw_clear_out_of_memory();
	if (!report && !cw_trace(job->dump, &job->options, &report, error))
		return false;
	fwrite(&not_kept, sizeof(not_kept), 1, out);

	bool written = cw_write_json(out, report) || cw_fail_memory(error);
	cw_report_destroy(report);
	return written;
}

static void read_result(struct crash *crash, const char *output, size_t size)
{
	const size_t skipped = sizeof(crash->not_kept);

	if (size < skipped)
		return;
	if (crash->dump.stream) {
		memcpy(&crash->not_kept, output, skipped);
		crash->not_kept.message[sizeof(crash->not_kept.message) - 1] = '\0';
	}
	cw_report_from_json_text(
		(struct cw_bytes){ (const uint8_t *)output + skipped, size - skipped },
		&crash->report, &crash->error);
}

static void *examine(void *context, const struct cw_traced_process *process, const char *name)
{
	const struct cw_watch *watch = context;
	const char *directory = watch->keep_directory;
	struct crash *crash = cw_alloc(1, sizeof(*crash));
	struct analysis_job job = { .options = *watch->options };
	char *output = NULL;
	size_t size;

	if (!crash)
		return NULL;
	cw_clear_out_of_memory();
	snprintf(crash->name, sizeof(crash->name), "%s", name);
	if (directory && cw_kept_dump_open(&crash->dump, directory, &crash->not_kept))
		job.kept = crash->dump.stream;
	job.options.search.progress = job.options.symbols.progress = (struct cw_progress){ 0 };
	if (cw_load_traced_process(process, &job.dump, &job.options.search.process_root,
				   &crash->error) &&
	    cw_run_confined(analyze, &job, CW_DEFAULT_WORKER_LIMITS, &output, &size, &crash->error))
		read_result(crash, output, size);
	free(output);
	cw_dump_destroy(job.dump);
	return crash;
}

static bool matches(const char *pattern, const char *text)
{
	return text && fnmatch(pattern, text, 0) == 0;
}

static bool is_expected(const char *pattern, const struct crash *crash)
{
	const struct cw_report *report = crash->report;

	if (matches(pattern, crash->name))
		return true;
	if (!report)
		return false;
	return matches(pattern, report->signature.text) || matches(pattern, report->signature.id) ||
	       (report->process.exe && matches(pattern, basename(report->process.exe)));
}

static bool is_excused(const struct cw_watch *watch, const struct crash *crash)
{
	const char *id = crash->report ? crash->report->signature.id : NULL;

	CW_EACH (pattern, watch->expected)
		if (is_expected(*pattern, crash))
			return true;
	return id && watch->baseline && cw_triage_find(watch->baseline, id);
}

/* The whole report for the first crash of a bucket, and a line for any other. */
static void announce(const struct cw_watch *watch, const struct crash *crash, const char *label,
		     bool excused)
{
	const struct cw_signature *signature = &crash->report->signature;
	const struct cw_bucket *bucket = cw_triage_find(&watch->triage, signature->id);
	bool was_shown = bucket && (bucket->is_new || !watch->triage.has_baseline);

	if (watch->show && !excused && !was_shown)
		watch->show(watch->context, crash->report);
	else
		cw_log("%s crashed%s: %s", label, excused ? ", as expected" : "", signature->text);
}

static bool note_lost_dump(struct cw_watch *watch, struct cw_bucket *bucket, const char *label,
			   const char *message)
{
	cw_log("%s: %s", label, message);
	return cw_triage_add_error(&watch->triage, label, message) &&
	       (!watch->lists_losses_as_stacks ||
		cw_triage_add_stack(&watch->triage, bucket, "[no dump was kept]", 0));
}

static bool record_report(struct cw_watch *watch, struct crash *crash, pid_t pid, const char *label,
			  bool excused)
{
	struct cw_report *report = crash->report;
	const char *directory = excused ? NULL : watch->keep_directory;
	bool is_kept =
		directory && crash->not_kept.code == CW_OK &&
		cw_kept_dump_commit(&crash->dump, directory, crash->name, pid, &crash->not_kept);
	const char *name = is_kept ? crash->dump.path : label;
	char loss[sizeof(crash->not_kept.message) + 32];

	snprintf(loss, sizeof(loss), "no dump was kept: %s", crash->not_kept.message);
	if (directory && !is_kept)
		cw_warn(&report->warnings, "%s", loss);
	announce(watch, crash, label, excused);
	if (is_kept)
		cw_log("kept %s", name);

	struct cw_bucket *bucket =
		cw_triage_bucket(&watch->triage, report->signature.id, report->signature.text);
	if (!bucket || (directory && !is_kept && !note_lost_dump(watch, bucket, label, loss)))
		return false;
	bucket->is_new |= watch->triage.has_baseline && !excused;
	report->dump.path = cw_arena_strdup(&report->arena, name);
	crash->report = NULL;
	return cw_triage_add_report(&watch->triage, report, (struct cw_occurrence){ name, 0, 1 });
}

/* A process chooses its own name, which goes into labels and into the name of its dump. */
static void mask_crash(struct crash *crash)
{
	struct cw_report *report = crash->report;
	const char *name = cw_masked_text(report, crash->name, &report->arena);

	if (name && name != crash->name)
		snprintf(crash->name, sizeof(crash->name), "%s", name);
	cw_mask_report(report, false);
}

static bool record(struct cw_watch *watch, pid_t pid, int signal, struct crash *crash)
{
	char label[sizeof(crash->name) + 16], message[sizeof(crash->error.message) + 128];
	bool excused = is_excused(watch, crash);

	if (crash->report && !watch->is_unmasked)
		mask_crash(crash);
	if (cw_out_of_memory())
		return false;
	snprintf(label, sizeof(label), "%s[%d]", crash->name, (int)pid);
	watch->met_crash |= !excused;
	if (crash->report && crash->report->signature.id && crash->report->signature.text)
		return record_report(watch, crash, pid, label, excused);

	snprintf(message, sizeof(message),
		 "crashed with signal %d (%s), but there is no trace%s: %s", signal,
		 strsignal(signal), watch->keep_directory ? " and no dump was kept" : "",
		 *crash->error.message ? crash->error.message : "it could not be examined");
	cw_log("%s %s", label, message);
	return cw_triage_add_error(&watch->triage, label, message);
}

static void ended(void *context, pid_t pid, int signal, void *examined)
{
	struct cw_watch *watch = context;
	struct crash unexamined = { .name = "process" };
	struct crash *crash = examined ? examined : &unexamined;

	cw_clear_out_of_memory();
	if (signal)
		watch->has_lost_crash |= !record(watch, pid, signal, crash) || cw_out_of_memory();
	cw_new_file_discard(&crash->dump);
	cw_report_destroy(crash->report);
	free(examined);
}

bool cw_watch_command(struct cw_watch *watch, char *const *command, int *status,
		      struct cw_error *error)
{
	struct cw_supervisor_hooks hooks = { examine, ended, watch };

	/* Baseline buckets start as vanished; sorting unmarks each one that was seen. */
	if (!cw_triage_compare(&watch->triage,
			       watch->baseline ? watch->baseline : &(struct cw_triage){ 0 }))
		return cw_fail_memory(error);
	watch->triage.has_baseline = watch->baseline || watch->expected.count;
	watch->triage.signature_version = CW_SIGNATURE_VERSION;
	return cw_supervise(command, &hooks, status, error) &&
	       (!watch->has_lost_crash || cw_fail_memory(error));
}
