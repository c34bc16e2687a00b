/* Text that belongs to the program and not to its user, even if the environment has it too. */
#pragma once

#include "analysis/trace.h"
#include "base/map.h"

/* A zeroed one with its analysis is ready. */
struct cw_program_text {
	struct cw_analysis *analysis;
	CW_VECTOR(const char *) names;
	struct cw_map listed;
	size_t searches;
	struct cw_arena arena;
};

/* Fills `names` with the paths and names that a report needs: of modules, sources and functions. */
void cw_program_text_list_names(struct cw_program_text *program);
/* Whether the text is a part of one of those. */
bool cw_is_in_names(const struct cw_program_text *program, struct cw_bytes text);
/* Whether the file of a module on the first thread's stack has the text among its constants. */
bool cw_is_constant(struct cw_program_text *program, struct cw_bytes text);
void cw_program_text_deinit(struct cw_program_text *program);
