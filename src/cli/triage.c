#include "analysis/signature/signature.h"
#include "base/thread_pool.h"
#include "cli/dump_paths.h"
#include "cli/output/wildcard.h"
#include "cli/terminal.h"
#include "cli/triage_input.h"
#include "cli/triage_output.h"
#include "fmt/triage/formats.h"
#include "loaders/saved/triage_json.h"
#include "service/workers.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum flag {
	OUTPUT,
	BASELINE,
	LIST,
	JOBS,
	TIMEOUT,
	MEMORY,
	SHARD,
	MERGE,
	FLAGS,
};

enum {
	MAX_PASSED_OVER = 10 /* that are told one by one */
};

static const struct cw_flag flags[FLAGS + 1] = {
	[OUTPUT] = { "output", 'o', "FILE", "Write the report to FILE, whole or not at all" },
	[BASELINE] = { "baseline", 0, "FILE", "An earlier JSON report; exit 1 on new buckets" },
	[LIST] = { "list", 0, "FILE", "More paths, one a line; '-' is standard input" },
	[JOBS] = { "jobs", 'j', "N", "Workers at a time (default: one for each CPU)" },
	[TIMEOUT] = { "timeout", 0, "SECONDS", "The time for one dump (default: 300)" },
	[MEMORY] = { "memory", 0, "MB", "The memory for one dump (default: 4096)" },
	[SHARD] = { "shard", 0, "I/N", "Only the Ith of N parts of the work" },
	[MERGE] = { "merge", 0, NULL, "Join JSON reports instead of reading dumps" },
};

struct batch {
	const struct cw_invocation *invocation;
	struct cw_dump_paths paths;
	struct cw_triage *triage;
	size_t finished, passed_over;
};

/* A worker's result is the triage report of its one file, so joining them is a merge. */
static bool analyze(void *context, size_t job, FILE *out, struct cw_error *error)
{
	const struct batch *batch = context;
	const char *path = batch->paths.list.items[job]->path;
	struct cw_trace_options options = batch->invocation->trace;
	CW_SCOPED_TRIAGE(triage);

	options.crashed_only = true;
	options.search.progress = options.symbols.progress = (struct cw_progress){ 0 };
	if (options.symbols.cache == CW_CACHE_READ)
		options.symbols.cache = CW_CACHE_BUILD;
	return cw_triage_file(path, &options, &triage, error) &&
	       (cw_write_triage_json(out, &triage) || cw_fail_memory(error));
}

static bool merge_result(struct cw_triage *triage, const char *text, struct cw_error *error)
{
	json_t *document = cw_triage_parse(text, error);
	bool merged = document && cw_triage_merge(triage, document, error);

	json_decref(document);
	return merged;
}

static bool take_result(void *context, size_t job, struct cw_bytes output,
			const struct cw_error *error)
{
	struct batch *batch = context;
	const struct cw_dump_path *file = batch->paths.list.items[job];
	struct cw_error unreadable;
	char task[64];

	if (!error && !merge_result(batch->triage, (const char *)output.data, &unreadable))
		error = &unreadable;
	if (error && error->code != CW_NOT_A_DUMP)
		cw_add_file_error(batch->triage, file->path, error->message);
	else if (error && file->was_named && batch->passed_over++ < MAX_PASSED_OVER)
		cw_complain("passed over %s: %s", file->path, error->message);

	snprintf(task, sizeof(task), "%zu of %zu files, %zu buckets", ++batch->finished,
		 batch->paths.list.count, batch->triage->buckets.count);
	cw_progress_report(&batch->invocation->load.progress, task, batch->finished,
			   batch->paths.list.count);
	return !cw_out_of_memory();
}

/* Shard 0 is shard N, so that tasks may count from 0 or from 1. */
static bool parse_shard(const char *text, struct cw_triage *triage)
{
	CW_SCOPED_ARENA(arena);
	const char *slash = strchr(text, '/');
	const char *first = slash ? cw_arena_strndup(&arena, text, (size_t)(slash - text)) : NULL;
	uint64_t index, count;

	if (!first) {
		cw_complain("--shard takes I/N, such as 2/8, not '%s'", text);
		return false;
	}
	if (!cw_parse_number("the N of --shard I/N", slash + 1, 1, CW_MAX_SHARDS, &count) ||
	    !cw_parse_number("the I of --shard I/N", first, 0, count, &index))
		return false;
	triage->shard = (unsigned)(index ? index : count);
	triage->shard_count = (unsigned)count;
	return true;
}

static bool parse_pool(const struct cw_invocation *invocation, struct cw_pool *pool)
{
	uint64_t workers = cw_cpu_count();

	pool->limits = CW_DEFAULT_WORKER_LIMITS;
	if (!cw_own_number(invocation, JOBS, 1, 4096, &workers))
		return false;
	pool->workers = (size_t)workers;
	return cw_own_number(invocation, TIMEOUT, 1, 1000000, &pool->limits.seconds) &&
	       cw_own_number(invocation, MEMORY, 1, 1 << 24, &pool->limits.megabytes);
}

static bool find_paths(const struct cw_invocation *invocation, struct cw_dump_paths *paths,
		       struct cw_error *error)
{
	struct stat status;

	for (char **operand = invocation->operands; *operand; operand++) {
		if (strcmp(*operand, "-") == 0) {
			if (!cw_dump_paths_add_list(paths, "-", error))
				return false;
		} else if (stat(*operand, &status) != 0 && errno != ENOTDIR) {
			return cw_fail_errno(error, "%s", *operand);
		} else if (!cw_dump_paths_add(paths, *operand)) {
			return cw_fail_memory(error);
		}
	}
	CW_EACH (list, invocation->own[LIST])
		if (!cw_dump_paths_add_list(paths, *list, error))
			return false;
	cw_dump_paths_keep_shard(paths);
	return true;
}

/* Of the files that a directory holds, only dumps are inputs: it may hold the last report too. */
static bool check_named_paths(const struct cw_output *output, const struct cw_dump_paths *paths,
			      struct cw_error *error)
{
	CW_EACH (file, paths->list)
		if ((*file)->was_named && !cw_output_check_input(output, (*file)->path, error))
			return false;
	return true;
}

static bool analyze_dumps(const struct cw_invocation *invocation, const struct cw_output *output,
			  struct cw_triage *triage)
{
	struct batch batch = { .invocation = invocation, .triage = triage };
	struct cw_pool pool = { .run = analyze, .take = take_result, .context = &batch };
	const char *shard = cw_own_flag(invocation, SHARD);
	struct cw_error error;

	if ((shard && !parse_shard(shard, triage)) || !parse_pool(invocation, &pool))
		return false;
	triage->signature_version = CW_SIGNATURE_VERSION;
	batch.paths.triage = triage;

	bool done = find_paths(invocation, &batch.paths, &error) &&
		    check_named_paths(output, &batch.paths, &error);
	pool.jobs = batch.paths.list.count;
	done = done && cw_pool_run(&pool, &error) && cw_check_memory(&error);
	cw_dump_paths_deinit(&batch.paths);
	if (batch.passed_over > MAX_PASSED_OVER)
		cw_complain("passed over %zu more", batch.passed_over - MAX_PASSED_OVER);
	if (!done)
		cw_complain("%s", error.message);
	return done;
}

static bool fill(const struct cw_invocation *invocation, const struct cw_output *output,
		 struct cw_triage *triage, const struct cw_triage *baseline)
{
	if (!cw_own_flag(invocation, MERGE))
		return analyze_dumps(invocation, output, triage);
	triage->signature_version = baseline->signature_version;
	return cw_merge_reports(invocation->operands, invocation->operand_count, triage);
}

static int refuse_wildcard(const char *path)
{
	return cw_complain("%s is a report like those after it, as if a wildcard had followed -o: "
			   "name the file to write first, or write --output=%s to replace it",
			   path, path);
}

static int report_on_all(const struct cw_invocation *invocation, struct cw_output *output)
{
	const char *baseline_path = cw_own_flag(invocation, BASELINE);
	CW_SCOPED_TRIAGE(baseline);
	CW_SCOPED_TRIAGE(triage);
	enum cw_wildcard wildcard =
		output->is_file ? cw_find_wildcard(invocation, OUTPUT) : CW_WILDCARD_NONE;

	if (wildcard == CW_WILDCARD_LIKELY ||
	    (wildcard == CW_WILDCARD_POSSIBLE && strcmp(invocation->format, "json") != 0))
		return refuse_wildcard(output->path);
	if ((baseline_path && !cw_read_baseline(baseline_path, &baseline)) ||
	    !fill(invocation, output, &triage, &baseline))
		return CW_EXIT_ERROR;
	if (wildcard == CW_WILDCARD_POSSIBLE && !cw_supersedes(&triage, output->path))
		return refuse_wildcard(output->path);
	if (baseline_path && !cw_triage_compare(&triage, &baseline))
		return cw_complain("out of memory");
	if (!cw_print_triage(invocation, &triage, output))
		return CW_EXIT_ERROR;
	return baseline_path && cw_triage_new_count(&triage) ? CW_EXIT_FINDING : CW_EXIT_OK;
}

static int run(const struct cw_invocation *invocation)
{
	CW_SCOPED_OUTPUT(output);
	struct cw_error error;

	if (cw_own_flag(invocation, MERGE) &&
	    (cw_own_flag(invocation, SHARD) || cw_own_flag(invocation, LIST) ||
	     invocation->trace.rule_file_count))
		return cw_complain(
			"--merge reads no dumps, so it takes no --shard, --list or --rules");
	if (!invocation->operand_count && !cw_own_flag(invocation, LIST))
		return cw_complain("a path is missing; see 'corewalk triage --help'");
	if (!cw_output_open(&output, invocation, cw_own_flag(invocation, OUTPUT), CW_OUTPUT_REPORT,
			    &error))
		return cw_complain("%s", error.message);
	return report_on_all(invocation, &output);
}

const struct cw_command cw_command_triage = {
	.name = "triage",
	.summary = "Sort many dumps into one bucket for each bug",
	.usage = "[FLAGS] PATH...\n[FLAGS] --merge REPORT...",
	.description =
		"Analyses the cores, minidumps and bundles among the files and under the folders,\n"
		"and groups them by signature. Other files are passed over. A dump that cannot be\n"
		"analysed is listed as an error, and the rest go on.",
	.examples = "corewalk triage cores/\n"
		    "corewalk triage --json -o today.json --baseline known.json cores/\n"
		    "corewalk triage --json --shard 2/8 -o shard-2.json cores/\n"
		    "corewalk triage --merge --format html -o crashes.html shard-*.json",
	.shared_flags = CW_FLAGS_FORMAT | CW_FLAGS_SEARCH | CW_FLAGS_WALK | CW_FLAGS_SIGNATURE |
			CW_FLAGS_MASK,
	.flags = flags,
	.formats = cw_triage_format_names,
	.max_operands = SIZE_MAX,
	.run = run,
};
