/* The crashes that systemd-coredump holds, and that the hook has not got to. */
#pragma once

#include "service/store/listing.h"

enum {
	CW_MAX_EXAMINED = 20 /* of them are sorted into buckets, as each takes an analysis */
};

struct cw_unstored_crash {
	struct cw_label label;
	uid_t uid;
};

struct cw_unstored {
	struct cw_arena arena;
	CW_VECTOR(struct cw_unstored_crash) crashes; /* the latest first */
};

void cw_find_unstored(const struct cw_store_view *view, struct cw_crash_filter filter,
		      struct cw_unstored *ret);
void cw_unstored_deinit(struct cw_unstored *unstored);
