/* Tells a kill by systemd's WatchdogSec= from any other signal. */
#pragma once

#include "dump/dump.h"
#include "report/report.h"

/* Rewords the crash's summary if the service's manager sent the signal, and had a watchdog set. */
void cw_explain_watchdog(struct cw_report *report, struct cw_dump *dump);
