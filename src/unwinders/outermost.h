/* Recognises the ends of a stack without tables. */
#pragma once

#include "unwinders/point.h"

/* The program's entry point, or a new thread's first code. Cheap enough for every pc. */
bool cw_is_thread_entry(struct cw_unwinder *unwinder, struct cw_point *point);
/* Whether the program's entry point leads to the pc with no call, however far away it is. */
bool cw_is_reached_from_start(struct cw_unwinder *unwinder, const struct cw_point *point);
/* Whether the frame lies on the stack that a thread began on, and not on a fiber's. */
bool cw_is_on_threads_stack(struct cw_unwinder *unwinder, const struct cw_step *frame);
/*
 * Whether a chain of frames goes on further out, so that a link of 0 was overwritten. Each link
 * lies `link_offset` bytes from a return address.
 */
bool cw_has_links_beyond(struct cw_unwinder *unwinder, const struct cw_step *frame,
			 int link_offset);
/* Whether a return address that no call precedes is the code that ends a fiber. */
bool cw_is_context_start(struct cw_unwinder *unwinder, uint64_t pc);
