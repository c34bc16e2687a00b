/*
 * A triage as SARIF 2.1.0: a result for each bucket. json_pack fails on a NULL part, so running out
 * of memory anywhere shows at the top.
 */
#include "fmt/triage/sarif.h"

#include "analysis/signature/signature.h"
#include "base/memory.h"
#include "fmt/clean_text.h"
#include "fmt/summaries.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

struct writer {
	struct cw_arena arena;
	char *source_root; /* the current directory; NULL if it is not known */
	json_t *rules;     /* by id */
};

static void append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value) != 0)
		cw_note_out_of_memory();
}

static void put(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) != 0)
		cw_note_out_of_memory();
}

static json_t *printable(struct writer *w, const char *text)
{
	return json_string(cw_printable(&w->arena, text));
}

/* In a message, brackets would start a link and braces a placeholder. */
static json_t *message(struct writer *w, const char *text)
{
	text = cw_printable(&w->arena, text);

	char *escaped = cw_arena_alloc(&w->arena, strlen(text) + 1, 2), *end = escaped;
	for (; escaped && *text; text++) {
		if (strchr("[]\\", *text))
			*end++ = '\\';
		else if (strchr("{}", *text))
			*end++ = *text;
		*end++ = *text;
	}
	return json_pack("{ss}", "text", escaped);
}

/*
 * SARIF forbids ".." in a URI. The file system knows where it leads past a symbolic link; for a
 * file that is not here, the spelling decides.
 */
static const char *without_dots(struct writer *w, const char *path)
{
	char real[PATH_MAX];

	if (strstr(path, "../") && realpath(path, real))
		path = real;

	char *plain = CW_NEW(&w->arena, char, strlen(path) + 2);
	size_t size = 0;
	if (!plain)
		return "";
	for (const char *part = path; *(part += strspn(part, "/"));) {
		size_t length = strcspn(part, "/");

		if (length == 2 && memcmp(part, "..", 2) == 0) {
			while (size && plain[--size] != '/')
				continue;
		} else if (length != 1 || *part != '.') {
			plain[size++] = '/';
			memcpy(plain + size, part, length);
			size += length;
		}
		part += length;
	}
	plain[size] = '\0';
	return size ? plain + (*path != '/') : plain;
}

/* Code scanning shows a result in its file only if the path is relative to the checkout. */
static json_t *artifact(struct writer *w, const char *path)
{
	size_t root = w->source_root ? strlen(w->source_root) : 0;

	path = without_dots(w, path);
	if (root && strncmp(path, w->source_root, root) == 0 && path[root] == '/')
		path += root + strspn(path + root, "/");

	char *uri = cw_arena_alloc(&w->arena, strlen(path) + sizeof("file://"), 3);
	if (!uri)
		return NULL;
	for (char *end = stpcpy(uri, *path == '/' ? "file://" : ""); *path; path++) {
		if (isalnum((unsigned char)*path) || strchr("/-._~", *path))
			*end++ = *path;
		else
			end += snprintf(end, 4, "%%%02X", (unsigned char)*path);
	}
	return json_pack("{s{ss}}", "artifactLocation", "uri", uri);
}

static json_t *site_location(struct writer *w, const struct cw_site *site)
{
	json_t *location = json_object();

	if (site->file) {
		json_t *physical = artifact(w, site->file);
		if (site->line)
			put(physical, "region",
			    json_pack("{sI}", "startLine", (json_int_t)site->line));
		put(location, "physicalLocation", physical);
	}
	if (site->function)
		put(location, "logicalLocations",
		    json_pack("[{soss}]", "fullyQualifiedName", printable(w, site->function),
			      "kind", "function"));
	return location;
}

/* Some consumers refuse a result with no file, so failing a source file it is the dump. */
static json_t *result_location(struct writer *w, const struct cw_bucket *bucket)
{
	const struct cw_frame *frame = bucket->example ? cw_signature_frame(bucket->example) : NULL;
	json_t *location = frame ? site_location(w, frame->site) : json_object();

	if (!json_object_get(location, "physicalLocation") && bucket->dumps.count)
		put(location, "physicalLocation", artifact(w, bucket->dumps.items[0]));
	return location;
}

static json_t *stack(struct writer *w, const struct cw_report_thread *thread)
{
	json_t *frames = json_array();

	CW_EACH (frame, thread->frames) {
		json_t *entry = json_pack("{so}", "location", site_location(w, frame->site));
		if (frame->site->module)
			put(entry, "module", printable(w, frame->site->module));
		append(frames, entry);
	}
	return json_pack("{so}", "frames", frames);
}

static json_t *variant_locations(struct writer *w, const struct cw_bucket *bucket)
{
	json_t *locations = json_array();

	CW_EACH (variant, bucket->variants) {
		const struct cw_site site = { .file = *variant->file ? variant->file : NULL,
					      .line = variant->line };
		json_t *location = site_location(w, &site);

		put(location, "id", json_integer(variant - bucket->variants.items));
		put(location, "message",
		    message(w, cw_arena_printf(&w->arena, "%s, %s", variant->kind,
					       cw_count_phrase(&w->arena, variant->count, "crash",
							       "crashes"))));
		append(locations, location);
	}
	return locations;
}

/* The rule is the signature's first word, the kind of crash. */
static const char *note_rule(struct writer *w, const struct cw_bucket *bucket)
{
	const char *id = cw_printable(&w->arena, cw_arena_strndup(&w->arena, bucket->signature,
								  strcspn(bucket->signature, " ")));

	put(w->rules, id,
	    json_pack("{ssso}", "id", id, "shortDescription",
		      message(w, cw_arena_printf(&w->arena, "Crash: %s", id))));
	return id;
}

static json_t *result(struct writer *w, const struct cw_triage *triage,
		      const struct cw_bucket *bucket)
{
	struct cw_arena *arena = &w->arena;
	const struct cw_report_thread *thread =
		bucket->example ? cw_report_culprit(bucket->example) : NULL;
	const char *text = cw_arena_printf(
		arena, "%s: %s, %s", bucket->signature, cw_cause_phrase(arena, bucket->example),
		cw_count_phrase(arena, bucket->count, "crash", "crashes"));
	json_t *object =
		json_pack("{sssssos[o]s{so}sI}", "ruleId", note_rule(w, bucket), "level", "error",
			  "message", message(w, text), "locations", result_location(w, bucket),
			  "partialFingerprints", "corewalkSignature/v1", printable(w, bucket->id),
			  "occurrenceCount", (json_int_t)CW_MAX(bucket->count, 1));

	if (triage->has_baseline)
		put(object, "baselineState", json_string(bucket->is_new ? "new" : "unchanged"));
	if (bucket->variants.count > 1)
		put(object, "relatedLocations", variant_locations(w, bucket));
	if (thread)
		put(object, "stacks", json_pack("[o]", stack(w, thread)));
	return object;
}

static json_t *invocation(struct writer *w, const struct cw_triage *triage)
{
	json_t *notes = json_array();

	CW_EACH (error, triage->errors)
		append(notes, json_pack("{sssos[{so}]}", "level", "warning", "message",
					message(w, error->message), "locations", "physicalLocation",
					artifact(w, error->path)));
	return json_pack("{sbso}", "executionSuccessful", true, "toolExecutionNotifications",
			 notes);
}

static json_t *run(struct writer *w, const struct cw_triage *triage)
{
	json_t *results = json_array(), *rules = json_array(), *rule;
	const char *id;

	CW_EACH (bucket, triage->buckets)
		append(results, result(w, triage, *bucket));
	json_object_foreach (w->rules, id, rule)
		append(rules, json_incref(rule));
	return json_pack("{s{s{ssssso}}s[o]so}", "tool", "driver", "name", "corewalk", "version",
			 CW_VERSION, "rules", rules, "invocations", invocation(w, triage),
			 "results", results);
}

bool cw_write_triage_sarif(FILE *out, const struct cw_triage *triage)
{
	struct writer w = { .source_root = getcwd(NULL, 0), .rules = json_object() };
	json_t *log =
		json_pack("{sssss[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
			  "version", "2.1.0", "runs", run(&w, triage));
	bool ok = log && !cw_out_of_memory() &&
		  (json_dumpf(log, out, JSON_INDENT(2)) == 0 || ferror(out));

	fputc('\n', out);
	json_decref(log);
	json_decref(w.rules);
	free(w.source_root);
	cw_arena_deinit(&w.arena);
	return ok;
}
