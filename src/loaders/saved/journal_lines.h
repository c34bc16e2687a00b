/* Gives back the lines that systemd printed, from text that has been through mail or a web page. */
#pragma once

#include "base/arena.h"

/* Trimmed, without quotation marks, and joined where they were wrapped. */
struct cw_bytes cw_journal_lines(struct cw_bytes pasted, struct cw_arena *arena);
