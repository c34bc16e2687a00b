/* Memory that is held as copies: all of an excerpt's, and the stacks of a live process. */
#pragma once

#include "dump/dump.h"

enum {
	CW_MAX_PIECE_BYTES = 64 << 20
};

struct cw_piece {
	struct cw_range range;
	uint8_t *bytes;
};

struct cw_copied_memory {
	struct cw_memory memory;
	CW_VECTOR(struct cw_piece) pieces; /* sorted and disjoint; the bytes may be changed */
};

/* Copies what `from` holds of the merged ranges. NULL when memory runs out. */
struct cw_copied_memory *cw_copy_memory(struct cw_memory *from, const cw_ranges *ranges);
