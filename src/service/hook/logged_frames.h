/* systemd-coredump may have seen files that are gone by the time the hook runs. */
#pragma once

#include "report/report.h"

/* Whether the module's file could not be had. */
bool cw_is_lacking(const struct cw_report_module *module);
/* Whether some thread has a nameless frame in a module whose file could not be had. */
bool cw_lacks_files(const struct cw_report *report);
/* Counts the named frames that lie in such modules of the report. */
size_t cw_count_names_in_lacking(const struct cw_backtrace *backtrace,
				 const struct cw_report *report);
/* Gives each such thread the frames of the logged trace, if that has more of them. */
bool cw_adopt_logged_frames(struct cw_report *report, const struct cw_report *logged);
