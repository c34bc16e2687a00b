/* Examines, stores and logs this machine's crashes as they happen. */
#pragma once

#include "service/hook/examine.h"
#include "service/hook/notices.h"
#include "service/store/writer.h"

struct cw_hook {
	struct cw_store store;
	struct cw_examination examination;
	uint64_t linger;       /* seconds to wait for another crash in the journal */
	bool is_kernel_helper; /* so that it has no standard output, and uses syslog */
	uint64_t max_age;      /* in days; 0 for no limit */
	struct cw_follow_up follow_up;
	bool defers_notices; /* another process sees to that */
};

/*
 * Records the crash that the kernel has piped or, if that is NULL, those that are new in the
 * journal. If it fails, it has logged why.
 */
bool cw_hook_serve(const struct cw_hook *hook, struct cw_incident *piped);
