#include "service/supervisor/supervisor.h"

#include "loaders/live/proc_files.h"
#include "loaders/process_facts.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	TRACE_OPTIONS =
		PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT,
	HOLD_PATIENCE_MS = 1000, /* a thread in uninterruptible sleep never stops */
	TASK_DUMPS_CORE = 0x200, /* PF_DUMPCORE, in a task's flags */
};

/* A process that was examined, and has yet to end. */
struct dying {
	pid_t pid;
	int signal;
	void *finding;
};

struct supervisor {
	const struct cw_supervisor_hooks *hooks;
	pid_t command;
	int status;
	bool command_ended, command_stopped, asked_to_stop;
	sigset_t awaited;
	CW_VECTOR(struct dying) dying;
};

/* What the caller's signals were like, for the command to inherit. */
struct inheritance {
	sigset_t blocked;
	struct sigaction on_child;
};

bool cw_signal_dumps_core(int signal)
{
	return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGFPE ||
	       signal == SIGILL || signal == SIGTRAP || signal == SIGSYS || signal == SIGQUIT ||
	       signal == SIGXCPU || signal == SIGXFSZ;
}

static bool is_terminal_stop(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static long trace(int request, pid_t tid, uintptr_t data)
{
	return ptrace(request, tid, NULL, (void *)data);
}

static const char *read_task_file(pid_t tid, const char *name, struct cw_arena *arena)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", (int)tid, name);

	struct cw_bytes text = cw_proc_read(AT_FDCWD, path, arena);
	return text.data ? (const char *)text.data : "";
}

struct task {
	pid_t pid; /* 0 if it has gone */
	uint64_t survived_signals;
};

static uint64_t signal_set(const char *status, const char *field, struct cw_arena *arena)
{
	const char *digits = cw_status_text(status, field, arena);

	return digits ? strtoull(digits, NULL, 16) : 0;
}

static struct task read_task(pid_t tid)
{
	CW_SCOPED_ARENA(arena);
	const char *status = read_task_file(tid, "status", &arena);

	return (struct task){ (pid_t)cw_status_number(status, "Tgid"),
			      signal_set(status, "SigCgt", &arena) |
				      signal_set(status, "SigIgn", &arena) };
}

/* All threads exit with the fatal signal, but only the one that took it has this flag. */
static bool took_fatal_signal(pid_t tid)
{
	enum {
		FIELDS_BEFORE_FLAGS = 7 /* from the end of the name */
	};
	CW_SCOPED_ARENA(arena);
	const char *at = strrchr(read_task_file(tid, "stat", &arena), ')');

	for (int i = 0; at && i < FIELDS_BEFORE_FLAGS; i++)
		at = strchr(at + 1, ' ');
	return at && (strtoul(at, NULL, 10) & TASK_DUMPS_CORE);
}

/* Asks the process's threads to stop, and returns how many have not. Their stops stay unreaped. */
static size_t interrupt_threads(const cw_tids *tids, pid_t held)
{
	size_t running = 0;

	CW_EACH (tid, *tids) {
		siginfo_t event = { 0 };
		if (*tid == held ||
		    waitid(P_PID, (id_t)*tid, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
			continue;
		running += !event.si_pid && trace(PTRACE_INTERRUPT, *tid, 0) == 0;
	}
	return running;
}

static void hold_threads(pid_t pid, pid_t held)
{
	const struct timespec millisecond = { .tv_nsec = 1000000 };
	cw_tids tids = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", (int)pid);

	int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process < 0)
		return;
	for (int i = 0; i < HOLD_PATIENCE_MS; i++) {
		if (!cw_proc_list_threads(process, &tids) || !interrupt_threads(&tids, held))
			break;
		nanosleep(&millisecond, NULL);
	}
	cw_vector_deinit(&tids);
	close(process);
}

static struct dying *find_dying(struct supervisor *supervisor, pid_t pid)
{
	CW_EACH (dying, supervisor->dying)
		if (dying->pid == pid)
			return dying;
	return NULL;
}

static void examine(struct supervisor *supervisor, pid_t pid, pid_t tid, const siginfo_t *info)
{
	const struct cw_supervisor_hooks *hooks = supervisor->hooks;
	struct cw_traced_process process = { pid, tid, { (const uint8_t *)info, sizeof(*info) } };
	CW_SCOPED_ARENA(arena);

	if (!pid || find_dying(supervisor, pid) || !cw_vector_reserve(&supervisor->dying, 1))
		return;

	const char *comm = read_task_file(pid, "comm", &arena);
	char name[64];
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(comm, "\n"), comm);
	hold_threads(pid, tid);
	supervisor->dying.items[supervisor->dying.count++] =
		(struct dying){ pid, info->si_signo,
				hooks->examine(hooks->context, &process, name) };
}

static void on_signal(struct supervisor *supervisor, pid_t tid, int signal)
{
	siginfo_t info;

	if (!cw_signal_dumps_core(signal))
		return;

	/* The kernel has already dropped the handler of a fault that is blocked or ignored. */
	struct task task = read_task(tid);
	if (!(task.survived_signals & CW_BIT(signal - 1)) &&
	    trace(PTRACE_GETSIGINFO, tid, (uintptr_t)&info) == 0)
		examine(supervisor, task.pid, tid, &info);
}

/* A seccomp filter kills without showing its signal to a tracer, so this is the only chance. */
static void on_exit_event(struct supervisor *supervisor, pid_t tid)
{
	unsigned long message = 0;

	trace(PTRACE_GETEVENTMSG, tid, (uintptr_t)&message);
	int status = (int)message;
	if (WIFSIGNALED(status) && cw_signal_dumps_core(WTERMSIG(status)) && took_fatal_signal(tid))
		examine(supervisor, read_task(tid).pid, tid,
			&(siginfo_t){ .si_signo = WTERMSIG(status), .si_code = SI_KERNEL });
}

static void on_stop(struct supervisor *supervisor, pid_t tid, int status)
{
	int signal = WSTOPSIG(status), event = status >> 16;
	bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;

	if (tid == supervisor->command)
		supervisor->command_stopped = is_group_stop;
	if (!event)
		on_signal(supervisor, tid, signal);
	else if (event == PTRACE_EVENT_EXIT)
		on_exit_event(supervisor, tid);
	trace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, event ? 0 : (uintptr_t)signal);
}

static void settle(struct supervisor *supervisor, struct dying *dying, int signal)
{
	const struct cw_supervisor_hooks *hooks = supervisor->hooks;

	hooks->ended(hooks->context, dying->pid, signal, dying->finding);
	*dying = supervisor->dying.items[--supervisor->dying.count];
}

/* `is_process` tells the end of a whole process from that of one of its threads. */
static void on_end(struct supervisor *supervisor, pid_t tid, int status, bool is_process)
{
	const struct cw_supervisor_hooks *hooks = supervisor->hooks;
	struct dying *dying = find_dying(supervisor, tid);

	/* One that was killed while it was being examined had crashed all the same. */
	if (dying)
		settle(supervisor, dying, WIFSIGNALED(status) ? dying->signal : 0);
	else if (is_process && WIFSIGNALED(status) && cw_signal_dumps_core(WTERMSIG(status)))
		hooks->ended(hooks->context, tid, WTERMSIG(status), NULL);
	if (tid == supervisor->command) {
		supervisor->command_ended = true;
		supervisor->status = status;
	}
}

/* Handles one tracee's event, if any has one. */
static bool take_event(struct supervisor *supervisor)
{
	siginfo_t event = { 0 };
	int status;

	/* Look before reaping, while /proc still tells a thread from a process. */
	if (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !event.si_pid)
		return false;

	pid_t tid = event.si_pid;
	bool was_killed = event.si_code == CLD_KILLED || event.si_code == CLD_DUMPED;
	bool is_process = was_killed && read_task(tid).pid == tid;
	if (waitpid(tid, &status, WNOHANG | __WALL) != tid)
		return true;
	if (WIFSTOPPED(status))
		on_stop(supervisor, tid, status);
	else
		on_end(supervisor, tid, status, is_process);
	return true;
}

static void pass_on(struct supervisor *supervisor, const siginfo_t *info)
{
	int signal = info->si_signo;
	bool from_outside = info->si_code <= 0 && info->si_pid != getpid() &&
			    info->si_pid != supervisor->command;
	/* A terminal signals the whole group itself, but a hang-up only the session's leader. */
	bool is_hang_up = signal == SIGHUP && info->si_code == SI_KERNEL && getsid(0) == getpid();

	if (signal == SIGCHLD)
		return;
	if (is_terminal_stop(signal) || signal == SIGCONT)
		supervisor->asked_to_stop = signal != SIGCONT;
	if (from_outside || is_hang_up)
		kill(supervisor->command, signal);
}

static void supervise(struct supervisor *supervisor)
{
	enum {
		LAST_EVENTS = 1000 /* a busy daemon would never let the last round end */
	};
	const struct timespec at_once = { 0 };
	siginfo_t info;

	while (!supervisor->command_ended) {
		bool busy = take_event(supervisor);
		/* The shell waits for us to stop too. No tracee moves without us, so we go last. */
		if (!busy && supervisor->asked_to_stop && supervisor->command_stopped) {
			supervisor->asked_to_stop = false;
			raise(SIGSTOP);
		} else if (!supervisor->command_ended &&
			   sigtimedwait(&supervisor->awaited, &info, busy ? &at_once : NULL) > 0) {
			pass_on(supervisor, &info);
		}
	}
	for (int i = 0; i < LAST_EVENTS && take_event(supervisor); i++)
		continue;
	while (supervisor->dying.count)
		settle(supervisor, supervisor->dying.items, supervisor->dying.items[0].signal);
}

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

static bool trace_command(struct supervisor *supervisor, int channel, const char *name,
			  struct cw_error *error)
{
	int problem;

	if (trace(PTRACE_SEIZE, supervisor->command, TRACE_OPTIONS) != 0) {
		cw_error_set_errno(
			error, "cannot trace the command (is corewalk itself being traced, or "
			       "does a seccomp profile or kernel.yama.ptrace_scope forbid it?)");
		kill(supervisor->command, SIGKILL);
		waitpid(supervisor->command, NULL, 0);
		return false;
	}
	send(channel, "", 1, MSG_NOSIGNAL);
	supervise(supervisor);
	if (recv(channel, &problem, sizeof(problem), MSG_DONTWAIT) != sizeof(problem))
		return true;
	errno = problem;
	return cw_fail_errno(error, "cannot run %s", name);
}

static bool run_command(struct supervisor *supervisor, char *const *command,
			const struct inheritance *inheritance, struct cw_error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return cw_fail_errno(error, "cannot run %s", command[0]);
	supervisor->command = fork();
	if (supervisor->command == 0) {
		close(ends[0]);
		become_command(command, ends[1], inheritance);
	}

	bool done = supervisor->command > 0 || cw_fail_errno(error, "cannot run %s", command[0]);
	close(ends[1]);
	done = done && trace_command(supervisor, ends[0], command[0], error);
	close(ends[0]);
	return done;
}

bool cw_supervise(char *const *command, const struct cw_supervisor_hooks *hooks, int *status,
		  struct cw_error *error)
{
	struct supervisor supervisor = { .hooks = hooks };
	struct inheritance inheritance;

	/* They stay blocked afterwards, so that a late one cannot cost the report. */
	sigfillset(&supervisor.awaited);
	sigprocmask(SIG_BLOCK, &supervisor.awaited, &inheritance.blocked);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inheritance.on_child);

	bool done = run_command(&supervisor, command, &inheritance, error);
	cw_vector_deinit(&supervisor.dying);
	*status = supervisor.status;
	return done;
}
