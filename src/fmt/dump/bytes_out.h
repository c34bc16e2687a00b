/* Builds binary data in the target's byte order. Running out of memory is sticky. */
#pragma once

#include "base/vector.h"

struct cw_out {
	CW_VECTOR(uint8_t) bytes;
	bool big_endian;
};

/* Appends zeros, and returns them until the next call; NULL on failure. */
uint8_t *cw_put_zeros(struct cw_out *out, size_t size);
void cw_put_bytes(struct cw_out *out, const void *data, size_t size);
/* A number of 1 to 8 bytes. */
void cw_put(struct cw_out *out, size_t width, uint64_t value);
/* Without its NUL. */
__attribute__((format(printf, 2, 3))) void cw_put_text(struct cw_out *out, const char *format, ...);
void cw_put_padding(struct cw_out *out, size_t alignment);
/* Overwrites a number that was put before. */
void cw_patch(struct cw_out *out, size_t at, size_t width, uint64_t value);
