/* Takes instructions apart, for the decoders that work by masks. */
#pragma once

#include "base/util.h"

/* Bits `high` down to `low`, as manuals number them. */
static inline uint32_t cw_field(uint32_t word, unsigned high, unsigned low)
{
	return (uint32_t)((word & CW_BITS(low, high)) >> low);
}

static inline int64_t cw_signed_field(uint32_t word, unsigned high, unsigned low)
{
	return cw_sign_extend(word >> low, high - low + 1);
}

static inline bool cw_flag(uint32_t word, unsigned bit)
{
	return word >> bit & 1;
}

static inline bool cw_matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}
