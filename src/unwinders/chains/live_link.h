/* Whether an interrupted function's link register still holds its return address. */
#pragma once

#include "unwinders/point.h"

/* Sets the pc that the register stands for, unless the answer is CW_DISPROVEN. */
enum cw_proof cw_link_is_live(struct cw_unwinder *unwinder, const struct cw_step *frame,
			      uint64_t *ret);
