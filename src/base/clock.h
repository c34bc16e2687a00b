/* For deadlines and for pacing progress. */
#pragma once

#include <stdint.h>
#include <time.h>

/* From a clock that never goes back. */
static inline int64_t cw_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
