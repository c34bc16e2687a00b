/* What the loggers that end a process have in common. */
#pragma once

#include "runtimes/evidence.h"

/* `text` may be NULL. A failed check is an assertion, and anything else stays an abort. */
bool cw_conclude_fatal_log(struct cw_evidence *evidence, const char *logger, const char *text);
/* The condition of such a check. */
void cw_check_details(const struct cw_crash *crash, struct cw_arena *arena,
		      struct cw_crash_details *details);
/* The text of a raw logger, which formats it in its own frame, at that depth; or NULL. */
const char *cw_raw_log_text(struct cw_evidence *evidence, size_t depth);
/* Whether abort's caller is in a program that has no names, where a logger may be linked in. */
bool cw_aborted_in_stripped_program(const struct cw_evidence *evidence);

struct cw_constants {
	uint64_t items[CW_MAX_REGS];
	size_t count;
};

/* The addresses of read-only data that the frame at that depth passed in registers, in no order. */
struct cw_constants cw_constant_arguments(struct cw_evidence *evidence, size_t depth);
