/* A bundle is an archive of these files. Readers skip any others. */
#pragma once

#include "loaders/saved.h"

#define CW_BUNDLE_SCHEMA "corewalk.bundle/1"
#define CW_BUNDLE_MANIFEST "manifest.json"
#define CW_BUNDLE_SUMMARY "summary.md"
#define CW_BUNDLE_REPORT "report.json"
#define CW_BUNDLE_DUMP "crash.dmp"

enum {
	CW_MAX_SAVED_SIZE = 512 << 20 /* of a saved report, and of each file in a bundle */
};

/* From an archive's first bytes: whether it starts with one of those files. */
bool cw_may_be_bundle(struct cw_bytes head);
bool cw_read_bundle(struct cw_bytes archive, const char *path, struct cw_saved *saved,
		    struct cw_error *error);
