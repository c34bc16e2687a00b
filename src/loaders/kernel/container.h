/* A kernel's dump file, whatever its format: physical memory, and ELF notes. */
#pragma once

#include "dump/dump.h"
#include "loaders/io/source.h"

enum {
	CW_KERNEL_PAGE = 4096 /* the smallest, of which every other is a multiple */
};

/* Each format's state begins with this. */
struct cw_container {
	/* Fills `page` from an aligned physical address; false if the file lacks it. */
	bool (*read_page)(struct cw_container *container, uint64_t address, uint8_t *page);
	/* Optional: the physical address that the file itself gives for a virtual one. */
	bool (*translate)(struct cw_container *container, uint64_t address, uint64_t *ret);
	/* The first page from `address` on that the file may hold; false past the last. */
	bool (*next_page)(struct cw_container *container, uint64_t address, uint64_t *ret);
	void (*destroy)(struct cw_container *container);
	struct cw_source *source; /* borrowed */
	struct cw_bytes notes;    /* in the dump's arena */
};

/* Reads the notes from the file, as far as it has them. */
bool cw_container_read_notes(struct cw_container *container, struct cw_dump *dump,
			     struct cw_range offsets, struct cw_error *error);

struct cw_kernel_note {
	struct cw_bytes owner, data; /* the owner has no NUL */
	uint32_t type;
};

/* Takes the next note off the front of `notes`; false at their end. */
bool cw_take_kernel_note(struct cw_bytes *notes, bool big_endian, struct cw_kernel_note *ret);
