/* A bundle is an archive of these files. Readers skip any others. */
#pragma once

#include "loaders/input.h"

#define CW_BUNDLE_SCHEMA "corewalk.bundle/1"
#define CW_BUNDLE_MANIFEST "manifest.json"
#define CW_BUNDLE_SUMMARY "summary.md"
#define CW_BUNDLE_REPORT "report.json"
#define CW_BUNDLE_DUMP "crash.dmp"

enum cw_bundle_file {
	CW_BUNDLE_MANIFEST_FILE,
	CW_BUNDLE_REPORT_FILE,
	CW_BUNDLE_DUMP_FILE,
	CW_BUNDLE_FILES,
};

/*
 * The files of one directory of an archive that have those names. They may come in any order, and
 * only the manifest tells whether they are a bundle.
 */
struct cw_bundle_files {
	const char *directory; /* NULL while there are none */
	struct cw_input inputs[CW_BUNDLE_FILES];
	struct cw_error problems[CW_BUNDLE_FILES];
	struct cw_error dump_damage; /* of a dump that loaded all the same */
};

/* CW_BUNDLE_FILES for any other name. */
enum cw_bundle_file cw_bundle_file_named(const char *path);
bool cw_is_bundle(const struct cw_bundle_files *files);
/* Moves the report and the dump into `bundle`, which has its name. */
bool cw_read_bundle(struct cw_bundle_files *files, struct cw_input *bundle, struct cw_error *error);
void cw_bundle_files_deinit(struct cw_bundle_files *files);
