#include "loaders/saved/bundle.h"

#include <jansson.h>
#include <string.h>

enum cw_bundle_file cw_bundle_file_named(const char *path)
{
	static const char *const names[] = { CW_BUNDLE_MANIFEST, CW_BUNDLE_REPORT, CW_BUNDLE_DUMP };
	enum cw_bundle_file file = 0;

	while (file < CW_BUNDLE_FILES && strcmp(basename(path), names[file]) != 0)
		file++;
	return file;
}

bool cw_is_bundle(const struct cw_bundle_files *files)
{
	const char *manifest = files->inputs[CW_BUNDLE_MANIFEST_FILE].text;

	return manifest && strstr(manifest, "corewalk.bundle/");
}

static bool read_manifest(const char *text, struct cw_input *bundle, struct cw_error *error)
{
	json_t *manifest = json_loads(text, 0, NULL);
	const char *schema = json_string_value(json_object_get(manifest, "schema"));
	bool ok = true;

	if (!schema)
		ok = cw_fail(error, CW_MALFORMED, "the bundle's %s is damaged", CW_BUNDLE_MANIFEST);
	else if (strcmp(schema, CW_BUNDLE_SCHEMA) != 0)
		ok = cw_fail(error, CW_UNSUPPORTED,
			     "a bundle in the format %s needs a newer corewalk", schema);
	bundle->is_blanked = !json_is_true(json_object_get(manifest, "full"));
	json_decref(manifest);
	return ok;
}

bool cw_read_bundle(struct cw_bundle_files *files, struct cw_input *bundle, struct cw_error *error)
{
	struct cw_input *report = &files->inputs[CW_BUNDLE_REPORT_FILE];
	struct cw_input *dump = &files->inputs[CW_BUNDLE_DUMP_FILE];
	const struct cw_error *bad_manifest = &files->problems[CW_BUNDLE_MANIFEST_FILE];
	const struct cw_error *bad_report = &files->problems[CW_BUNDLE_REPORT_FILE];
	const struct cw_error *bad_dump = files->dump_damage.code
						  ? &files->dump_damage
						  : &files->problems[CW_BUNDLE_DUMP_FILE];

	if (bad_manifest->code)
		return cw_fail(error, bad_manifest->code, "the bundle's %s: %s", CW_BUNDLE_MANIFEST,
			       bad_manifest->message);
	if (!read_manifest(files->inputs[CW_BUNDLE_MANIFEST_FILE].text, bundle, error))
		return false;
	if (bad_report->code)
		return cw_fail(error,
			       bad_report->code == CW_NOT_A_DUMP ? CW_MALFORMED : bad_report->code,
			       "the bundle's %s: %s", CW_BUNDLE_REPORT, bad_report->message);
	if (!report->report)
		return cw_fail(error, CW_MALFORMED, "the bundle's %s is missing or cut off",
			       CW_BUNDLE_REPORT);
	bundle->kind = CW_SAVED_BUNDLE;
	bundle->report = report->report;
	report->report = NULL;
	bundle->report->dump.path = cw_arena_strdup(&bundle->report->arena, bundle->name);
	if (dump->dump && !bad_dump->code) {
		bundle->dump = dump->dump;
		dump->dump = NULL;
		return true;
	}
	if (bundle->report->kernel.release) /* its memory is never packed */
		return true;
	cw_warn(&bundle->report->warnings,
		"the bundle's dump is not used, so its stacks cannot be walked again: %s",
		bad_dump->code ? bad_dump->message : "it is missing or cut off");
	return true;
}

void cw_bundle_files_deinit(struct cw_bundle_files *files)
{
	for (size_t i = 0; i < CW_BUNDLE_FILES; i++)
		cw_input_deinit(&files->inputs[i]);
	*files = (struct cw_bundle_files){ 0 };
}
