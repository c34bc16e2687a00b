#include "cli/triage_input.h"

#include "analysis/signature/buckets.h"
#include "analysis/signature/signature.h"
#include "cli/dump_paths.h"
#include "cli/terminal.h"
#include "loaders/saved/triage_json.h"
#include "tasks/report_input.h"

#include <string.h>

struct file_job {
	const struct cw_trace_options *options;
	struct cw_triage *triage;
	size_t prefix; /* of each name, that is not the user's */
};

/* What is left of a damaged dump may pass for a healthy process, or for a new bug. */
static bool check_usable(const struct cw_report *report, struct cw_error *error)
{
	const struct cw_warnings *warnings = &report->warnings;
	bool is_empty = !cw_has_crashed(&report->crash) && !report->threads.count;

	if (!is_empty && (!report->dump.truncated || cw_signature_frame(report)))
		return true;
	return cw_fail(error, CW_MALFORMED, "too damaged to tell where it crashed%s%s",
		       warnings->list.count ? ": " : "",
		       warnings->list.count ? warnings->list.items[0] : "");
}

static bool add_input(void *context, struct cw_input *input, const struct cw_error *problem)
{
	const struct file_job *job = context;
	const char *name = input->name + job->prefix;
	struct cw_report *report = NULL;
	struct cw_error error;

	if (problem)
		return cw_add_file_error(job->triage, name, problem->message);
	if (!cw_report_on_input(input, job->options, &report, &error) ||
	    !check_usable(report, &error)) {
		cw_report_destroy(report);
		/* The next member of an archive may need less. */
		cw_clear_out_of_memory();
		return cw_add_file_error(job->triage, name, error.message);
	}
	report->dump.path = name = cw_arena_strdup(&report->arena, name);
	if (name)
		return cw_triage_add_report(job->triage, report,
					    (struct cw_occurrence){ name, 0, 1 });
	cw_report_destroy(report);
	return false;
}

bool cw_triage_file(const char *path, const struct cw_trace_options *options,
		    struct cw_triage *triage, struct cw_error *error)
{
	const struct cw_load_options load = { .refuse_corrupt = true };
	struct cw_input_request request = { .path = strcmp(path, "-") == 0 ? "./-" : path,
					    .kinds = CW_INPUT_DUMP | CW_SAVED_BUNDLE,
					    .options = &load };
	struct file_job job = { options, triage, strlen(request.path) - strlen(path) };

	return cw_open_inputs(&request, add_input, &job, error);
}

static bool refuse(const char *path, const struct cw_error *error)
{
	cw_complain("%s: %s", path, error->message);
	return false;
}

/* `digest` gets a hash of the file's text, which is never 0. */
static json_t *read_document(const char *path, uint64_t *digest)
{
	const struct cw_load_options options = { .refuse_corrupt = true };
	struct cw_input_request request = { .path = path,
					    .kinds = CW_SAVED_TRIAGE,
					    .options = &options };
	CW_SCOPED_INPUT(input);
	struct cw_error error;

	if (!cw_open_input(&request, &input, &error)) {
		refuse(path, &error);
		return NULL;
	}
	*digest = cw_hash(CW_HASH_SEED, input.text, strlen(input.text)) | 1;

	json_t *document = cw_triage_parse(input.text, &error);
	if (!document)
		refuse(path, &error);
	return document;
}

bool cw_read_baseline(const char *path, struct cw_triage *baseline)
{
	struct cw_error error;
	uint64_t digest;
	json_t *document = read_document(path, &digest);

	baseline->signature_version = CW_SIGNATURE_VERSION;
	bool done =
		document && (cw_triage_merge(baseline, document, &error) || refuse(path, &error));
	json_decref(document);
	return done;
}

/* The reports merged so far, each by its path. */
struct merged {
	struct cw_map by_digest, by_shard;
	unsigned shard_count;
};

static bool note_shard(struct merged *merged, const char *path, const json_t *document,
		       struct cw_error *error)
{
	unsigned index, count;

	if (!cw_triage_shard_of(document, &index, &count, error))
		return false;
	if (!count)
		return true;
	if (merged->shard_count && count != merged->shard_count)
		return cw_fail(error, CW_USAGE, "it is one of %u shards, and the others of %u",
			       count, merged->shard_count);

	const char *rival = cw_map_get(&merged->by_shard, index);
	if (rival)
		return cw_fail(error, CW_USAGE, "%s is shard %u/%u too, and they differ", rival,
			       index, count);
	merged->shard_count = count;
	return cw_map_put(&merged->by_shard, index, path) || cw_fail_memory(error);
}

static bool merge_report(struct merged *merged, const char *path, struct cw_triage *triage)
{
	struct cw_error error = { CW_NO_MEMORY, "out of memory" };
	uint64_t digest;
	json_t *document = read_document(path, &digest);

	if (!document)
		return false;

	bool done = cw_map_get(&merged->by_digest, digest) ||
		    (cw_map_put(&merged->by_digest, digest, path) &&
		     note_shard(merged, path, document, &error) &&
		     cw_triage_merge(triage, document, &error));
	json_decref(document);
	return done || refuse(path, &error);
}

static bool has_every_shard(const struct merged *merged)
{
	unsigned missing = 1;

	if (merged->by_shard.count == merged->shard_count)
		return true;
	while (cw_map_get(&merged->by_shard, missing))
		missing++;
	cw_complain("shard %u/%u is missing (%zu of %u are here); run it and merge again", missing,
		    merged->shard_count, merged->by_shard.count, merged->shard_count);
	return false;
}

bool cw_merge_reports(char *const *paths, size_t count, struct cw_triage *triage)
{
	struct merged merged = { 0 };
	bool done = true;

	for (size_t i = 0; done && i < count; i++)
		done = merge_report(&merged, paths[i], triage);
	done = done && has_every_shard(&merged);
	cw_map_deinit(&merged.by_digest);
	cw_map_deinit(&merged.by_shard);
	return done;
}
