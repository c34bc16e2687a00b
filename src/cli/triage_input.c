#include "cli/triage_input.h"

#include "analysis/signature.h"
#include "base/text_file.h"
#include "cli/terminal.h"
#include "loaders/saved_triage.h"

#include <string.h>

static bool refuse(const char *path, const struct cw_error *error)
{
	cw_complain("%s: %s", path, error->message);
	return false;
}

/* `digest` gets a hash of the file's text, which is never 0. */
static json_t *read_document(const char *path, uint64_t *digest)
{
	CW_SCOPED_ARENA(arena);
	struct cw_error error;
	const char *text = cw_read_text_file(path, &arena, &error);

	if (!text) {
		cw_complain("%s", error.message);
		return NULL;
	}
	*digest = cw_hash(CW_HASH_SEED, text, strlen(text)) | 1;

	json_t *document = cw_triage_parse(text, &error);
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
