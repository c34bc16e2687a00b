/*
 * Opens any input: a dump, a bundle or a saved report, from a file or a pipe, in any layers of
 * compression and archives. Messages leave out the path: the caller knows it.
 */
#pragma once

#include "loaders/load.h"
#include "report/report.h"

enum {
	CW_INPUT_DUMP = 1 << 0,
	CW_SAVED_BUNDLE = 1 << 1,
	CW_SAVED_JSON = 1 << 2,
	CW_SAVED_COREDUMPCTL = 1 << 3,
	CW_SAVED_TRIAGE = 1 << 4,
	/* Of one crash. */
	CW_SAVED_ANY = CW_SAVED_BUNDLE | CW_SAVED_JSON | CW_SAVED_COREDUMPCTL,
};

enum {
	CW_MAX_SAVED_SIZE = 512 << 20 /* of a saved report, and of each file in a bundle */
};

/* A zeroed one is empty. */
struct cw_input {
	unsigned kind;
	struct cw_arena arena;
	const char *name; /* the path; in an archive, ARCHIVE/MEMBER */
	/* A bundle has both, but no dump if that is damaged, and then the report says so. */
	struct cw_dump *dump;
	struct cw_report *report;
	bool is_blanked;  /* the dump has zeros for whatever was neither code nor stack addresses */
	const char *text; /* of a triage report */
};

void cw_input_deinit(struct cw_input *input);

#define CW_SCOPED_INPUT(name) __attribute__((cleanup(cw_input_deinit))) struct cw_input name = { 0 }

/* What to open: `bytes` if they are set, else the descriptor if `is_open`, else the path. */
struct cw_input_request {
	const char *path; /* "-" is standard input; ARCHIVE/MEMBER is that member */
	bool is_open;
	int fd; /* stays the caller's */
	const struct cw_bytes *bytes;
	unsigned kinds; /* anything else is CW_NOT_A_DUMP */
	const struct cw_load_options *options;
};

/*
 * Gets each input in turn, and may move it away, leaving it zeroed. If `problem` is set, the input
 * could not be read and has only a name. False means that memory ran out.
 */
typedef bool cw_input_fn(void *context, struct cw_input *input, const struct cw_error *problem);

/*
 * Visits the file or, if that is an archive, each of its members that is of one of the kinds. A
 * failure after a visit means that what was visited may be corrupt.
 */
bool cw_open_inputs(const struct cw_input_request *request, cw_input_fn *visit, void *context,
		    struct cw_error *error);

/*
 * Of an archive, gives the first dump or bundle, or else the first report; its warnings name the
 * others. `ret` is empty to begin with, and stays so on failure.
 */
bool cw_open_input(const struct cw_input_request *request, struct cw_input *ret,
		   struct cw_error *error);

/*
 * Whether the file is an archive that starts with a bundle's manifest, as corewalk writes it. One
 * that was packed again may hold more than corewalk put there, and seldom begins the same.
 */
bool cw_begins_as_bundle(int fd);
