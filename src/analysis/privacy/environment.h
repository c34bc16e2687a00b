/* The environment of the dumped process, as far as the dump shows it. */
#pragma once

#include "analysis/trace.h"

struct cw_environment_variable {
	/* The name is empty for the rest of a value that the program cut up in place. */
	struct cw_bytes name, value; /* a NUL follows the value, and "NAME=" precedes it */
	bool was_set_later;
};

/* A zeroed one is empty. */
struct cw_environment {
	CW_VECTOR(struct cw_environment_variable) variables;
	bool is_known;
	struct cw_arena arena;
};

/* Neither of these counts as a read that a shrunk dump must keep. */
void cw_environment_read_initial(struct cw_environment *environment, struct cw_dump *dump);
/* Adds what the program has set since. This looks up symbols. */
void cw_environment_read_later(struct cw_environment *environment, struct cw_analysis *analysis);
void cw_environment_deinit(struct cw_environment *environment);
