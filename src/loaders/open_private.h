/* The readers that open.c hands over to. Each fills `input`; deinit it whatever the outcome. */
#pragma once

#include "loaders/io/decoder.h"
#include "loaders/open.h"

/* A saved report, a triage report or the journal's text, if it is one of the `kinds`. */
bool cw_read_saved_text(struct cw_bytes bytes, unsigned kinds, struct cw_input *input,
			struct cw_error *error);
/* Whether a text's head is like one of those. */
bool cw_may_be_saved_text(struct cw_bytes head);

/* Puts this before the other warnings of a dump or a bundle, which it may explain. */
void cw_input_warn_of_damage(struct cw_input *input, const char *damage, bool is_corrupt);
