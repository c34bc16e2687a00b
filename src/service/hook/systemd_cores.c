#include "service/hook/systemd_cores.h"

#include "base/file.h"
#include "base/text_scan.h"
#include "service/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECTORY "/var/lib/systemd/coredump/"

/* core.COMM.UID.BOOT.PID.TIME[.zst], where COMM has its dots escaped. */
struct core_name {
	struct cw_bytes comm;
	uint64_t uid, pid, time;
};

static struct cw_bytes take_part(struct cw_bytes *text)
{
	struct cw_bytes part = *text;

	if (!cw_take_until(text, ".", &part))
		text->size = 0;
	return part;
}

static bool take_number_part(struct cw_bytes *text, uint64_t *ret)
{
	struct cw_bytes part = take_part(text);

	return cw_take_number(&part, 10, ret) && !part.size;
}

static bool parse_path(const char *path, struct core_name *name)
{
	struct cw_bytes text = cw_bytes_of(path);

	if (!cw_take_prefix(&text, DIRECTORY "core.") || strchr(path + strlen(DIRECTORY), '/'))
		return false;
	name->comm = take_part(&text);
	return take_number_part(&text, &name->uid) && take_part(&text).size &&
	       take_number_part(&text, &name->pid) && take_number_part(&text, &name->time);
}

bool cw_is_core_of(const struct cw_incident *incident, const char *path)
{
	struct core_name name;

	return parse_path(path, &name) && name.uid == incident->owner.uid &&
	       name.pid == incident->label.pid;
}

static bool is_plain_file(const char *path)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return false;
	errno = EINVAL;
	return S_ISREG(status.st_mode);
}

bool cw_core_confirms(const struct cw_incident *incident, const char *path)
{
	struct core_name name;

	return cw_is_core_of(incident, path) && parse_path(path, &name) &&
	       name.time == incident->label.time && is_plain_file(path);
}

static bool owner_can_read(const struct cw_owner *owner, const char *path)
{
	if (geteuid() != 0 || owner->uid == 0)
		return true;
	cw_drop_groups();
	setfsgid(CW_NOBODY);
	setfsuid(owner->uid);

	int fd = cw_open_regular(CW_HOST_ROOT, path);
	setfsuid(geteuid());
	setfsgid(getegid());
	cw_leave_no_core();
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

void cw_open_systemd_core(struct cw_incident *incident, const char *path)
{
	incident->core_name = path;
	incident->core = is_plain_file(path) ? cw_open_regular(CW_HOST_ROOT, path) : -1;
	if (incident->core >= 0) {
		incident->may_be_privileged = !owner_can_read(&incident->owner, path);
		return;
	}
	incident->owner.is_private |= errno == EACCES;
	incident->why_no_core =
		errno == ENOENT ? "the core has been deleted"
				: cw_arena_printf(&incident->arena, "cannot open %s: %m", path);
}

/* Undoes the "\x2e" for a dot. */
static const char *unescape(struct cw_arena *arena, struct cw_bytes text)
{
	char *plain = CW_NEW(arena, char, text.size + 1);

	for (char *end = plain; end && text.size;) {
		uint64_t byte = text.data[0];
		size_t length = 1;
		if (text.size >= 4 && memcmp(text.data, "\\x", 2) == 0 &&
		    cw_take_number(&(struct cw_bytes){ text.data + 2, 2 }, 16, &byte))
			length = 4;
		*end++ = (char)byte;
		text = (struct cw_bytes){ text.data + length, text.size - length };
	}
	return plain;
}

static bool describe_file(const char *file, struct cw_incident *incident)
{
	const char *path = cw_arena_printf(&incident->arena, DIRECTORY "%s", file);
	struct core_name name;

	if (!path || !parse_path(path, &name) || name.uid > CW_MAX_UID || access(path, R_OK) != 0)
		return false;
	incident->core_name = path;
	incident->owner = (struct cw_owner){ .uid = (uid_t)name.uid, .gid = CW_NOBODY };
	incident->label.pid = (uint32_t)name.pid;
	incident->label.time = name.time;
	incident->label.name = unescape(&incident->arena, name.comm);
	cw_incident_identify(incident, 0);
	return cw_owner_is_visible(&incident->owner);
}

bool cw_find_systemd_core(const char *wanted, struct cw_incident *incident)
{
	DIR *listing = opendir(DIRECTORY);

	if (!listing)
		return false;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct cw_incident other = CW_EMPTY_INCIDENT;
		if (describe_file(entry->d_name, &other) &&
		    cw_label_matches(&other.label, wanted) &&
		    (!incident->core_name || cw_label_is_later(&other.label, &incident->label))) {
			cw_incident_deinit(incident);
			*incident = other;
		} else {
			cw_incident_deinit(&other);
		}
	}
	closedir(listing);
	if (incident->core_name)
		cw_open_systemd_core(incident, incident->core_name);
	return incident->core >= 0;
}

void cw_visit_systemd_cores(cw_incident_fn *visit, void *context)
{
	DIR *listing = opendir(DIRECTORY);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct cw_incident incident = CW_EMPTY_INCIDENT;
		if (describe_file(entry->d_name, &incident))
			visit(context, &incident);
		cw_incident_deinit(&incident);
	}
	closedir(listing);
}
