#include "service/supervisor/launch.h"

#include "service/supervisor/tracees.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* What the caller's signals were like, for the command to inherit. */
struct inheritance {
	sigset_t blocked;
	struct sigaction on_child;
};

/* Waits until it is traced, then becomes the command; otherwise it sends back the errno. */
__attribute__((noreturn)) static void become_command(char *const *command, int channel,
						     const struct inheritance *inheritance)
{
	char release;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigaction(SIGCHLD, &inheritance->on_child, NULL);
	if (read(channel, &release, 1) == 1) {
		sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
		execvp(command[0], command);
		send(channel, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(127);
}

static bool trace_command(const struct cw_launch *launch, struct cw_error *error)
{
	if (cw_ptrace(PTRACE_SEIZE, launch->pid, CW_TRACE_OPTIONS) == 0) {
		send(launch->channel, "", 1, MSG_NOSIGNAL);
		return true;
	}
	cw_error_set_errno(error, "cannot trace the command (is corewalk itself being traced, or "
				  "does a seccomp profile or kernel.yama.ptrace_scope forbid it?)");
	kill(launch->pid, SIGKILL);
	waitpid(launch->pid, NULL, 0);
	return false;
}

bool cw_launch(char *const *command, struct cw_launch *ret, struct cw_error *error)
{
	struct inheritance inheritance;
	sigset_t all;
	int ends[2];

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inheritance.blocked);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inheritance.on_child);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return cw_fail_errno(error, "cannot run %s", command[0]);
	*ret = (struct cw_launch){ fork(), ends[0] };
	if (ret->pid == 0) {
		close(ends[0]);
		become_command(command, ends[1], &inheritance);
	}

	bool done = ret->pid > 0 || cw_fail_errno(error, "cannot run %s", command[0]);
	close(ends[1]);
	if (done && trace_command(ret, error))
		return true;
	close(ends[0]);
	return false;
}

bool cw_launch_finish(struct cw_launch *launch, const char *name, struct cw_error *error)
{
	int problem;
	bool has_failed =
		recv(launch->channel, &problem, sizeof(problem), MSG_DONTWAIT) == sizeof(problem);

	close(launch->channel);
	if (!has_failed)
		return true;
	errno = problem;
	return cw_fail_errno(error, "cannot run %s", name);
}
