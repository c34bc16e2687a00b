#include "runtimes/jit/perf_map.h"

#include "base/file.h"
#include "base/text_scan.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_MAP_SIZE = 1 << 30,
	CLOCK_SLACK = 2, /* seconds, for file systems that round times */
};

void cw_parse_perf_map(struct cw_bytes text, cw_jit_functions *functions)
{
	while (text.size) {
		struct cw_bytes line = cw_take_line(&text);
		struct cw_bytes first = cw_take_word(&line), second = cw_take_word(&line);
		uint64_t start, size;

		if (cw_take_number(&first, 16, &start) && cw_take_number(&second, 16, &size))
			cw_jit_add(functions, start, size, line);
	}
	cw_jit_sort(functions);
}

static int open_map(const struct cw_space *space, const char *path)
{
	if (!space->search.sysroot)
		return cw_open_regular(space->search.process_root > 0 ? space->search.process_root
								      : CW_HOST_ROOT,
				       path);

	int root = open(space->search.sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return -1;

	int fd = cw_open_regular(root, path);
	close(root);
	return fd;
}

/* Anyone may write to /tmp. */
static bool has_same_owner(const struct cw_dump *dump, const struct stat *map)
{
	uint64_t uid = dump->live.uid;

	return (dump->live.pid || cw_dump_auxv(dump, AT_EUID, &uid)) && uid == map->st_uid;
}

/*
 * Pids are used again. A dump does not say when its process began, but one that was written since
 * this machine started is no older than that.
 */
static bool is_from_lifetime(const struct cw_space *space, time_t written)
{
	const struct cw_dump *dump = space->dump;
	time_t end = time(NULL);
	struct timespec uptime = { 0 };
	struct stat file;

	clock_gettime(CLOCK_BOOTTIME, &uptime);

	time_t start = end - uptime.tv_sec + (time_t)dump->live.seconds_from_boot;
	if (!dump->live.pid && dump->path && stat(dump->path, &file) == 0 && S_ISREG(file.st_mode))
		end = file.st_mtime;
	if (!dump->live.pid && (space->search.sysroot || end < start))
		start = 0;
	return written >= start - CLOCK_SLACK && written <= end + CLOCK_SLACK;
}

/* Another process has its code elsewhere. Some code may have been freed since it was listed. */
static bool lies_in_code(struct cw_space *space, const cw_jit_functions *functions)
{
	size_t outside_modules = 0, in_code = 0;

	CW_EACH (function, *functions) {
		if (cw_space_module_at(space, function->range.start))
			continue;
		outside_modules++;
		in_code += cw_space_is_code(space, function->range.start);
	}
	return !space->dump->mappings_complete || in_code * 8 >= outside_modules;
}

/* A line without its end is still being written. */
static struct cw_bytes read_whole_lines(int fd, size_t size, struct cw_arena *arena)
{
	uint8_t *text = CW_NEW(arena, uint8_t, size);
	const uint8_t *last = text ? memrchr(text, '\n', cw_read_at(fd, text, size, 0)) : NULL;

	return (struct cw_bytes){ text, last ? (size_t)(last - text) : 0 };
}

/* Returns why the map is not used; NULL if it is. */
static const char *read_map(struct cw_space *space, int fd, struct cw_arena *arena,
			    cw_jit_functions *functions)
{
	struct stat map;

	if (fstat(fd, &map) != 0 || !has_same_owner(space->dump, &map))
		return "its owner is not known to be the process's";
	if (!is_from_lifetime(space, map.st_mtime))
		return "it was not written while the process ran";
	if (map.st_size > MAX_MAP_SIZE)
		return "it is larger than 1 GiB";
	cw_parse_perf_map(read_whole_lines(fd, (size_t)map.st_size, arena), functions);
	if (lies_in_code(space, functions))
		return NULL;
	cw_vector_deinit(functions);
	return "the process has no code at most of its addresses";
}

void cw_read_own_perf_map(struct cw_space *space, struct cw_arena *arena,
			  cw_jit_functions *functions)
{
	const struct cw_dump *dump = space->dump;
	char path[sizeof("/tmp/perf-4294967295.map")];

	snprintf(path, sizeof(path), "/tmp/perf-%" PRIu32 ".map",
		 dump->live.pid ? dump->live.pid : dump->pid);

	int fd = open_map(space, path);
	if (fd < 0)
		return;

	const char *refusal = read_map(space, fd, arena, functions);
	if (refusal)
		cw_warn(&space->warnings,
			"%s is not used: %s; if it is the right map, pass it with --jit-map", path,
			refusal);
	close(fd);
}
