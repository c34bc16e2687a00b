/* A backtrace as aligned text. */
#pragma once

#include "fmt/report/rows.h"

#include <stdio.h>

struct cw_text {
	FILE *out;
	struct cw_text_style style;
	struct cw_arena scratch;
};

enum cw_ink {
	CW_INK_STRONG,
	CW_INK_ALARM,
	CW_INK_CAUTION,
	CW_INK_FAINT,
	CW_INK_PLACE,
	CW_INK_PLAIN,
};

/* Writes printable text, in colour if the style has it. */
__attribute__((format(printf, 3, 4))) void cw_text_ink(struct cw_text *text, enum cw_ink ink,
						       const char *format, ...);
/* The source, variables and registers of a frame that has details. */
void cw_text_details(struct cw_text *text, const struct cw_frame *frame, int indent);
void cw_text_frames(struct cw_text *text, const struct cw_view *view,
		    const struct cw_backtrace *backtrace);
