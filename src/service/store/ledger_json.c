#include "service/store/ledger_json.h"

#include "base/file.h"
#include "fmt/clean_text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char *text_at(struct cw_arena *arena, const json_t *object, const char *key)
{
	return cw_arena_strdup(arena, json_string_value(json_object_get(object, key)));
}

static uint64_t number_at(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void read_deployments(struct cw_arena *arena, const json_t *list,
			     struct cw_ledger_bucket *bucket)
{
	bucket->deployments.count = CW_MIN(json_array_size(list), CW_DEPLOYMENTS_PER_BUCKET);
	for (size_t i = 0; i < bucket->deployments.count; i++) {
		const json_t *object = json_array_get(list, i);
		bucket->deployments.items[i] = (struct cw_deployment){
			text_at(arena, object, "host") ?: "",
			text_at(arena, object, "version") ?: "",
			number_at(object, "count"),
			number_at(object, "first_time"),
			number_at(object, "last_time"),
		};
	}
}

static bool read_kept(struct cw_arena *arena, json_t *object, struct cw_kept *kept)
{
	const char *id, *name = NULL, *exe = NULL;
	json_int_t time, arrival, pid;
	int has_dump;

	if (json_unpack(object, "{sssIsIsIs?ss?ssb}", "id", &id, "time", &time, "arrival", &arrival,
			"pid", &pid, "name", &name, "exe", &exe, "dump", &has_dump) != 0 ||
	    !cw_is_id(id))
		return false;
	*kept = (struct cw_kept){
		.label = { .time = (uint64_t)time,
			   .arrival = (uint64_t)arrival,
			   .pid = (uint32_t)pid,
			   .name = cw_arena_strdup(arena, name),
			   .exe = cw_arena_strdup(arena, exe),
			   .unit = text_at(arena, object, "unit"),
			   .host = text_at(arena, object, "host"),
			   .version = text_at(arena, object, "version") },
		.has_dump = has_dump,
	};
	memcpy(kept->label.id, id, sizeof(kept->label.id));
	return true;
}

static bool read_bucket(struct cw_ledger *ledger, json_t *object)
{
	const char *id, *signature;
	json_int_t count, first, last;
	json_t *crashes;

	if (json_unpack(object, "{sssssIsIsIso}", "id", &id, "signature", &signature, "count",
			&count, "first_time", &first, "last_time", &last, "crashes",
			&crashes) != 0 ||
	    !json_is_array(crashes) || json_array_size(crashes) > CW_KEPT_PER_WEAK_BUCKET)
		return false;

	struct cw_ledger_bucket bucket = {
		.id = cw_arena_strdup(&ledger->arena, id),
		.signature = cw_arena_strdup(&ledger->arena, signature),
		.is_weak = json_is_true(json_object_get(object, "weak")),
		.count = (uint64_t)count,
		.first_time = (uint64_t)first,
		.last_time = (uint64_t)last,
		.kept.count = json_array_size(crashes),
	};
	for (size_t i = 0; i < bucket.kept.count; i++)
		if (!read_kept(&ledger->arena, json_array_get(crashes, i), &bucket.kept.items[i]))
			return false;
	read_deployments(&ledger->arena, json_object_get(object, "hosts"), &bucket);
	cw_vector_push(&ledger->buckets, bucket);
	return true;
}

static bool read_document(struct cw_ledger *ledger, json_t *document)
{
	const char *schema, *cursor = NULL;
	json_int_t cursor_time = 0;
	json_t *buckets, *recent;

	if (json_unpack(document, "{sssosos?ss?I}", "schema", &schema, "buckets", &buckets,
			"recent", &recent, "cursor", &cursor, "cursor_time", &cursor_time) != 0 ||
	    strcmp(schema, CW_STORE_FORMAT) != 0 || !json_is_array(buckets))
		return false;
	ledger->cursor = cw_arena_strdup(&ledger->arena, cursor);
	ledger->cursor_time = (uint64_t)cursor_time;
	for (size_t i = 0; i < json_array_size(recent); i++) {
		const char *id = json_string_value(json_array_get(recent, i));
		if (!id)
			return false;
		cw_vector_push(&ledger->recent, cw_arena_strdup(&ledger->arena, id));
	}
	for (size_t i = 0; i < json_array_size(buckets); i++)
		if (!read_bucket(ledger, json_array_get(buckets, i)))
			return false;
	return true;
}

bool cw_ledger_read(int directory, struct cw_ledger *ledger, struct cw_error *error)
{
	int fd = cw_open_regular(directory, CW_LEDGER_NAME);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (fd < 0)
		return errno == ENOENT || cw_fail_errno(error, "cannot read " CW_LEDGER_NAME);
	if (!file) {
		close(fd);
		return cw_fail_memory(error);
	}

	/* jansson reports most failed allocations as bad syntax, or not at all. */
	errno = 0;
	json_t *document = json_loadf(file, 0, NULL);
	if (!document && errno == ENOMEM)
		cw_note_out_of_memory();

	bool is_sound = document && read_document(ledger, document);
	bool is_unread = ferror(file);
	json_decref(document);
	fclose(file);
	if (is_unread)
		return cw_fail(error, CW_SYSTEM, "cannot read " CW_LEDGER_NAME);
	if (cw_out_of_memory())
		return cw_fail_memory(error);
	return is_sound || cw_fail(error, CW_MALFORMED, CW_LEDGER_NAME " is damaged");
}

/* Takes over both; NULL if either is. */
static json_t *appended(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

static json_t *kept_json(const struct cw_kept *kept)
{
	const struct cw_label *label = &kept->label;

	return json_pack("{sssIsIsIso*so*so*so*so*sb}", "id", label->id, "time",
			 (json_int_t)label->time, "arrival", (json_int_t)label->arrival, "pid",
			 (json_int_t)label->pid, "name", cw_json_text(label->name), "exe",
			 cw_json_text(label->exe), "unit", cw_json_text(label->unit), "host",
			 cw_json_text(label->host), "version", cw_json_text(label->version), "dump",
			 kept->has_dump);
}

static json_t *deployment_json(const struct cw_deployment *deployment)
{
	return json_pack("{sososIsIsI}", "host", cw_json_text(deployment->host), "version",
			 cw_json_text(deployment->version), "count", (json_int_t)deployment->count,
			 "first_time", (json_int_t)deployment->first_time, "last_time",
			 (json_int_t)deployment->last_time);
}

static json_t *bucket_json(const struct cw_ledger_bucket *bucket)
{
	json_t *crashes = json_array(), *hosts = json_array();

	CW_EACH (deployment, bucket->deployments)
		hosts = appended(hosts, deployment_json(deployment));
	CW_EACH (kept, bucket->kept)
		crashes = appended(crashes, kept_json(kept));
	return json_pack("{sssosbsIsIsIsoso}", "id", bucket->id, "signature",
			 cw_json_text(bucket->signature), "weak", bucket->is_weak, "count",
			 (json_int_t)bucket->count, "first_time", (json_int_t)bucket->first_time,
			 "last_time", (json_int_t)bucket->last_time, "hosts", hosts, "crashes",
			 crashes);
}

char *cw_ledger_text(const struct cw_ledger *ledger)
{
	json_t *buckets = json_array(), *recent = json_array();

	CW_EACH (bucket, ledger->buckets)
		buckets = appended(buckets, bucket_json(bucket));
	CW_EACH (id, ledger->recent)
		recent = appended(recent, json_string(*id));

	json_t *document = json_pack("{sssososs*sI}", "schema", CW_STORE_FORMAT, "buckets", buckets,
				     "recent", recent, "cursor", ledger->cursor, "cursor_time",
				     (json_int_t)ledger->cursor_time);
	char *text = cw_json_encode(document, JSON_COMPACT);
	json_decref(document);
	return text;
}
