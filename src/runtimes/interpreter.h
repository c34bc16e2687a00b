/* A runtime whose native frames run calls of another language. */
#pragma once

#include "report/report.h"
#include "unwinders/traced_thread.h"

/* A line of an interpreted function. Calls that stand at the same one share it. */
struct cw_interpreted_place {
	const char *function, *file;
	uint32_t line;
};

struct cw_interpreted_call {
	const struct cw_interpreted_place *place;
	uint64_t address; /* of the interpreter's record of the call */
	/*
	 * The physical frame that runs it. If the walk lost that one, the first frame beyond the
	 * gap, or the stack's number of frames.
	 */
	size_t physical;
};

typedef CW_VECTOR(struct cw_interpreted_call) cw_interpreted_calls;

struct cw_interpreter {
	const char *language;
	/* Parts of a function that only some versions give a frame, as fnmatch's patterns. */
	const char *inlined_scopes;
	/* Whether a module is wholly the interpreter's. The path may be NULL. */
	bool (*has_module)(const char *name, const char *path);
	/*
	 * Its state, or NULL if the process does not hold it or it cannot be read. It is asked of
	 * every dump, so it must decline cheaply. The report gets its warnings and its activity.
	 */
	void *(*open)(struct cw_space *space, struct cw_symbols *symbols, struct cw_report *report);
	/* Fills an empty list, innermost first, and sets the listed thread's activity and name. */
	void (*expand)(void *state, const struct cw_traced_thread *thread,
		       cw_interpreted_calls *calls);
	/* Whether native code is part of the interpreter. Either argument may be NULL. */
	bool (*includes)(void *state, const struct cw_module *module, const char *function);
	void (*read_variables)(void *state, const struct cw_interpreted_call *call,
			       struct cw_frame_details *details);
	void (*close)(void *state);
};
