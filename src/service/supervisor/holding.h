/* Holds a process while a worker examines it. Nothing here waits, so that all others go on. */
#pragma once

#include "service/supervisor/tracees.h"

struct cw_process_holder {
	struct cw_tracees *tracees;
	const struct cw_supervisor_hooks *hooks;
	size_t max_workers;
	bool freezes; /* those that were examined stay held */
};

/* Begins to stop its threads, unless it was held before. */
void cw_hold(struct cw_process_holder *holder, struct cw_tracee_process *process,
	     struct cw_occasion occasion);
/* Takes each held process as far as it can go. Returns when to call again; INT64_MAX for never. */
int64_t cw_holder_advance(struct cw_process_holder *holder);
/* For the end of a child that is no tracee. */
void cw_holder_end_worker(struct cw_process_holder *holder, pid_t worker);
/* Gives the examinations that are due or under way a moment to finish. */
void cw_holder_hurry(struct cw_process_holder *holder);
/* Whether any examination is due or under way. */
bool cw_holder_is_busy(const struct cw_process_holder *holder);
void cw_release(struct cw_process_holder *holder, struct cw_tracee_process *process);
/* Hands over what was found of a process that has ended, if it was held. */
void cw_settle(struct cw_process_holder *holder, struct cw_tracee_process *process,
	       bool has_survived);
