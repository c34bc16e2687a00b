#include "loaders/saved_triage.h"

#include "loaders/saved_json.h"

#include <string.h>

/* Far beyond any real count, and far from making a sum overflow. */
static const json_int_t max_count = INT64_C(1) << 40;

json_t *cw_triage_parse(const char *text, struct cw_error *error)
{
	json_error_t problem;
	json_t *document = json_loads(text, 0, &problem);
	const char *schema = json_string_value(json_object_get(document, "schema"));

	if (schema && strcmp(schema, "corewalk.triage/1") == 0)
		return document;
	if (!document)
		cw_error_set(error, CW_MALFORMED, "not JSON, at line %d: %s", problem.line,
			     problem.text);
	else
		cw_error_set(error, CW_MALFORMED,
			     "not a triage report: its schema is '%s', not 'corewalk.triage/1'",
			     schema ? schema : "");
	json_decref(document);
	return NULL;
}

__attribute__((warn_unused_result)) static bool
unpack(const json_t *value, const char *what, struct cw_error *error, const char *format, ...)
{
	json_error_t problem;
	va_list arguments;

	va_start(arguments, format);
	int result = json_vunpack_ex((json_t *)value, &problem, 0, format, arguments);
	va_end(arguments);
	return result == 0 || cw_fail(error, CW_MALFORMED, "bad %s: %s", what, problem.text);
}

static bool check_count(json_int_t count, struct cw_error *error)
{
	return (count >= 0 && count <= max_count) ||
	       cw_fail(error, CW_MALFORMED, "a count or a time is out of range");
}

bool cw_triage_shard_of(const json_t *document, unsigned *index, unsigned *count,
			struct cw_error *error)
{
	const json_t *shard = json_object_get(document, "shard");
	json_int_t place = 0, total = 0;

	if (shard && !unpack(shard, "shard", error, "{sIsI}", "index", &place, "count", &total))
		return false;
	if (shard && (place < 1 || place > total || total > CW_MAX_SHARDS))
		return cw_fail(error, CW_MALFORMED, "bad shard: out of range");
	*index = (unsigned)place;
	*count = (unsigned)total;
	return true;
}

struct merger {
	struct cw_triage *triage;
	struct cw_bucket *bucket; /* the one being read */
	struct cw_error *error;
};

/* A list that is absent is empty. */
static bool read_list(struct merger *m, const json_t *object, const char *key,
		      bool (*read)(struct merger *, const json_t *))
{
	const json_t *list = json_object_get(object, key);

	if (list && !json_is_array(list))
		return cw_fail(m->error, CW_MALFORMED, "'%s' is not a list", key);
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!read(m, json_array_get(list, i)))
			return false;
	return true;
}

static bool read_dump(struct merger *m, const json_t *value)
{
	const char *path;

	return unpack(value, "dump", m->error, "s", &path) &&
	       (cw_triage_add_dump(m->triage, m->bucket, path) || cw_fail_memory(m->error));
}

static bool read_stack(struct merger *m, const json_t *value)
{
	const char *names;
	json_int_t count;

	return unpack(value, "stack", m->error, "{sssI}", "names", &names, "count", &count) &&
	       check_count(count, m->error) &&
	       (cw_triage_add_stack(m->triage, m->bucket, names, (uint64_t)count) ||
		cw_fail_memory(m->error));
}

static bool read_head(struct merger *m, const json_t *value, struct cw_bucket *head)
{
	json_int_t count = 0, first = 0, last = 0;
	int is_new = false;

	head->signature = "";
	if (!unpack(value, "bucket", m->error, "{ss s?s s?I s?b s?I s?I}", "id", &head->id,
		    "signature", &head->signature, "count", &count, "new", &is_new, "first_time",
		    &first, "last_time", &last) ||
	    !check_count(count, m->error) || !check_count(first, m->error) ||
	    !check_count(last, m->error))
		return false;
	head->count = (uint64_t)count;
	head->is_new = is_new;
	head->first_time = (uint64_t)first;
	head->last_time = (uint64_t)last;
	return true;
}

static bool read_bucket(struct merger *m, const json_t *value)
{
	const json_t *example = json_object_get(value, "example");
	struct cw_bucket head = { 0 };
	struct cw_report *report;

	if (!read_head(m, value, &head))
		return false;
	m->bucket = cw_triage_bucket(m->triage, head.id, head.signature);
	if (!m->bucket)
		return cw_fail_memory(m->error);
	m->bucket->count += head.count;
	m->bucket->is_new |= head.is_new;
	cw_bucket_add_time(m->bucket, head.first_time);
	cw_bucket_add_time(m->bucket, head.last_time);
	if (example) {
		if (!cw_report_from_json(example, &report, m->error))
			return false;
		cw_bucket_offer_example(m->bucket, report);
	}
	return read_list(m, value, "dumps", read_dump) && read_list(m, value, "stacks", read_stack);
}

static bool read_vanished(struct merger *m, const json_t *value)
{
	struct cw_bucket head = { 0 };

	return read_head(m, value, &head) &&
	       (cw_triage_add_vanished(m->triage, &head) || cw_fail_memory(m->error));
}

static bool read_not_crashed(struct merger *m, const json_t *value)
{
	const char *path;

	return unpack(value, "dump", m->error, "s", &path) &&
	       (cw_triage_add_not_crashed(m->triage, path) || cw_fail_memory(m->error));
}

static bool read_error(struct merger *m, const json_t *value)
{
	const char *path, *message;

	return unpack(value, "error", m->error, "{ssss}", "path", &path, "message", &message) &&
	       (cw_triage_add_error(m->triage, path, message) || cw_fail_memory(m->error));
}

bool cw_triage_merge(struct cw_triage *triage, const json_t *document, struct cw_error *error)
{
	struct merger m = { .triage = triage, .error = error };
	const json_t *buckets;
	int version = 0;

	if (!unpack(document, "triage report", error, "{so s?i}", "buckets", &buckets,
		    "signature_version", &version))
		return false;
	if (version && triage->signature_version && (unsigned)version != triage->signature_version)
		return cw_fail(error, CW_UNSUPPORTED,
			       "its signatures are of version %d, and do not compare with version "
			       "%u; triage its dumps again",
			       version, triage->signature_version);
	if (version)
		triage->signature_version = (unsigned)version;
	triage->has_baseline |= json_object_get(document, "vanished") != NULL;
	return read_list(&m, document, "buckets", read_bucket) &&
	       read_list(&m, document, "vanished", read_vanished) &&
	       read_list(&m, document, "not_crashed", read_not_crashed) &&
	       read_list(&m, document, "errors", read_error);
}
