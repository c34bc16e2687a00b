#include "loaders/live/proc_files.h"

#include "loaders/process_facts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
	READ_BYTES = 4096
};

struct cw_bytes cw_proc_read(int directory, const char *name, struct cw_arena *arena)
{
	CW_VECTOR(uint8_t) text = { 0 };
	struct cw_bytes whole = { 0 };
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	ssize_t got = -1;

	if (fd < 0)
		return whole;
	while (cw_vector_reserve(&text, READ_BYTES) &&
	       (got = read(fd, text.items + text.count, text.capacity - text.count)) > 0)
		text.count += (size_t)got;

	int cause = errno;
	if (got == 0 && cw_vector_push(&text, 0))
		whole = (struct cw_bytes){ cw_arena_copy(arena, text.items, text.count, 1),
					   text.count - 1 };
	cw_vector_deinit(&text);
	close(fd);
	errno = cause;
	return whole;
}

const char *cw_proc_read_of_thread(int process, pid_t tid, const char *name, struct cw_arena *arena)
{
	char path[64];

	snprintf(path, sizeof(path), "task/%d/%s", tid, name);

	struct cw_bytes text = cw_proc_read(process, path, arena);
	return text.data ? (const char *)text.data : "";
}

bool cw_proc_list_threads(int process, cw_tids *tids)
{
	int fd = openat(process, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	bool done = true;

	tids->count = 0;
	if (!directory) {
		if (fd >= 0)
			close(fd);
		return false;
	}
	for (const struct dirent *entry; done && (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			done = cw_vector_push(tids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(directory);
	return done;
}

char cw_proc_thread_state(int process, pid_t tid)
{
	CW_SCOPED_ARENA(scratch);
	const char *status = cw_proc_read_of_thread(process, tid, "status", &scratch);
	const char *state = cw_status_text(status, "State", &scratch);

	if (!state || *state == 'Z' || *state == 'X')
		return 0;
	return *state;
}
