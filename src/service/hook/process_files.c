#include "service/hook/process_files.h"

#include "base/map.h"
#include "base/text_scan.h"
#include "loaders/live/proc_files.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A line of mountinfo: the directory `root` of a device is seen at `point`. */
struct mount {
	struct cw_bytes device, root, point;
};

static struct mount take_mount(struct cw_bytes *text)
{
	struct cw_bytes line = cw_take_line(text);
	struct mount mount;

	cw_take_word(&line);
	cw_take_word(&line);
	mount.device = cw_take_word(&line);
	mount.root = cw_take_word(&line);
	mount.point = cw_take_word(&line);
	return mount;
}

/* The three fields follow each other in the line. */
static struct cw_bytes text_of(struct mount mount)
{
	if (!mount.point.size)
		return cw_bytes_of("");
	return (struct cw_bytes){
		mount.device.data, (size_t)(mount.point.data - mount.device.data) + mount.point.size
	};
}

static uint64_t key_of(struct mount mount)
{
	return cw_hash(CW_HASH_SEED, text_of(mount).data, text_of(mount).size);
}

static void index_mounts(struct cw_map *index, struct cw_bytes mounts)
{
	while (mounts.size) {
		struct mount mount = take_mount(&mounts);
		cw_map_put(index, key_of(mount), text_of(mount).data);
	}
}

/* The number of the mounts, if they have a root and each is in the index; else 0. */
static size_t count_shared(const struct cw_map *index, struct cw_bytes mounts)
{
	bool has_root = false;
	size_t count = 0;

	for (; mounts.size; count++) {
		struct mount mount = take_mount(&mounts);
		const char *known = cw_map_get(index, key_of(mount));
		if (!known ||
		    strncmp(known, (const char *)text_of(mount).data, text_of(mount).size) != 0)
			return 0;
		has_root |= cw_bytes_are(mount.point, "/");
	}
	return has_root ? count : 0;
}

struct search {
	struct cw_incident *incident;
	struct cw_map mounts; /* the crashed process's; empty if its root is not sought */
	size_t most_shared;
};

/* A process may lend its root only if it sees no mount that the crashed one did not. */
static void consider_root(struct search *search, int process)
{
	CW_SCOPED_ARENA(arena);
	int root = openat(process, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root < 0)
		return;

	size_t shared = count_shared(&search->mounts, cw_proc_read(process, "mountinfo", &arena));
	int unused = root;
	if (shared > search->most_shared) {
		search->most_shared = shared;
		unused = search->incident->root;
		search->incident->root = root;
	}
	if (unused >= 0)
		close(unused);
}

/* Another process of the same user may still run the file that was replaced. */
static void consider_program(struct cw_incident *incident, int process)
{
	char link[PATH_MAX], inode[32];
	ssize_t length = readlinkat(process, "exe", link, sizeof(link));
	struct cw_bytes path = { (const uint8_t *)link, (size_t)CW_MAX(length, 0) };
	struct stat status;

	if (!cw_take_suffix(&path, " (deleted)") || !cw_bytes_are(path, incident->label.exe) ||
	    fstat(process, &status) != 0 || status.st_uid != incident->owner.uid ||
	    fstatat(process, "exe", &status, 0) != 0)
		return;
	snprintf(inode, sizeof(inode), " %ju ", (uintmax_t)status.st_ino);
	if (strstr(incident->maps, inode))
		incident->program = openat(process, "exe", O_PATH | O_CLOEXEC);
}

static void search_processes(struct search *search)
{
	struct cw_incident *incident = search->incident;
	DIR *listing = opendir("/proc");

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		int process = isdigit((unsigned char)entry->d_name[0])
				      ? openat(dirfd(listing), entry->d_name,
					       O_PATH | O_DIRECTORY | O_CLOEXEC)
				      : -1;
		if (process < 0)
			continue;
		if (search->mounts.count)
			consider_root(search, process);
		if (incident->program < 0 && incident->maps && incident->label.exe)
			consider_program(incident, process);
		close(process);
	}
	closedir(listing);
}

/* The path is the crashed user's to change, so it may follow no link and leave no mount. */
static int open_beneath(const char *point, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve =
					RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV };
	int top = point && path ? open(point, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	if (top < 0)
		return -1;

	int directory = (int)syscall(SYS_openat2, top, path, &how, sizeof(how));
	close(top);
	return directory;
}

/* The root of a RootDirectory= or of a container outlives its processes, as a host's directory. */
static int open_on_host(struct cw_bytes mounts, struct cw_bytes own_mounts)
{
	CW_SCOPED_ARENA(arena);
	struct mount wanted = { 0 };
	int root = -1;

	while (mounts.size) {
		struct mount mount = take_mount(&mounts);
		if (cw_bytes_are(mount.point, "/"))
			wanted = mount;
	}

	const char *device =
		cw_arena_strndup(&arena, (const char *)wanted.device.data, wanted.device.size);
	while (device && root < 0 && own_mounts.size) {
		struct mount own = take_mount(&own_mounts);
		struct cw_bytes rest = wanted.root;
		if (!cw_bytes_are(own.device, device))
			continue;
		cw_take_suffix(&own.root, "/");

		const char *prefix =
			cw_arena_strndup(&arena, (const char *)own.root.data, own.root.size);
		if (prefix && cw_take_prefix(&rest, prefix) && (!rest.size || rest.data[0] == '/'))
			root = open_beneath(
				cw_arena_strndup(&arena, (const char *)own.point.data,
						 own.point.size),
				cw_arena_printf(&arena, ".%.*s", (int)rest.size, rest.data));
	}
	return root;
}

void cw_reach_process_files(struct cw_incident *incident)
{
	CW_SCOPED_ARENA(arena);
	struct search search = { incident };
	struct cw_map own = { 0 };

	if (!incident->mounts && !incident->maps)
		return;

	struct cw_bytes mounts = cw_bytes_of(incident->mounts ?: "");
	struct cw_bytes own_mounts = cw_proc_read(AT_FDCWD, "/proc/self/mountinfo", &arena);
	index_mounts(&own, own_mounts);
	if (!count_shared(&own, mounts))
		index_mounts(&search.mounts, mounts);
	search_processes(&search);
	if (search.mounts.count && incident->root < 0)
		incident->root = open_on_host(mounts, own_mounts);
	cw_map_deinit(&search.mounts);
	cw_map_deinit(&own);
}
