/* Overwrites the environment's values wherever the program has copied them. */
#pragma once

#include "analysis/trace.h"
#include "dump/copied_memory.h"
#include "dump/scrubbed.h"

/*
 * `copy`, whose memory is `memory`, was made from the analysis's dump. Afterwards its memory,
 * registers and strings hold no run of 8 bytes of a value, but for the program's own paths, names
 * and constants. If it `lists_environment`, the list gets the private texts that are left. If
 * memory runs out, values may be left too.
 */
void cw_scrub(struct cw_analysis *analysis, struct cw_dump *copy, struct cw_copied_memory *memory);
/* Whether a word was scrubbed, even if it has since lost its top bits or gained an offset. */
bool cw_is_scrubbed_word(uint64_t word);
