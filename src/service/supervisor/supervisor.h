/* Runs a command under ptrace, to see each of its descendants as a fatal signal reaches it. */
#pragma once

#include "base/error.h"
#include "loaders/live/process.h"

struct cw_supervisor_hooks {
	/*
	 * The process is held, with a signal that should kill it. What this returns is handed to
	 * `ended`; NULL stands for a process that could not be examined.
	 */
	void *(*examine)(void *context, const struct cw_traced_process *process, const char *name);
	/* The process has died of this core-dumping signal or, if that is 0, has survived. */
	void (*ended)(void *context, pid_t pid, int signal, void *finding);
	void *context;
};

/*
 * Returns when the command has ended, with its wait status. Descendants that outlive it are let go
 * when the caller exits. Signals sent to the caller meanwhile are passed on to the command.
 */
bool cw_supervise(char *const *command, const struct cw_supervisor_hooks *hooks, int *status,
		  struct cw_error *error);

bool cw_signal_dumps_core(int signal);
