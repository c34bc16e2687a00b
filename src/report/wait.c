#include "report/wait.h"

#include <string.h>

static const struct {
	const char *name, *named, *unnamed;
	bool is_idle;
} kinds[CW_WAIT_KINDS] = {
	[CW_WAIT_MUTEX] = { "mutex", "for mutex", "for a mutex" },
	[CW_WAIT_RWLOCK] = { "rwlock", "for rwlock", "for an rwlock" },
	[CW_WAIT_ONCE] = { "once", "for the initializer of", "for an initializer" },
	[CW_WAIT_STATIC_GUARD] = { "static-guard", "for the initializer of",
				   "for the initializer of a static" },
	[CW_WAIT_ALLOCATOR_LOCK] = { "allocator-lock", "for the allocator's lock",
				     "for the allocator's lock" },
	[CW_WAIT_STDIO_LOCK] = { "stdio-lock", "for the stream lock", "for a stream's lock" },
	[CW_WAIT_LOADER_LOCK] = { "loader-lock", "for the loader's lock", "for the loader's lock" },
	[CW_WAIT_GIL] = { "gil", "for the GIL", "for the GIL" },
	[CW_WAIT_LOCK] = { "lock", "for lock", "for a lock" },
	[CW_WAIT_FILE_LOCK] = { "file-lock", "for a lock on", "for a lock on a file" },
	[CW_WAIT_JOIN] = { "join", "to join", "to join a thread", true },
	[CW_WAIT_CONDITION] = { "condition-variable", "on condition variable",
				"on a condition variable", true },
	[CW_WAIT_SEMAPHORE] = { "semaphore", "on semaphore", "on a semaphore", true },
	[CW_WAIT_BARRIER] = { "barrier", "at barrier", "at a barrier", true },
	[CW_WAIT_CHANNEL] = { "channel", "on channel", "on a channel", true },
	[CW_WAIT_FUTEX] = { "futex", "on futex", "on a futex", true },
	[CW_WAIT_CHILD] = { "child", "for child", "for a child process", true },
	[CW_WAIT_INPUT] = { "input", "for input on", "for input", true },
	[CW_WAIT_OUTPUT] = { "output", "to write to", "to write" },
	[CW_WAIT_POLL] = { "poll", "for events on", "for events on file descriptors", true },
	[CW_WAIT_SLEEP] = { "sleep", "for time to pass", "for time to pass", true },
	[CW_WAIT_SIGNAL] = { "signal", "for a signal", "for a signal", true },
	[CW_WAIT_OTHER] = { "other", "for", "in a system call" },
};

const char *cw_wait_kind_name(enum cw_wait_kind kind)
{
	return kinds[kind].name;
}

enum cw_wait_kind cw_wait_kind_named(const char *name)
{
	for (enum cw_wait_kind kind = CW_WAIT_NONE + 1; name && kind < CW_WAIT_KINDS; kind++)
		if (strcmp(name, kinds[kind].name) == 0)
			return kind;
	return name ? CW_WAIT_OTHER : CW_WAIT_NONE;
}

const char *cw_wait_kind_phrase(enum cw_wait_kind kind, bool is_named)
{
	return is_named ? kinds[kind].named : kinds[kind].unnamed;
}

bool cw_is_idle(const struct cw_wait *wait)
{
	return kinds[wait->kind].is_idle;
}
