/* Finds the files of a process that is gone, where they are not at their paths on the host. */
#pragma once

#include "service/incident.h"

/*
 * Sets the incident's root and program, if they can still be had. They are opened only as paths:
 * it is the worker that reads through them, with the crashed user's rights.
 */
void cw_reach_process_files(struct cw_incident *incident);
