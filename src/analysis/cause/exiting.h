/* Exit handlers destroy what other threads still use, which explains many a crash at shutdown. */
#pragma once

#include "report/report.h"

/* Sets the crash's `exiting_tid`, once every thread's frames are listed. */
void cw_find_exiting_thread(struct cw_report *report);
