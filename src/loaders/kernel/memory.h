/* A kernel's virtual memory, through its page tables. */
#pragma once

#include "loaders/kernel/container.h"

/* Each table fills one page with entries of 8 bytes, whose lowest bit says that they are valid. */
struct cw_paging {
	uint64_t root; /* a physical address */
	unsigned
		page_bits; /* 0 if the tables cannot be read: then the file's own addresses count */
	unsigned address_bits;
	uint64_t frame_mask;
	uint64_t leaf_mask, leaf_value; /* of an entry above the last level that maps a huge page */
};

/* Becomes the dump's memory. It takes over the container and its source, on failure too. */
bool cw_kernel_memory_create(struct cw_dump *dump, struct cw_container *container);
void cw_kernel_memory_set_paging(struct cw_dump *dump, struct cw_paging paging);

/* A copy of `size` bytes and a NUL after them; NULL unless all were dumped. */
uint8_t *cw_kernel_copy(struct cw_dump *dump, uint64_t address, uint64_t size,
			struct cw_arena *arena);
/* A number of 1 to 8 bytes; 0 if it was not dumped. */
uint64_t cw_kernel_number(struct cw_dump *dump, uint64_t address, size_t width);
