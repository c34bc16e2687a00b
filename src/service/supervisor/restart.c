#include "service/supervisor/restart.h"

#include "arch/host.h"
#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
	CALL_ARGUMENTS = 6,
	WAKE_AGAIN_MS = 10,
	WATCHED_CALLS = 32,
};

enum timeout_form {
	MILLISECONDS,
	TIMESPEC,
	RECEIVE_OPTION, /* of the socket in that argument */
	SEND_OPTION,
};

static const struct timed_call {
	long number;
	enum timeout_form form;
	unsigned argument;
	long result; /* when the time is up */
} timed_calls[] = {
#ifdef SYS_epoll_wait
	{ SYS_epoll_wait, MILLISECONDS, 3, 0 },
#endif
#ifdef SYS_epoll_pwait2
	{ SYS_epoll_pwait2, TIMESPEC, 3, 0 },
#endif
#ifdef SYS_semtimedop
	{ SYS_semtimedop, TIMESPEC, 3, -EAGAIN },
#endif
#ifdef SYS_accept
	{ SYS_accept, RECEIVE_OPTION, 0, -EAGAIN },
#endif
	{ SYS_epoll_pwait, MILLISECONDS, 3, 0 },      { SYS_rt_sigtimedwait, TIMESPEC, 2, -EAGAIN },
	{ SYS_io_getevents, TIMESPEC, 4, 0 },         { SYS_accept4, RECEIVE_OPTION, 0, -EAGAIN },
	{ SYS_read, RECEIVE_OPTION, 0, -EAGAIN },     { SYS_readv, RECEIVE_OPTION, 0, -EAGAIN },
	{ SYS_recvfrom, RECEIVE_OPTION, 0, -EAGAIN }, { SYS_recvmsg, RECEIVE_OPTION, 0, -EAGAIN },
	{ SYS_recvmmsg, RECEIVE_OPTION, 0, -EAGAIN }, { SYS_write, SEND_OPTION, 0, -EAGAIN },
	{ SYS_writev, SEND_OPTION, 0, -EAGAIN },      { SYS_sendto, SEND_OPTION, 0, -EAGAIN },
	{ SYS_sendmsg, SEND_OPTION, 0, -EAGAIN },     { SYS_sendmmsg, SEND_OPTION, 0, -EAGAIN },
	{ SYS_sendfile, SEND_OPTION, 0, -EAGAIN },    { SYS_connect, SEND_OPTION, 0, -EINPROGRESS },
};

#ifdef CW_HOST_CALL_RESULT
static bool was_interrupted(pid_t tid)
{
	return ptrace(PTRACE_PEEKUSER, tid, (void *)CW_HOST_CALL_RESULT, NULL) == -EINTR;
}

static void set_result(pid_t tid, long result)
{
	ptrace(PTRACE_POKEUSER, tid, (void *)CW_HOST_CALL_RESULT, (void *)result);
}
#else
#define was_interrupted(tid) ((void)(tid), false)
#define set_result(tid, result) ((void)(tid), (void)(result))
#endif

static int64_t milliseconds_in(int64_t seconds, int64_t nanoseconds)
{
	return CW_MIN(seconds, INT32_MAX) * 1000 + (nanoseconds + 999999) / 1000000;
}

static int64_t socket_timeout(pid_t pid, int number, int option)
{
	struct timeval timeout = { 0 };
	int process = (int)syscall(SYS_pidfd_open, pid, 0);

	if (process < 0)
		return 0;

	int copy = (int)syscall(SYS_pidfd_getfd, process, number, 0);
	if (copy >= 0) {
		getsockopt(copy, SOL_SOCKET, option, &timeout, &(socklen_t){ sizeof(timeout) });
		close(copy);
	}
	close(process);
	return milliseconds_in(timeout.tv_sec, (int64_t)timeout.tv_usec * 1000);
}

/* In milliseconds; not above 0 if there is none. */
static int64_t timeout_of(pid_t pid, pid_t tid, enum timeout_form form, unsigned long argument)
{
	long timespec[2];

	if (form == MILLISECONDS)
		return (int)argument;
	if (form != TIMESPEC)
		return socket_timeout(pid, (int)argument,
				      form == SEND_OPTION ? SO_SNDTIMEO : SO_RCVTIMEO);
	if (process_vm_readv(tid, &(struct iovec){ timespec, sizeof(timespec) }, 1,
			     &(struct iovec){ (void *)argument, sizeof(timespec) }, 1,
			     0) != sizeof(timespec))
		return 0;
	return milliseconds_in(timespec[0], timespec[1]);
}

/* The time of a call whose start was not seen counts from its first interruption. */
static void set_deadline(struct cw_restart *restart, pid_t pid, pid_t tid, const char *call_text)
{
	unsigned long arguments[CALL_ARGUMENTS];
	char *rest;
	int64_t start_ms = restart->entered_ms ? restart->entered_ms : cw_milliseconds();
	long number = strtol(call_text, &rest, 10);

	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		arguments[i] = strtoul(rest, &rest, 16);
	for (const struct timed_call *call = timed_calls;
	     call < timed_calls + CW_COUNT(timed_calls); call++) {
		int64_t timeout = call->number == number ? timeout_of(pid, tid, call->form,
								      arguments[call->argument])
							 : 0;

		if (timeout > 0)
			restart->call =
				(struct cw_restarted_call){ .is_followed = true,
							    .deadline_ms = start_ms + timeout + 1,
							    .timeout_result = call->result };
	}
}

void cw_restart_at_signal(struct cw_restart *restart, pid_t pid, pid_t tid, int signal)
{
	CW_SCOPED_ARENA(arena);
	struct __ptrace_syscall_info info;
	bool is_compat;

	if (restart->call.keeps_error || (!restart->call.is_followed && !was_interrupted(tid)))
		return;
	if (cw_task_has_signal(tid, "SigCgt", signal)) {
		restart->call = (struct cw_restarted_call){ 0 };
		return;
	}

	const char *call_text = cw_task_file(tid, "syscall", &arena);
	if (!was_interrupted(tid) || *call_text < '0' || *call_text > '9' ||
	    !cw_task_system_call(tid, &info, &is_compat))
		return;
	/* The descriptor is closed whatever the result. */
	if (strtol(call_text, NULL, 10) == (is_compat ? CW_COMPAT_CLOSE : SYS_close))
		return;
	if (!restart->call.is_followed && !is_compat)
		set_deadline(restart, pid, tid, call_text);
	restart->call.is_about_to_enter = restart->call.is_followed;
	restart->watched_calls = WATCHED_CALLS;
	set_result(tid, -RESTART_UNLESS_HANDLED);
}

void cw_restart_at_fork(struct cw_restart *restart, pid_t tid)
{
	if (!cw_task_has_signal(tid, "SigCgt", SIGCHLD))
		restart->watched_calls = WATCHED_CALLS;
}

/* A thread that reaps a child has had its signal. */
static void note_entry(struct cw_restart *restart, uint64_t number)
{
	if (restart->watched_calls)
		restart->watched_calls = number == SYS_wait4 || number == SYS_waitid
						 ? 0
						 : restart->watched_calls - 1;
	restart->entered_ms = restart->watched_calls ? cw_milliseconds() : 0;
}

void cw_restart_at_group_stop(struct cw_restart *restart, pid_t tid)
{
	bool has_error = was_interrupted(tid);

	restart->call = (struct cw_restarted_call){ 0 };
	restart->call.is_followed = restart->call.keeps_error = has_error;
}

void cw_restart_at_system_call(struct cw_restart *restart, pid_t tid,
			       const struct __ptrace_syscall_info *call)
{
	bool goes_on = restart->call.is_about_to_enter;

	if (call->op == PTRACE_SYSCALL_INFO_ENTRY)
		note_entry(restart, call->entry.nr);
	if (!restart->call.is_followed)
		return;
	restart->call.is_about_to_enter = false;
	if (call->op == PTRACE_SYSCALL_INFO_EXIT) {
		bool is_woken = call->exit.rval == -EINTR;

		goes_on = is_woken && cw_milliseconds() < restart->call.deadline_ms;
		/* A connect that is made again finds its first attempt under way. */
		if ((is_woken && !goes_on) || call->exit.rval == -EALREADY)
			set_result(tid, restart->call.timeout_result);
	}
	if (!goes_on)
		restart->call = (struct cw_restarted_call){ 0 };
}

int64_t cw_restart_check_time(const struct cw_restart *restart, pid_t tid, int64_t now_ms)
{
	if (!restart->call.deadline_ms)
		return INT64_MAX;
	if (now_ms < restart->call.deadline_ms)
		return restart->call.deadline_ms;
	cw_ptrace(PTRACE_INTERRUPT, tid, 0);
	return now_ms + WAKE_AGAIN_MS;
}
