#include "loaders/bundle.h"

#include "loaders/libarchive.h"
#include "loaders/saved_json.h"

#include <string.h>

enum {
	MAX_ENTRIES = 64,
	READ_STEP = 1 << 16,
};

enum member {
	MANIFEST,
	REPORT,
	DUMP,
	SUMMARY,
	MEMBER_COUNT,
};

static const char *const member_names[] = { CW_BUNDLE_MANIFEST, CW_BUNDLE_REPORT, CW_BUNDLE_DUMP,
					    CW_BUNDLE_SUMMARY };

struct reader {
	struct cw_libarchive api;
	struct archive *archive;
	unsigned entries;
	CW_VECTOR(uint8_t) members[MEMBER_COUNT];
	bool is_whole[MEMBER_COUNT];
};

static bool open_reader(struct reader *r, struct cw_bytes bytes, struct cw_error *error)
{
	r->archive = cw_libarchive_reader(&r->api, error);
	if (!r->archive)
		return false;
	r->api.archive_read_support_format_tar(r->archive);
	r->api.archive_read_support_format_zip_streamable(r->archive);
	return r->api.archive_read_open_memory(r->archive, bytes.data, bytes.size) == ARCHIVE_OK ||
	       cw_fail(error, CW_NOT_A_DUMP, "it is not an archive");
}

static void close_reader(struct reader *r)
{
	if (r->archive)
		r->api.archive_read_free(r->archive);
	for (size_t i = 0; i < MEMBER_COUNT; i++)
		cw_vector_deinit(&r->members[i]);
}

/* Moves to the next regular file, in whatever folder. MEMBER_COUNT for one of another name. */
static bool next_file(struct reader *r, enum member *ret)
{
	struct archive_entry *entry;

	do {
		if (r->entries++ == MAX_ENTRIES)
			return false;

		/* A warning is about a name that this locale cannot spell, or an attribute. */
		int status = r->api.archive_read_next_header(r->archive, &entry);
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return false;
	} while (r->api.archive_entry_filetype(entry) != AE_IFREG);

	const char *path = r->api.archive_entry_pathname(entry);
	for (*ret = 0; *ret < MEMBER_COUNT; ++*ret)
		if (path && strcmp(basename(path), member_names[*ret]) == 0)
			break;
	return true;
}

bool cw_may_be_bundle(struct cw_bytes head)
{
	struct reader r = { 0 };
	enum member first;
	bool may = open_reader(&r, head, NULL) && next_file(&r, &first) && first != MEMBER_COUNT;

	close_reader(&r);
	return may;
}

static bool read_member(struct reader *r, enum member member)
{
	__typeof__(r->members[0]) *bytes = &r->members[member];

	for (bytes->count = 0; bytes->count <= CW_MAX_SAVED_SIZE;) {
		if (!cw_vector_reserve(bytes, READ_STEP))
			return false;

		la_ssize_t got = r->api.archive_read_data(r->archive, bytes->items + bytes->count,
							  READ_STEP);
		if (got <= 0)
			return got == 0;
		bytes->count += (size_t)got;
	}
	return false;
}

static struct cw_bytes member_bytes(const struct reader *r, enum member member)
{
	return (struct cw_bytes){ r->members[member].items, r->members[member].count };
}

static bool read_manifest(const struct reader *r, struct cw_saved *saved, struct cw_error *error)
{
	struct cw_bytes text = member_bytes(r, MANIFEST);
	json_t *manifest = r->is_whole[MANIFEST]
				   ? json_loadb((const char *)text.data, text.size, 0, NULL)
				   : NULL;
	const char *schema = json_string_value(json_object_get(manifest, "schema"));
	bool ok = true;

	if (!schema || !strstr(schema, "corewalk.bundle/"))
		ok = cw_fail(error, CW_NOT_A_DUMP,
			     "it is an archive, but has no bundle's manifest");
	else if (strcmp(schema, CW_BUNDLE_SCHEMA) != 0)
		ok = cw_fail(error, CW_UNSUPPORTED,
			     "a bundle in the format %s needs a newer corewalk", schema);
	saved->is_blanked = !json_is_true(json_object_get(manifest, "full"));
	json_decref(manifest);
	return ok;
}

static bool read_members(struct reader *r, const char *path, struct cw_saved *saved,
			 struct cw_error *error)
{
	struct cw_error problem = { .message = "it is missing or cut off" };

	for (enum member member; next_file(r, &member);)
		if (member < SUMMARY)
			r->is_whole[member] = read_member(r, member);
	if (!read_manifest(r, saved, error))
		return false;
	if (!r->is_whole[REPORT])
		return cw_fail(error, CW_MALFORMED, "the bundle's %s is missing or cut off",
			       CW_BUNDLE_REPORT);
	if (!cw_report_from_json_text(member_bytes(r, REPORT), &saved->report, error))
		return false;
	saved->report->dump.path = cw_arena_strdup(&saved->report->arena, path);
	if (!r->is_whole[DUMP] ||
	    !cw_load_dump_bytes(member_bytes(r, DUMP), path, &(struct cw_load_options){ 0 },
				&saved->dump, &problem))
		cw_warn(&saved->report->warnings,
			"the bundle's dump is not used, so its stacks cannot be walked again: %s",
			problem.message);
	return true;
}

bool cw_read_bundle(struct cw_bytes archive, const char *path, struct cw_saved *saved,
		    struct cw_error *error)
{
	struct reader r = { 0 };
	bool ok = open_reader(&r, archive, error) && read_members(&r, path, saved, error);

	close_reader(&r);
	return ok;
}
