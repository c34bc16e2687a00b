/*
 * Reading the crash store. It has a directory for each owner, which holds a ledger and the files
 * that the ledger names. Readers take no lock, so a file may be gone by the time they open it.
 */
#pragma once

#include "service/store/ledger.h"

#define CW_DEFAULT_STORE "/var/lib/corewalk"
#define CW_FORMAT_NAME "format"
#define CW_INDEX_NAME "index"
#define CW_LOCK_NAME "lock"
#define CW_REPORT_SUFFIX ".json"
#define CW_DUMP_SUFFIX ".dmp"

/* The store that the configuration names, or else CW_DEFAULT_STORE. The path is borrowed. */
const char *cw_default_store(void);
void cw_set_default_store(const char *path);

/* "1000", or "1000.private". */
struct cw_store_name {
	char text[32];
};
struct cw_store_name cw_owner_directory(const struct cw_owner *owner);
/* The other way round; false for any other name. */
bool cw_parse_owner_directory(const char *name, struct cw_owner *owner);
/* "ID.json" or "ID.dmp". */
struct cw_store_name cw_kept_file(const char *id, const char *suffix);

#define CW_SHARED_MODE 0640 /* the group's bits stand for the directory's one other reader */

/* Opens a directory of the store if it belongs to the store's owner; else -1 and errno. */
int cw_store_open_directory(int store, const char *name);
/* The first line of a small file of the store; NULL if there is none. */
const char *cw_store_read_line(int store, const char *name, struct cw_arena *arena);
/* Fails on a store of another format. `*is_new` is set for a directory that has none yet. */
bool cw_store_check_format(int store, const char *path, bool *is_new, struct cw_error *error);

struct cw_owner_crashes {
	const char *path; /* of the directory */
	struct cw_owner owner;
	struct cw_ledger ledger;
	const char *problem; /* why the ledger could not be read; it is empty then */
};

/* What the caller may see of a store. */
struct cw_store_view {
	struct cw_arena arena;
	CW_VECTOR(struct cw_owner_crashes) owners;
	bool exists;
};

/* `path` is NULL for the default store, which need not exist. Deinit whatever the outcome. */
bool cw_store_view(const char *path, struct cw_store_view *view, struct cw_error *error);
void cw_store_view_deinit(struct cw_store_view *view);
#define CW_SCOPED_STORE_VIEW(name) \
	__attribute__((cleanup(cw_store_view_deinit))) struct cw_store_view name = { 0 }

/* It lasts as long as its view. */
struct cw_stored_crash {
	const struct cw_label *label;
	const struct cw_owner *owner;
	const char *report_path;
	const char *dump_path; /* NULL if no dump is kept */
};

/* False if its report is gone. */
bool cw_store_locate(struct cw_store_view *view, const struct cw_owner_crashes *crashes,
		     const struct cw_kept *kept, struct cw_stored_crash *ret);
/* The latest crash that matches as a label does, or by its bucket's id or one of its paths. */
bool cw_store_find(struct cw_store_view *view, const char *wanted, struct cw_stored_crash *ret);

struct cw_report;
bool cw_store_load_report(const char *path, struct cw_report **ret, struct cw_error *error);
