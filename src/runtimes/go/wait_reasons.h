/* Why goroutines wait, in the words of the program's own runtime, which renumbers them freely. */
#pragma once

#include "base/arena.h"
#include "runtimes/go/image.h"

enum {
	CW_GO_WAIT_REASONS = UINT8_MAX + 1
};

/* Fills in those that the program has, by their numbers. */
void cw_go_read_wait_reasons(const struct cw_go_image *image, struct cw_arena *arena,
			     const char *reasons[CW_GO_WAIT_REASONS]);
