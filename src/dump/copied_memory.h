/* Memory that is held as copies, as an excerpt's is. */
#pragma once

#include "dump/dump.h"

struct cw_piece {
	struct cw_range range;
	uint8_t *bytes;
};

struct cw_copied_memory {
	struct cw_memory memory;
	CW_VECTOR(struct cw_piece) pieces; /* sorted and disjoint; the bytes may be changed */
	uint64_t size;
};

/*
 * Copies what `from` holds of the merged ranges, stopping once `size` exceeds CW_MAX_EXCERPT_SIZE.
 * NULL when memory runs out.
 */
struct cw_copied_memory *cw_copy_memory(struct cw_memory *from, const cw_ranges *ranges);
