#include "cli/terminal.h"
#include "fmt/clean_text.h"
#include "service/hook/dying_process.h"
#include "service/hook/journal.h"
#include "service/sandbox.h"
#include "service/store/store.h"
#include "service/store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

enum {
	STORE,
	QUOTA,
	TOTAL,
	TIMEOUT,
	MEMORY,
	LINGER,
	PIPE,
	FLAGS,
};

static const struct cw_flag flags[FLAGS + 1] = {
	[STORE] = { "store", 0, "DIR", CW_STORE_FLAG_HELP },
	[QUOTA] = { "quota", 0, "MB", "The room for each user's crashes (default: 256)" },
	[TOTAL] = { "total", 0, "MB", "The room for the whole store (default: 16 quotas)" },
	[TIMEOUT] = { "timeout", 0, "SECONDS", "The time for one crash (default: 300)" },
	[MEMORY] = { "memory", 0, "MB", "The memory for one crash (default: 4096)" },
	[LINGER] = { "linger", 0, "SECONDS", "Wait so long for another crash before ending" },
	[PIPE] = { "pipe", 0, "PID", "Be the kernel's core_pattern handler; give it last" },
};

enum {
	DEFAULT_QUOTA_MB = 256,
	DEFAULT_TOTAL_QUOTAS = 16,
	PIPE_OPERANDS = 7,
};

struct hook {
	struct cw_store store;
	struct cw_examination examination;
	uint64_t linger;
	bool is_kernel_helper;
};

static bool read_flags(const struct cw_invocation *invocation, struct hook *hook)
{
	const char *path = cw_own_flag(invocation, STORE);
	struct cw_worker_limits limits = CW_DEFAULT_WORKER_LIMITS;
	uint64_t quota = DEFAULT_QUOTA_MB, total = 0;

	if (!cw_own_number(invocation, QUOTA, 1, INT32_MAX, &quota) ||
	    !cw_own_number(invocation, TOTAL, 1, INT32_MAX, &total) ||
	    !cw_own_number(invocation, TIMEOUT, 1, INT32_MAX, &limits.seconds) ||
	    !cw_own_number(invocation, MEMORY, 1, INT32_MAX, &limits.megabytes) ||
	    !cw_own_number(invocation, LINGER, 0, INT32_MAX, &hook->linger))
		return false;
	if (!total)
		total = quota * DEFAULT_TOTAL_QUOTAS;
	hook->store = (struct cw_store){ path ? path : CW_DEFAULT_STORE, quota << 20, total << 20 };
	hook->examination = (struct cw_examination){ .options = invocation->trace,
						     .limits = limits,
						     .is_confined = true,
						     .index_size = CW_MIN(quota, total) << 20,
						     .keeps_dump = true };
	return true;
}

static void announce(const struct hook *hook, const struct cw_finding *finding)
{
	CW_SCOPED_ARENA(arena);
	const char *headline =
		cw_arena_strndup(&arena, finding->text, strcspn(finding->text, "\n"));

	if (hook->is_kernel_helper)
		syslog(LOG_ERR, "%s  %s", finding->label.id, cw_printable(&arena, headline));
	else
		printf("%s  %s\n", finding->label.id, cw_printable(&arena, headline));
}

static bool record(const struct hook *hook, struct cw_incident *incident, const char *cursor,
		   struct cw_error *error)
{
	struct cw_examination examination = hook->examination;
	struct cw_position position = { cursor, incident->label.arrival };
	struct cw_finding finding = { 0 };
	uint64_t count = 0;

	examination.file_size = cw_store_file_limit(&hook->store, &incident->owner);
	examination.index = cw_store_open_index(&hook->store, &incident->owner);

	bool done = cw_examine_incident(incident, &examination, &finding, error) &&
		    cw_store_add(&hook->store, &finding, position, &count, error);
	/* A piped crash cannot be tried again, so the log is all that will be left of it. */
	if (!done && !cursor && finding.text)
		cw_complain("not stored: %.*s (%s)", (int)strcspn(finding.text, "\n"), finding.text,
			    finding.signature);
	if (done && count && cursor)
		cw_journal_log(&finding, incident->unit, count);
	if (done && count)
		announce(hook, &finding);
	if (examination.index >= 0)
		close(examination.index);
	cw_finding_deinit(&finding);
	return done;
}

/* The exit status of a step. */
enum step {
	STEP_HANDLED = 10,
	STEP_CAUGHT_UP,
	STEP_LACKS_CURSOR,
	STEP_RESTORED_CURSOR,
	STEP_FAILED, /* and it has complained */
};

static enum step fail_step(const struct cw_error *error)
{
	cw_complain("%s", error->message);
	return STEP_FAILED;
}

/* A kill between recording and moving the cursor is harmless: the ledger knows the crash's id. */
static enum step handle_next_entry(const struct hook *hook, bool needs_cursor)
{
	CW_SCOPED_ARENA(arena);
	struct cw_incident incident = CW_EMPTY_INCIDENT;
	const char *before = cw_store_cursor(&hook->store, &arena);
	struct cw_journal *journal;
	struct cw_error error;
	bool found = false;

	if (!cw_journal_open(&journal, &error))
		return fail_step(&error);
	if (!cw_journal_seek(journal, before) && needs_cursor) {
		cw_journal_close(journal);
		return STEP_LACKS_CURSOR;
	}

	bool done = cw_journal_next(journal, hook->linger, &incident, &found, &error);
	const char *cursor = cw_journal_cursor(journal, &arena);
	cw_journal_close(journal);
	if (done && found)
		done = cursor ? record(hook, &incident, cursor, &error) : cw_fail_memory(&error);
	if (done && cursor && (!before || strcmp(before, cursor) != 0))
		done = cw_store_set_cursor(&hook->store, cursor, &error);
	cw_incident_deinit(&incident);
	if (!done)
		return fail_step(&error);
	return found ? STEP_HANDLED : STEP_CAUGHT_UP;
}

static enum step take_step(const struct hook *hook, enum step last)
{
	struct cw_error error;

	if (last != STEP_LACKS_CURSOR)
		return handle_next_entry(hook, last != STEP_RESTORED_CURSOR);
	if (!cw_store_restore_cursor(&hook->store, &error))
		return fail_step(&error);
	return STEP_RESTORED_CURSOR;
}

/* Each has a new process, so that no worker inherits memory that held another user's crash. */
static enum step run_step(const struct hook *hook, int lock, enum step last)
{
	pid_t parent = getpid(), child = fork();
	int status;

	if (child == 0) {
		close(lock);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		exit(getppid() == parent ? (int)take_step(hook, last) : STEP_FAILED);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		cw_complain("cannot run a process: %s", strerror(errno));
	else if (!WIFEXITED(status))
		cw_complain("the journal's reader died: %s", strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) >= STEP_HANDLED && WEXITSTATUS(status) < STEP_FAILED)
		return WEXITSTATUS(status);
	return STEP_FAILED;
}

static int follow_journal(const struct hook *hook)
{
	enum step step = STEP_HANDLED;
	struct cw_error error;
	int lock = cw_store_lock_journal(&hook->store, &error);

	if (lock < 0)
		return cw_complain("%s", error.message);
	signal(SIGCHLD, SIG_DFL);
	while (step != STEP_CAUGHT_UP && step != STEP_FAILED)
		step = run_step(hook, lock, step);
	close(lock);
	return step == STEP_FAILED ? CW_EXIT_ERROR : CW_EXIT_OK;
}

/* The kernel gives its helper no output, so errors go to its log. */
static bool open_missing_streams(void)
{
	bool was_missing = cw_stream_was_closed(STDERR_FILENO);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (!cw_stream_was_closed(fd))
			continue;
		close(fd);
		if (fd != STDERR_FILENO || open("/dev/kmsg", O_WRONLY) < 0)
			open("/dev/null", O_RDWR);
	}
	return was_missing;
}

/* Whatever the caller left open would reach the workers. */
static void close_inherited_files(int spared)
{
	for (int fd = STDERR_FILENO + 1; fd < spared; fd++)
		close(fd);
	closefrom(CW_MAX(spared, STDERR_FILENO) + 1);
}

static int serve(const struct hook *hook, struct cw_incident *piped)
{
	struct cw_error error;

	close_inherited_files(piped ? piped->root : -1);
	if (!cw_store_create(&hook->store, &error) || !cw_sandbox_check(&error))
		return cw_complain("%s", error.message);
	if (!piped)
		return follow_journal(hook);
	return record(hook, piped, NULL, &error) ? CW_EXIT_OK : cw_complain("%s", error.message);
}

static int run(const struct cw_invocation *invocation)
{
	const char *pid = cw_own_flag(invocation, PIPE);
	struct hook hook = { .is_kernel_helper = open_missing_streams() && pid };
	struct cw_incident incident = CW_EMPTY_INCIDENT;

	cw_leave_no_core();
	if (!read_flags(invocation, &hook))
		return CW_EXIT_ERROR;
	if (!pid && invocation->operand_count)
		return cw_complain("unexpected argument %s; see 'corewalk hook --help'",
				   invocation->operands[0]);
	if (!pid)
		return serve(&hook, NULL);

	int status = cw_read_dying_process(pid, invocation->operands, &incident)
			     ? serve(&hook, &incident)
			     : CW_EXIT_ERROR;
	cw_incident_deinit(&incident);
	return status;
}

const struct cw_command cw_command_hook = {
	.name = "hook",
	.summary = "Store a report on every crash of this machine",
	.usage = "[FLAGS]\n[FLAGS] --pipe PID UID GID SIGNAL TIME RLIMIT DUMPABLE [PIDFD]",
	.description =
		"Reports on the crashes that systemd-coredump has logged since the last call, and\n"
		"stores each report with a small dump. corewalk-hook.path calls it for you. "
		"Without\n"
		"systemd, make it the kernel's core_pattern with --pipe. See 'list' and 'show'.",
	.examples = "systemctl enable --now corewalk-hook.path\n"
		    "sysctl kernel.core_pattern='|/usr/bin/corewalk hook --pipe "
		    "%P %u %g %s %t %c %d %F'",
	.flags = flags,
	.flags_come_first = true,
	.max_operands = PIPE_OPERANDS,
	.run = run,
};
