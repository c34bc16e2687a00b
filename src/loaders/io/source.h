/* The bytes of a dump file by offset, whether it can be read anywhere or only front to back. */
#pragma once

#include "base/error.h"
#include "base/warnings.h"

/* A stretch of offsets that is worth keeping: the nearer to `focus`, the more. */
struct cw_hint {
	struct cw_range focus, range;
	bool vital; /* stacks in use and module headers, as against heaps */
};

/* By these, a page tells whether it may hold a stack or lead to one. Zeroed, none does. */
struct cw_pointer_targets {
	struct cw_range code, heap; /* addresses */
	struct cw_range data[4];    /* of modules, where the types of objects lie */
	uint8_t word;
	bool big_endian;
};

struct cw_source {
	/* Returns how many bytes from `offset` on are at hand, up to `size`. */
	size_t (*read)(struct cw_source *source, uint64_t offset, void *buffer, size_t size);
	void (*destroy)(struct cw_source *source);
	uint64_t size; /* UINT64_MAX until `finish` has found out */

	/*
	 * The rest is NULL where any offset can be read at any time. Otherwise a read moves on
	 * through the file, and of what it passes only a part is kept, chosen by `plan`.
	 */
	void (*plan)(struct cw_source *source, const struct cw_hint *hints, size_t count);
	/* Passes over the rest, but not far beyond `expected_size`. */
	void (*finish)(struct cw_source *source, uint64_t expected_size);
	/* Fetches what reads have missed; true if it got any. */
	bool (*recover)(struct cw_source *source);

	/* Optional: whether the file has been overwritten since it was opened. */
	bool (*is_overwritten)(struct cw_source *source);
	struct cw_pointer_targets targets; /* `plan` takes them with its hints */
	unsigned shares;                   /* its holders, less one */
};

static inline struct cw_source *cw_source_share(struct cw_source *source)
{
	if (source)
		source->shares++;
	return source;
}

static inline void cw_source_release(struct cw_source *source)
{
	if (source && !source->shares--)
		source->destroy(source);
}

static inline bool cw_source_is_overwritten(struct cw_source *source)
{
	return source && source->is_overwritten && source->is_overwritten(source);
}

/* Reads through a small cache from a descriptor of its own, with offset 0 at `start`. */
bool cw_source_from_file(int fd, uint64_t start, uint64_t size, struct cw_source **ret,
			 struct cw_error *error);
/* Copies the bytes. */
bool cw_source_from_bytes(struct cw_bytes bytes, struct cw_source **ret, struct cw_error *error);

static inline bool cw_source_read_all(struct cw_source *source, uint64_t offset, void *buffer,
				      size_t size)
{
	return source->read(source, offset, buffer, size) == size;
}
