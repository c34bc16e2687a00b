/*
 * The kernel drops an ignored signal at once, unless its target is traced. A call that is never
 * restarted, as epoll_wait and calls with a socket's timeout are not, would then fail with EINTR
 * only because we watch. These restart it, and end it when its time is up.
 */
#pragma once

#include "service/supervisor/task.h"

struct cw_restarted_call {
	bool is_followed;
	bool is_about_to_enter;
	bool keeps_error;    /* the process was stopped, which interrupts an untraced one too */
	int64_t deadline_ms; /* 0 if the call has no timeout */
	long timeout_result;
};

/* Of one thread. */
struct cw_restart {
	struct cw_restarted_call call;
	/* For so many calls, a signal is likely, and so each one's start is noted. */
	unsigned watched_calls;
	int64_t entered_ms; /* of the current call; 0 if it is not known */
};

/* Whether the thread must be resumed so that it stops at system calls. */
static inline bool cw_restart_follows(const struct cw_restart *restart)
{
	return restart->call.is_followed || restart->watched_calls;
}

/* For a thread that has started a process, whose end will send SIGCHLD. */
void cw_restart_at_fork(struct cw_restart *restart, pid_t tid);
/* In the stop before `signal` is delivered; 0 stands for a stop that only a tracee makes. */
void cw_restart_at_signal(struct cw_restart *restart, pid_t pid, pid_t tid, int signal);
void cw_restart_at_group_stop(struct cw_restart *restart, pid_t tid);
void cw_restart_at_system_call(struct cw_restart *restart, pid_t tid,
			       const struct __ptrace_syscall_info *call);
/* Wakes a call whose time is up. Returns when to ask again; INT64_MAX for never. */
int64_t cw_restart_check_time(const struct cw_restart *restart, pid_t tid, int64_t now_ms);
