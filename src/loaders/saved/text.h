/* The inputs that are text: a JSON report, a triage report, and what systemd prints. */
#pragma once

#include "loaders/input.h"

/* Reads one if it is of the `kinds`. Deinit `input` whatever the outcome. */
bool cw_read_saved_text(struct cw_bytes bytes, unsigned kinds, struct cw_input *input,
			struct cw_error *error);
/* Whether a text's head is like one of those. */
bool cw_may_be_saved_text(struct cw_bytes head);
