/* Small helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CW_BIT(n) (UINT64_C(1) << (n))
/* Bits `first` to `last`, both included. */
#define CW_BITS(first, last) ((~UINT64_C(0) >> (63 - (last))) & (~UINT64_C(0) << (first)))
/* -1, 0 or 1, for qsort. */
#define CW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Borrowed bytes; empty when `size` is 0. */
struct cw_bytes {
	const uint8_t *data;
	size_t size;
};

/* The addresses from `start` up to but not including `end`. */
struct cw_range {
	uint64_t start, end;
};

static inline bool cw_range_has(struct cw_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* The low `bits` (1 to 64) of `value` as a signed number. */
static inline int64_t cw_sign_extend(uint64_t value, unsigned bits)
{
	unsigned spare = (64 - bits) % 64;

	return (int64_t)(value << spare) >> spare;
}

/* Tells the caller how long work is going. `total` is 0 when it is not known. */
struct cw_progress {
	void (*report)(void *context, const char *task, uint64_t done, uint64_t total);
	void *context;
};

static inline void cw_progress_report(const struct cw_progress *progress, const char *task,
				      uint64_t done, uint64_t total)
{
	if (progress->report)
		progress->report(progress->context, task, done, total);
}
