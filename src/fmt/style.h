#pragma once

#include <stdbool.h>

struct cw_text_style {
	bool color;
	bool every_frame; /* otherwise the middle of a very long backtrace is left out */
	bool shows_plumbing;
};
