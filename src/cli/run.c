#include "analysis/privacy/mask.h"
#include "analysis/signature/buckets.h"
#include "analysis/signature/signature.h"
#include "cli/terminal.h"
#include "cli/triage_input.h"
#include "cli/triage_output.h"
#include "fmt/triage/formats.h"
#include "loaders/saved/report_json.h"
#include "service/supervisor/kept_dump.h"
#include "service/supervisor/supervisor.h"
#include "service/workers.h"
#include "tasks/shrink/shrink.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum flag {
	OUTPUT,
	BASELINE,
	EXPECT,
	KEEP,
	FLAGS,
};

static const struct cw_flag flags[FLAGS + 1] = {
	[OUTPUT] = { "output", 'o', "FILE", "Write the triage report of all crashes to FILE" },
	[BASELINE] = { "baseline", 0, "FILE", "Excuse the buckets of an earlier JSON report" },
	[EXPECT] = { "expect", 0, "PATTERN",
		     "Excuse crashes by program, signature or id; repeatable" },
	[KEEP] = { "keep", 0, "DIR", "Keep a minidump of each crash in DIR" },
};

struct watch {
	const struct cw_invocation *invocation;
	struct cw_triage triage, baseline;
	/* Whether standard output is free for each crash's report as it happens. */
	bool prints_reports;
	bool met_crash, has_lost_crash;
};

/* What is known of a process that is about to die. */
struct finding {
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
static bool analyze(void *context, size_t number, FILE *out, struct cw_error *error)
{
	const struct analysis_job *job = context;
	struct cw_report *report = NULL;
	struct cw_error not_kept = { CW_OK };

	(void)number;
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

static void read_result(struct finding *finding, const char *output, size_t size)
{
	const size_t skipped = sizeof(finding->not_kept);

	if (size < skipped)
		return;
	if (finding->dump.stream) {
		memcpy(&finding->not_kept, output, skipped);
		finding->not_kept.message[sizeof(finding->not_kept.message) - 1] = '\0';
	}
	cw_report_from_json_text(
		(struct cw_bytes){ (const uint8_t *)output + skipped, size - skipped },
		&finding->report, &finding->error);
}

static void *examine(void *context, const struct cw_traced_process *process, const char *name)
{
	const struct watch *watch = context;
	const char *directory = cw_own_flag(watch->invocation, KEEP);
	struct finding *finding = cw_alloc(1, sizeof(*finding));
	struct analysis_job job = { .options = watch->invocation->trace };
	char *output = NULL;
	size_t size;

	if (!finding)
		return NULL;
	cw_clear_out_of_memory();
	snprintf(finding->name, sizeof(finding->name), "%s", name);
	if (directory && cw_kept_dump_open(&finding->dump, directory, &finding->not_kept))
		job.kept = finding->dump.stream;
	job.options.search.progress = job.options.symbols.progress = (struct cw_progress){ 0 };
	if (cw_load_traced_process(process, &job.dump, &job.options.search.process_root,
				   &finding->error) &&
	    cw_run_confined(analyze, &job, CW_DEFAULT_WORKER_LIMITS, &output, &size,
			    &finding->error))
		read_result(finding, output, size);
	free(output);
	cw_dump_destroy(job.dump);
	return finding;
}

static bool matches(const char *pattern, const char *text)
{
	return text && fnmatch(pattern, text, 0) == 0;
}

static bool is_expected(const char *pattern, const struct finding *finding)
{
	const struct cw_report *report = finding->report;

	if (matches(pattern, finding->name))
		return true;
	if (!report)
		return false;
	return matches(pattern, report->signature.text) || matches(pattern, report->signature.id) ||
	       (report->process.exe && matches(pattern, basename(report->process.exe)));
}

static bool is_excused(const struct watch *watch, const struct finding *finding)
{
	const char *id = finding->report ? finding->report->signature.id : NULL;

	CW_EACH (pattern, watch->invocation->own[EXPECT])
		if (is_expected(*pattern, finding))
			return true;
	return id && cw_triage_find(&watch->baseline, id);
}

/* The whole report for the first crash of a bucket, and a line for any other. */
static void announce(const struct watch *watch, const struct finding *finding, const char *label,
		     bool excused)
{
	const struct cw_signature *signature = &finding->report->signature;
	const struct cw_bucket *bucket = cw_triage_find(&watch->triage, signature->id);
	bool was_shown = bucket && (bucket->is_new || !watch->triage.has_baseline);

	if (watch->prints_reports && !excused && !was_shown) {
		cw_print_report(watch->invocation, finding->report);
		cw_flush_output();
	} else {
		cw_complain("%s crashed%s: %s", label, excused ? ", as expected" : "",
			    signature->text);
	}
}

/* A report lists it among its errors, which the folded format lacks: there it is a stack. */
static bool note_lost_dump(struct watch *watch, struct cw_bucket *bucket, const char *label,
			   const char *message)
{
	cw_complain("%s: %s", label, message);
	return cw_triage_add_error(&watch->triage, label, message) &&
	       (strcmp(watch->invocation->format, "folded") != 0 ||
		cw_triage_add_stack(&watch->triage, bucket, "[no dump was kept]", 0));
}

static bool record_report(struct watch *watch, struct finding *finding, pid_t pid,
			  const char *label, bool excused)
{
	struct cw_report *report = finding->report;
	const char *directory = excused ? NULL : cw_own_flag(watch->invocation, KEEP);
	bool is_kept = directory && finding->not_kept.code == CW_OK &&
		       cw_kept_dump_commit(&finding->dump, directory, finding->name, pid,
					   &finding->not_kept);
	const char *name = is_kept ? finding->dump.path : label;
	char loss[sizeof(finding->not_kept.message) + 32];

	snprintf(loss, sizeof(loss), "no dump was kept: %s", finding->not_kept.message);
	if (directory && !is_kept)
		cw_warn(&report->warnings, "%s", loss);
	announce(watch, finding, label, excused);
	if (is_kept)
		cw_complain("kept %s", name);

	struct cw_bucket *bucket =
		cw_triage_bucket(&watch->triage, report->signature.id, report->signature.text);
	if (!bucket || (directory && !is_kept && !note_lost_dump(watch, bucket, label, loss)))
		return false;
	bucket->is_new |= watch->triage.has_baseline && !excused;
	report->dump.path = cw_arena_strdup(&report->arena, name);
	finding->report = NULL;
	return cw_triage_add_report(&watch->triage, report, (struct cw_occurrence){ name, 0, 1 });
}

/* A process chooses its own name, which goes into labels and into the name of its dump. */
static void mask_finding(struct finding *finding)
{
	struct cw_report *report = finding->report;
	const char *name = cw_masked_text(report, finding->name, &report->arena);

	if (name && name != finding->name)
		snprintf(finding->name, sizeof(finding->name), "%s", name);
	cw_mask_report(report, false);
}

static bool record(struct watch *watch, pid_t pid, int signal, struct finding *finding)
{
	char label[sizeof(finding->name) + 16], message[sizeof(finding->error.message) + 128];
	bool excused = is_excused(watch, finding);

	if (finding->report && !watch->invocation->is_unmasked)
		mask_finding(finding);
	if (cw_out_of_memory())
		return false;
	snprintf(label, sizeof(label), "%s[%d]", finding->name, (int)pid);
	watch->met_crash |= !excused;
	if (finding->report && finding->report->signature.id && finding->report->signature.text)
		return record_report(watch, finding, pid, label, excused);

	snprintf(message, sizeof(message),
		 "crashed with signal %d (%s), but there is no trace%s: %s", signal,
		 strsignal(signal),
		 cw_own_flag(watch->invocation, KEEP) ? " and no dump was kept" : "",
		 *finding->error.message ? finding->error.message : "it could not be examined");
	cw_complain("%s %s", label, message);
	return cw_triage_add_error(&watch->triage, label, message);
}

static void ended(void *context, pid_t pid, int signal, void *examined)
{
	struct watch *watch = context;
	struct finding unexamined = { .name = "process" };
	struct finding *finding = examined ? examined : &unexamined;

	cw_clear_out_of_memory();
	if (signal)
		watch->has_lost_crash |= !record(watch, pid, signal, finding) || cw_out_of_memory();
	cw_new_file_discard(&finding->dump);
	cw_report_destroy(finding->report);
	free(examined);
}

static bool prepare(struct watch *watch)
{
	const struct cw_invocation *invocation = watch->invocation;
	const char *baseline = cw_own_flag(invocation, BASELINE);
	const char *directory = cw_own_flag(invocation, KEEP);

	if (baseline && !cw_read_baseline(baseline, &watch->baseline))
		return false;
	if (directory && (!cw_make_directories(directory, 0777) ||
			  faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) != 0)) {
		cw_complain("--keep %s: %s", directory, strerror(errno));
		return false;
	}
	/* Sorting takes those that are met off the list of the vanished. */
	if (!cw_triage_compare(&watch->triage, &watch->baseline))
		return !cw_complain("out of memory");
	watch->triage.has_baseline = baseline || cw_own_flag(invocation, EXPECT);
	watch->triage.signature_version = CW_SIGNATURE_VERSION;
	return true;
}

/* The crashes cannot be had again, so a report that cannot be written goes to standard error. */
static bool write_report(struct watch *watch, struct cw_output *output)
{
	if (cw_print_triage(watch->invocation, &watch->triage, output))
		return true;
	CW_EACH (bucket, watch->triage.buckets)
		if ((*bucket)->example)
			cw_write_text(stderr, (*bucket)->example, (struct cw_text_style){ 0 });
	return false;
}

/* Returns the exit status; or, negated, the signal to die of. */
static int watch_command(struct watch *watch, struct cw_output *output)
{
	const struct cw_invocation *invocation = watch->invocation;
	struct cw_supervisor_hooks hooks = { examine, ended, watch };
	struct cw_error error;
	int status;

	watch->prints_reports = strcmp(invocation->format, "text") == 0 && output->stream == stdout;
	if (!prepare(watch))
		return CW_EXIT_ERROR;
	if (!cw_supervise(invocation->operands, &hooks, &status, &error))
		return cw_complain("%s", error.message);
	if (watch->has_lost_crash)
		return cw_complain("out of memory");

	bool wants_summary = watch->met_crash && cw_triage_crash_count(&watch->triage) > 1;
	if (watch->prints_reports && wants_summary)
		putchar('\n');
	if ((!watch->prints_reports || wants_summary) && !write_report(watch, output))
		return CW_EXIT_ERROR;
	if (watch->met_crash)
		return CW_EXIT_FINDING;
	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	return cw_signal_dumps_core(WTERMSIG(status)) ? 128 + WTERMSIG(status) : -WTERMSIG(status);
}

/* A shell ends a loop on Ctrl-C only if it sees the command die of it. */
static int die_of(int number)
{
	sigset_t only;

	cw_finish_output();
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	return 128 + number;
}

static int run(const struct cw_invocation *invocation)
{
	struct watch watch = { .invocation = invocation };
	CW_SCOPED_OUTPUT(output);
	struct cw_error error;

	if (!cw_output_open(&output, invocation, cw_own_flag(invocation, OUTPUT), CW_OUTPUT_REPORT,
			    &error))
		return cw_complain("%s", error.message);

	int status = watch_command(&watch, &output);
	cw_output_discard(&output);
	cw_triage_deinit(&watch.triage);
	cw_triage_deinit(&watch.baseline);
	return status < 0 ? die_of(-status) : status;
}

const struct cw_command cw_command_run = {
	.name = "run",
	.summary = "Run a command and report every crash among its descendants",
	.usage = "[FLAGS] -- COMMAND [ARGUMENT...]",
	.description =
		"Needs no core files: each crash is analysed as it happens. The command's input,\n"
		"output and signals pass through, and so does its status unless there was a "
		"crash,\n"
		"which gives 1. With a format other than text, or with --output, the report is "
		"the\n"
		"triage report of all the crashes, written when the command ends.",
	.examples = "corewalk run -- make test\n"
		    "corewalk run --keep dumps --format junit -o crashes.xml -- ctest -j8\n"
		    "corewalk run --expect '*DeathTest*' --baseline known.json -- ./unit-tests",
	.shared_flags = CW_FLAGS_FORMAT | CW_FLAGS_SEARCH | CW_FLAGS_WALK | CW_FLAGS_DETAIL |
			CW_FLAGS_SIGNATURE | CW_FLAGS_MASK,
	.flags = flags,
	.formats = cw_triage_format_names,
	.flags_come_first = true,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
