#include "service/hook/dying_process.h"

#include "base/text_scan.h"
#include "cli/terminal.h"
#include "loaders/live/proc_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum operand {
	UID,
	GID,
	SIGNAL,
	TIME,
	RLIMIT,
	DUMPABLE,
	PIDFD,
	OPERANDS,
};

static const struct {
	const char *name;
	uint64_t min, max;
} ranges[OPERANDS] = {
	[UID] = { "UID", 0, CW_MAX_UID },       [GID] = { "GID", 0, CW_MAX_UID },
	[SIGNAL] = { "SIGNAL", 1, INT8_MAX },   [TIME] = { "TIME", 0, INT64_MAX / CW_MICROSECONDS },
	[RLIMIT] = { "RLIMIT", 0, UINT64_MAX }, [DUMPABLE] = { "DUMPABLE", 0, 2 },
	[PIDFD] = { "PIDFD", 0, INT_MAX },
};

/* A kernel that does not know %F leaves it empty. */
static bool parse_operands(char *const *operands, uint64_t values[OPERANDS])
{
	values[PIDFD] = UINT64_MAX;
	for (enum operand i = 0; i < OPERANDS; i++) {
		if (i == PIDFD && (!operands[i] || !*operands[i]))
			break;
		if (!operands[i])
			return !cw_complain("--pipe lacks its %s; see 'corewalk hook --help'",
					    ranges[i].name);
		if (!cw_parse_number(ranges[i].name, operands[i], ranges[i].min, ranges[i].max,
				     &values[i]))
			return false;
	}
	return true;
}

/* While it has not ended, its pid cannot have gone to another process. */
static bool has_ended(uint64_t pidfd)
{
	struct pollfd process = { .fd = (int)pidfd, .events = POLLIN };

	return pidfd != UINT64_MAX && poll(&process, 1, 0) != 0;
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
	if (length > 0)
		incident->label.exe = cw_arena_strndup(arena, exe, (size_t)length);
}

/* The process stays only until its core is read. Another user's under the same pid is ignored. */
static void visit_process(struct cw_incident *incident, uint64_t pidfd)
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

bool cw_read_dying_process(const char *pid, char *const *operands, struct cw_incident *incident)
{
	uint64_t values[OPERANDS] = { 0 }, number;

	if (!cw_parse_number("PID", pid, 1, INT32_MAX, &number) ||
	    !parse_operands(operands, values))
		return false;
	if (geteuid() != 0 && values[UID] != geteuid())
		return !cw_complain("only root can store a crash of user %" PRIu64, values[UID]);

	incident->owner = (struct cw_owner){ (uid_t)values[UID], (gid_t)values[GID],
					     .is_private = values[DUMPABLE] != 1 };
	incident->label = (struct cw_label){ .time = values[TIME] * CW_MICROSECONDS,
					     .arrival = cw_microseconds_now(),
					     .pid = (uint32_t)number };
	incident->signal = (int)values[SIGNAL];
	incident->core_limit = values[RLIMIT];
	incident->core_name = "-";
	/* The kernel leaves it to the handler to honour the limit. */
	incident->core = cw_incident_allows_core(incident) ? STDIN_FILENO : -1;
	/* The kernel never tells of a crash twice, so each call is a new one. */
	cw_incident_identify(incident, incident->label.arrival ^ (uint64_t)getpid() << 40);
	visit_process(incident, values[PIDFD]);
	incident->owner.is_private &= incident->owner.uid != 0;
	return true;
}
