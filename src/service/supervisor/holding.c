#include "service/supervisor/holding.h"

#include "base/clock.h"
#include "service/supervisor/lending.h"

enum {
	STOP_PATIENCE_MS = 1000, /* a thread in uninterruptible sleep never stops */
	SIGNAL_PATIENCE_MS = 100,
	LAST_CHANCE_MS = 1000,
};

static void enter(struct cw_tracee_process *process, enum cw_phase phase, int64_t patience_ms)
{
	process->phase = phase;
	process->deadline_ms = patience_ms ? cw_milliseconds() + patience_ms : 0;
}

static bool is_running_in(const struct cw_tracee *tracee, const struct cw_tracee_process *process)
{
	return tracee->process == process && !tracee->stop && !tracee->has_exited &&
	       !tracee->is_lent;
}

void cw_hold(struct cw_process_holder *holder, struct cw_tracee_process *process,
	     struct cw_occasion occasion)
{
	if (process->was_held)
		return;
	process->was_held = true;
	process->occasion = occasion;
	process->occasion.pid = process->pid;
	process->occasion.age_ms = cw_milliseconds() - process->started_ms;
	enter(process, CW_STOPPING, STOP_PATIENCE_MS);
	CW_EACH (tracee, holder->tracees->threads)
		if (is_running_in(*tracee, process))
			cw_ptrace(PTRACE_INTERRUPT, (*tracee)->tid, 0);
}

static bool has_stopped(const struct cw_process_holder *holder,
			const struct cw_tracee_process *process)
{
	CW_EACH (tracee, holder->tracees->threads)
		if (is_running_in(*tracee, process))
			return false;
	return true;
}

void cw_release(struct cw_process_holder *holder, struct cw_tracee_process *process)
{
	enter(process, CW_RUNNING, 0);
	CW_EACH (tracee, holder->tracees->threads)
		if ((*tracee)->process == process)
			cw_resume(holder->tracees, *tracee);
}

static void finish(struct cw_process_holder *holder, struct cw_tracee_process *process)
{
	struct cw_tracee *crashed = cw_tracees_find(holder->tracees, process->occasion.tid);

	if (holder->freezes) {
		enter(process, CW_FROZEN, 0);
	} else if (crashed && cw_stop_signal(crashed->stop)) {
		enter(process, CW_TAKING_SIGNAL, SIGNAL_PATIENCE_MS);
		cw_resume(holder->tracees, crashed);
	} else {
		cw_release(holder, process);
	}
}

/* Every thread stops on its way out. The one that caused the end differs only in its flags. */
static pid_t find_cause_of_end(const struct cw_process_holder *holder,
			       const struct cw_tracee_process *process)
{
	bool is_exit = process->occasion.reason == CW_ERROR_EXIT;

	CW_EACH (tracee, holder->tracees->threads) {
		if ((*tracee)->process != process ||
		    cw_stop_event((*tracee)->stop) != PTRACE_EVENT_EXIT)
			continue;

		uint64_t flags = cw_task_flags((*tracee)->tid);
		if (is_exit ? !(flags & CW_TASK_WAS_KILLED) : flags & CW_TASK_DUMPS_CORE)
			return (*tracee)->tid;
	}
	return 0;
}

static void examine(struct cw_process_holder *holder, struct cw_tracee_process *process)
{
	struct cw_occasion *occasion = &process->occasion;
	bool needs_thread =
		occasion->reason == CW_FATAL_SIGNAL || occasion->reason == CW_ERROR_EXIT;

	if (needs_thread && !occasion->tid)
		occasion->tid = find_cause_of_end(holder, process);
	process->phase = CW_EXAMINING;
	if (!needs_thread || occasion->tid)
		process->finding =
			holder->hooks->examine(holder->hooks->context, occasion, &process->worker);
	if (!process->worker)
		finish(holder, process);
}

static size_t count_in_phase(const struct cw_process_holder *holder, enum cw_phase phase)
{
	size_t count = 0;

	CW_EACH (process, holder->tracees->processes)
		count += (*process)->phase == phase;
	return count;
}

static void stop_worker(struct cw_tracee_process *process)
{
	if (!process->worker)
		return;
	kill(process->worker, SIGKILL);
	waitpid(process->worker, NULL, 0);
	process->worker = 0;
}

static void advance(struct cw_process_holder *holder, struct cw_tracee_process *process)
{
	bool is_late = process->deadline_ms && cw_milliseconds() >= process->deadline_ms;

	if (process->phase == CW_STOPPING && (is_late || has_stopped(holder, process))) {
		enter(process, CW_QUEUED, 0);
	} else if (is_late && process->phase == CW_TAKING_SIGNAL) {
		cw_release(holder, process);
	} else if (is_late) {
		stop_worker(process);
		finish(holder, process);
	}
}

int64_t cw_holder_advance(struct cw_process_holder *holder)
{
	int64_t next_ms = INT64_MAX;

	CW_EACH (process, holder->tracees->processes)
		advance(holder, *process);

	size_t workers = count_in_phase(holder, CW_EXAMINING);
	CW_EACH (process, holder->tracees->processes) {
		if ((*process)->phase == CW_QUEUED && workers < holder->max_workers) {
			examine(holder, *process);
			workers += (*process)->worker != 0;
		}
		if ((*process)->deadline_ms)
			next_ms = CW_MIN(next_ms, (*process)->deadline_ms);
	}
	return next_ms;
}

void cw_holder_end_worker(struct cw_process_holder *holder, pid_t worker)
{
	CW_EACH (process, holder->tracees->processes) {
		if ((*process)->worker == worker) {
			(*process)->worker = 0;
			finish(holder, *process);
		}
	}
}

void cw_holder_hurry(struct cw_process_holder *holder)
{
	CW_EACH (process, holder->tracees->processes)
		if (((*process)->phase == CW_QUEUED || (*process)->phase == CW_EXAMINING) &&
		    !(*process)->deadline_ms)
			enter(*process, (*process)->phase, LAST_CHANCE_MS);
}

bool cw_holder_is_busy(const struct cw_process_holder *holder)
{
	return count_in_phase(holder, CW_STOPPING) || count_in_phase(holder, CW_QUEUED) ||
	       count_in_phase(holder, CW_EXAMINING);
}

void cw_settle(struct cw_process_holder *holder, struct cw_tracee_process *process,
	       bool has_survived)
{
	stop_worker(process);
	enter(process, CW_RUNNING, 0);
	if (process->was_held)
		holder->hooks->ended(holder->hooks->context, &process->occasion, process->finding,
				     has_survived);
	process->was_held = false;
	process->finding = NULL;
}
