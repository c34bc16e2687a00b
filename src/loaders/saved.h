/* Opens a report that was saved earlier, in any of its forms. */
#pragma once

#include "loaders/load.h"
#include "report/report.h"

enum {
	CW_SAVED_BUNDLE = 1 << 0,
	CW_SAVED_JSON = 1 << 1,
	CW_SAVED_COREDUMPCTL = 1 << 2,
	CW_SAVED_ANY = CW_SAVED_BUNDLE | CW_SAVED_JSON | CW_SAVED_COREDUMPCTL,
};

struct cw_saved {
	struct cw_report *report;
	/* Only a bundle has these. Its dump is NULL if that is damaged, and the report says so. */
	struct cw_dump *dump;
	bool is_blanked; /* the dump has zeros for whatever was neither code nor stack addresses */
};

/*
 * Reads the descriptor to its end. Anything but the `kinds` asked for fails with CW_NOT_A_DUMP.
 * Fills a zeroed `saved`; deinit it whatever the outcome.
 */
bool cw_load_saved(int fd, const char *name, unsigned kinds, struct cw_saved *saved,
		   struct cw_error *error);
/* Whether a pipe seems to bring one of the `kinds`. It consumes nothing. */
bool cw_pipe_has_saved(int fd, unsigned kinds);
void cw_saved_deinit(struct cw_saved *saved);
