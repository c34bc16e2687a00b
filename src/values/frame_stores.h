/* Where a function's code writes to its own frame, to tell which variables it cannot have set. */
#pragma once

#include "values/activation.h"

/*
 * Whether the code writes the variable at `slot`, but on no way from the entry to the frame's pc.
 * `scope` is the block that declares it. False wherever that is not certain.
 */
bool cw_is_first_written_later(const struct cw_activation *frame, Dwarf_Die *scope,
			       struct cw_range slot, bool is_indexable);

/* Whether the frame stopped before its prologue had pointed that register at the frame. */
bool cw_precedes_frame_setup(const struct cw_activation *frame, unsigned reg);
/* Whether it stopped at its return, when the frame is gone. */
bool cw_is_at_return(const struct cw_activation *frame);
