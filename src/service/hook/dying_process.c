#include "service/hook/dying_process.h"

#include "base/text_scan.h"
#include "loaders/live/proc_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* While it has not ended, its pid cannot have gone to another process. */
static bool has_ended(int pidfd)
{
	struct pollfd process = { .fd = pidfd, .events = POLLIN };

	return pidfd >= 0 && poll(&process, 1, 0) != 0;
}

static void read_process(int process, struct cw_incident *incident)
{
	struct cw_arena *arena = &incident->arena;
	struct cw_bytes name = cw_proc_read(process, "comm", arena);
	char exe[PATH_MAX];
	ssize_t length = readlinkat(process, "exe", exe, sizeof(exe));

	incident->root = openat(process, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (cw_take_suffix(&name, "\n"))
		incident->label.name = cw_arena_strndup(arena, (const char *)name.data, name.size);

	struct cw_bytes path = { (const uint8_t *)exe, (size_t)CW_MAX(length, 0) };
	if (cw_take_suffix(&path, " (deleted)"))
		incident->program = openat(process, "exe", O_PATH | O_CLOEXEC);
	if (path.size)
		incident->label.exe = cw_arena_strndup(arena, exe, path.size);
	for (struct cw_bytes groups = cw_proc_read(process, "cgroup", arena); groups.size;)
		cw_incident_read_cgroup(incident, cw_take_line(&groups));
}

/* The process stays only until its core is read. Another user's under the same pid is ignored. */
static void visit_process(struct cw_incident *incident, int pidfd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%" PRIu32, incident->label.pid);

	int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process < 0)
		return;
	if (!has_ended(pidfd) &&
	    cw_incident_read_status(incident, cw_proc_read(process, "status", &incident->arena)))
		read_process(process, incident);
	close(process);
}

bool cw_read_dying_process(const struct cw_dying_process *process, struct cw_incident *incident,
			   struct cw_error *error)
{
	if (geteuid() != 0 && process->owner.uid != geteuid())
		return cw_fail(error, CW_USAGE, "only root can store a crash of user %u",
			       (unsigned)process->owner.uid);

	incident->owner = process->owner;
	incident->label = (struct cw_label){ .time = process->seconds * CW_MICROSECONDS,
					     .arrival = cw_microseconds_now(),
					     .pid = process->pid };
	incident->signal = process->signal;
	incident->core_limit = process->core_limit;
	incident->core_name = "-";
	/* The kernel leaves it to the handler to honour the limit. */
	incident->core = cw_incident_allows_core(incident) ? STDIN_FILENO : -1;
	/* The kernel never tells of a crash twice, so each call is a new one. */
	cw_incident_identify(incident, incident->label.arrival ^ (uint64_t)getpid() << 40);
	visit_process(incident, process->pidfd);
	incident->owner.is_private &= incident->owner.uid != 0;
	return true;
}
