#include "tasks/triage/merge.h"

#include "analysis/signature/baseline.h"
#include "analysis/signature/signature.h"
#include "loaders/load.h"
#include "loaders/saved/triage_json.h"

#include <string.h>

struct document {
	struct cw_input input;
	json_t *rest; /* all but the buckets */
	struct cw_bytes buckets;
};

static void deinit_document(struct document *document)
{
	json_decref(document->rest);
	cw_input_deinit(&document->input);
}

#define SCOPED_DOCUMENT(name) __attribute__((cleanup(deinit_document))) struct document name = { 0 }

static bool read_document(const char *path, struct document *document, struct cw_error *error)
{
	const struct cw_load_options options = { .refuse_corrupt = true };
	struct cw_input_request request = { .path = path,
					    .kinds = CW_SAVED_TRIAGE,
					    .options = &options };

	if (!cw_open_input(&request, &document->input, error))
		return false;
	document->rest =
		cw_triage_parse_around_buckets(document->input.text, &document->buckets, error);
	return document->rest;
}

static bool merge_document(struct cw_triage *triage, const struct document *document,
			   struct cw_error *error)
{
	return cw_triage_merge(triage, document->rest, error) &&
	       cw_triage_merge_buckets(triage, document->rest, document->buckets, error);
}

bool cw_read_baseline(const char *path, const struct cw_trace_options *options,
		      struct cw_triage *baseline, struct cw_error *error)
{
	SCOPED_DOCUMENT(document);

	baseline->signature_version = CW_SIGNATURE_VERSION;
	return read_document(path, &document, error) &&
	       merge_document(baseline, &document, error) &&
	       cw_sign_old_examples(baseline, options, error);
}

static bool note_shard(struct cw_merge *merge, const char *path, const json_t *document,
		       struct cw_error *error)
{
	unsigned index, count;

	if (!cw_triage_shard_of(document, &index, &count, error))
		return false;
	if (!count)
		return true;
	if (merge->shard_count && count != merge->shard_count)
		return cw_fail(error, CW_USAGE, "it is one of %u shards, and the others of %u",
			       count, merge->shard_count);

	const char *rival = cw_map_get(&merge->by_shard, index);
	if (rival)
		return cw_fail(error, CW_USAGE, "%s is shard %u/%u too, and they differ", rival,
			       index, count);
	merge->shard_count = count;
	return cw_map_put(&merge->by_shard, index, path) || cw_fail_memory(error);
}

bool cw_merge_add(struct cw_merge *merge, const char *path, struct cw_error *error)
{
	SCOPED_DOCUMENT(document);

	if (!read_document(path, &document, error))
		return false;

	const char *text = document.input.text;
	uint64_t digest = cw_hash(CW_HASH_SEED, text, strlen(text)) | 1;
	bool done = cw_map_get(&merge->by_digest, digest) ||
		    (note_shard(merge, path, document.rest, error) &&
		     merge_document(merge->triage, &document, error));
	cw_map_put(&merge->by_digest, digest, path);
	return done && cw_check_memory(error);
}

bool cw_merge_check(const struct cw_merge *merge, struct cw_error *error)
{
	unsigned missing = 1;

	if (merge->by_shard.count == merge->shard_count)
		return true;
	while (cw_map_get(&merge->by_shard, missing))
		missing++;
	return cw_fail(error, CW_USAGE,
		       "shard %u/%u is missing (%zu of %u are here); run it and merge again",
		       missing, merge->shard_count, merge->by_shard.count, merge->shard_count);
}

void cw_merge_deinit(struct cw_merge *merge)
{
	cw_map_deinit(&merge->by_digest);
	cw_map_deinit(&merge->by_shard);
}
