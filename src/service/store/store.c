#include "service/store/store.h"

#include "base/file.h"
#include "base/text_file.h"
#include "base/text_scan.h"
#include "loaders/saved/report_json.h"
#include "service/store/ledger_json.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRIVATE_SUFFIX ".private"

enum {
	LONGEST_LINE = 1024
};

static const char *default_store = CW_DEFAULT_STORE;

const char *cw_default_store(void)
{
	return default_store;
}

void cw_set_default_store(const char *path)
{
	default_store = path;
}

struct cw_store_name cw_owner_directory(const struct cw_owner *owner)
{
	struct cw_store_name name;

	snprintf(name.text, sizeof(name.text), "%u%s", (unsigned)owner->uid,
		 owner->is_private ? PRIVATE_SUFFIX : "");
	return name;
}

struct cw_store_name cw_kept_file(const char *id, const char *suffix)
{
	struct cw_store_name name;

	snprintf(name.text, sizeof(name.text), "%s%s", id, suffix);
	return name;
}

int cw_store_open_directory(int store, const char *name)
{
	int directory = openat(store, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat outer, inner;

	if (directory < 0 || (fstat(store, &outer) == 0 && fstat(directory, &inner) == 0 &&
			      (inner.st_uid == outer.st_uid || inner.st_uid == geteuid())))
		return directory;
	close(directory);
	errno = EPERM;
	return -1;
}

const char *cw_store_read_line(int store, const char *name, struct cw_arena *arena)
{
	uint8_t buffer[LONGEST_LINE];
	int fd = cw_open_regular(store, name);

	if (fd < 0)
		return NULL;

	struct cw_bytes text = { buffer, cw_read_at(fd, buffer, sizeof(buffer), 0) };
	struct cw_bytes line = cw_take_line(&text);
	close(fd);
	return line.size ? cw_arena_strndup(arena, (const char *)line.data, line.size) : NULL;
}

bool cw_store_check_format(int store, const char *path, bool *is_new, struct cw_error *error)
{
	CW_SCOPED_ARENA(arena);
	const char *format = cw_store_read_line(store, CW_FORMAT_NAME, &arena);

	*is_new = !format;
	if (!format && errno == EACCES)
		return cw_fail_errno(error, "cannot read the store %s", path);
	if (!format)
		return cw_check_memory(error);
	return strcmp(format, CW_STORE_FORMAT) == 0 ||
	       cw_fail(error, CW_UNSUPPORTED,
		       "%s has the format '%.40s', and this corewalk knows only " CW_STORE_FORMAT,
		       path, format);
}

static void add_owner(struct cw_store_view *view, int store, const char *path,
		      struct cw_owner owner)
{
	struct cw_store_name name = cw_owner_directory(&owner);
	struct cw_owner_crashes crashes = { cw_arena_printf(&view->arena, "%s/%s", path, name.text),
					    owner };
	int directory = cw_store_open_directory(store, name.text);
	struct cw_error error;

	if (directory < 0 && errno == ENOENT)
		return;
	if (directory < 0)
		cw_error_set_errno(&error, "cannot open");
	if (directory < 0 || !cw_ledger_read(directory, &crashes.ledger, &error)) {
		crashes.problem = cw_arena_strdup(&view->arena, error.message);
		cw_ledger_deinit(&crashes.ledger);
	}
	if (directory >= 0)
		close(directory);
	if (!cw_vector_push(&view->owners, crashes))
		cw_ledger_deinit(&crashes.ledger);
}

bool cw_parse_owner_directory(const char *name, struct cw_owner *owner)
{
	struct cw_bytes text = cw_bytes_of(name);
	bool is_private = cw_take_suffix(&text, PRIVATE_SUFFIX);
	uint64_t uid;

	if (!cw_take_number(&text, 10, &uid))
		return false;
	*owner = (struct cw_owner){ .uid = (uid_t)uid, .is_private = is_private };
	return strcmp(cw_owner_directory(owner).text, name) == 0;
}

/* Only the store's owner can list it. Anyone else has one directory there at most. */
static void add_owners(struct cw_store_view *view, int store, const char *path)
{
	DIR *listing = opendir(path);
	struct cw_owner owner = { .uid = geteuid() };

	if (!listing) {
		add_owner(view, store, path, owner);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (cw_parse_owner_directory(entry->d_name, &owner) && cw_owner_is_visible(&owner))
			add_owner(view, store, path, owner);
	closedir(listing);
}

bool cw_store_view(const char *path, struct cw_store_view *view, struct cw_error *error)
{
	const char *top = path ? path : default_store;
	int store = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool is_new;

	if (store < 0)
		return (!path && errno == ENOENT) ||
		       cw_fail_errno(error, "cannot open the store %s", top);

	bool is_known = cw_store_check_format(store, top, &is_new, error);
	view->exists = is_known && !is_new;
	if (is_known)
		add_owners(view, store, top);
	close(store);
	return is_known && cw_check_memory(error);
}

void cw_store_view_deinit(struct cw_store_view *view)
{
	CW_EACH (crashes, view->owners)
		cw_ledger_deinit(&crashes->ledger);
	cw_vector_deinit(&view->owners);
	cw_arena_deinit(&view->arena);
}

static const char *existing_path(struct cw_arena *arena, const struct cw_owner_crashes *crashes,
				 const char *id, const char *suffix)
{
	const char *path = cw_arena_printf(arena, "%s/%s%s", crashes->path, id, suffix);

	return path && access(path, F_OK) == 0 ? path : NULL;
}

bool cw_store_locate(struct cw_store_view *view, const struct cw_owner_crashes *crashes,
		     const struct cw_kept *kept, struct cw_stored_crash *ret)
{
	const char *id = kept->label.id;
	const char *report_path = existing_path(&view->arena, crashes, id, CW_REPORT_SUFFIX);

	if (report_path)
		*ret = (struct cw_stored_crash){ &kept->label, &crashes->owner, report_path,
						 existing_path(&view->arena, crashes, id,
							       CW_DUMP_SUFFIX) };
	return report_path;
}

static bool matches(const struct cw_ledger_bucket *bucket, const struct cw_label *label,
		    const char *wanted)
{
	return cw_label_matches(label, wanted) || cw_id_matches(bucket->id, wanted) ||
	       strcmp(basename(wanted), cw_kept_file(label->id, CW_REPORT_SUFFIX).text) == 0 ||
	       strcmp(basename(wanted), cw_kept_file(label->id, CW_DUMP_SUFFIX).text) == 0;
}

bool cw_store_find(struct cw_store_view *view, const char *wanted, struct cw_stored_crash *ret)
{
	bool found = false;

	CW_EACH (crashes, view->owners)
		CW_EACH (bucket, crashes->ledger.buckets)
			CW_EACH (kept, bucket->kept)
				if ((!wanted || matches(bucket, &kept->label, wanted)) &&
				    (!found || cw_label_is_later(&kept->label, ret->label)))
					found |= cw_store_locate(view, crashes, kept, ret);
	return found;
}

bool cw_store_load_report(const char *path, struct cw_report **ret, struct cw_error *error)
{
	CW_SCOPED_ARENA(arena);
	const char *text = cw_read_text_file(path, &arena, error);

	return text && cw_report_from_json_text(cw_bytes_of(text), ret, error);
}
