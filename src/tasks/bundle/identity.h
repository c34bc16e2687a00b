/* The names that would tell whose crash it was: users, their home directories and hosts. */
#pragma once

#include "dump/dump.h"
#include "report/report.h"

struct cw_alias {
	const char *secret, *replacement;
};

/* A zeroed one hides nothing. */
struct cw_identity {
	CW_VECTOR(struct cw_alias) aliases; /* longest first */
	struct cw_arena arena;
};

/*
 * Learns from this machine, from the report's paths and private texts, and from the dump's user id.
 * `dump` may be NULL.
 */
void cw_identity_learn(struct cw_identity *identity, const struct cw_report *report,
		       struct cw_dump *dump);
void cw_identity_deinit(struct cw_identity *identity);

/* A copy with "~", "USER" and "HOST" in their places. NULL for NULL, or when memory runs out. */
const char *cw_anonymous(const struct cw_identity *identity, const char *text,
			 struct cw_arena *arena);
