#include "loaders/live/memory.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096,
	BATCH_PAGES = 256,
};

struct live_memory {
	struct cw_memory memory;
	struct cw_dump *dump;
	int mem, root;
	struct cw_arena arena;
	struct cw_map pages; /* by address */
};

/* Reading a device's memory can act on the device. */
static bool is_safe_to_read(const struct cw_mapping *mapping)
{
	const char *path = mapping->path ? mapping->path : "";

	if (cw_starts_with(path, "/dev/shm/") || cw_starts_with(path, "/dev/zero"))
		return mapping->access;
	/* A driver in user space maps its PCI device from /sys, or through a nameless inode. */
	return mapping->access && !cw_starts_with(path, "/dev/") &&
	       !cw_starts_with(path, "/sys/") && !cw_starts_with(path, "anon_inode:");
}

/* Returns how many bytes of whole pages from `start` on it got. */
static size_t fetch(struct live_memory *live, uint64_t start, size_t page_count)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(live->dump, start);

	if (!mapping || !is_safe_to_read(mapping))
		return 0;

	size_t size = (size_t)CW_MIN(page_count * PAGE_BYTES, mapping->range.end - start);
	uint8_t *bytes = CW_NEW(&live->arena, uint8_t, size);
	size = bytes ? cw_read_at(live->mem, bytes, size, start) / PAGE_BYTES * PAGE_BYTES : 0;
	for (size_t at = 0; at < size; at += PAGE_BYTES)
		cw_map_put(&live->pages, start + at, bytes + at);
	/* The memory itself stands for a page that cannot be read. */
	if (bytes && !size)
		cw_map_put(&live->pages, start, live);
	return size;
}

static size_t read_live(struct cw_memory *memory, uint64_t address, void *buffer, size_t size)
{
	struct live_memory *live = (struct live_memory *)memory;
	size_t done = 0;

	while (done < size) {
		size_t within = (size_t)((address + done) % PAGE_BYTES);
		uint64_t start = address + done - within;
		const void *page = cw_map_get(&live->pages, start);

		if (!page && fetch(live, start, 1))
			page = cw_map_get(&live->pages, start);
		if (!page || page == live)
			break;

		size_t part = CW_MIN(size - done, PAGE_BYTES - within);
		memcpy((uint8_t *)buffer + done, (const uint8_t *)page + within, part);
		done += part;
	}
	return done;
}

static bool next_range(struct cw_memory *memory, uint64_t address, struct cw_range *ret)
{
	const struct cw_dump *dump = ((struct live_memory *)memory)->dump;

	while (cw_next_range_among(dump->mappings.items, dump->mappings.count,
				   sizeof(struct cw_mapping), address, ret)) {
		if (is_safe_to_read(cw_dump_mapping_at(dump, ret->start)))
			return true;
		address = ret->end;
	}
	return false;
}

static void close_both(int mem, int root)
{
	close(mem);
	if (root)
		close(root);
}

static void destroy(struct cw_memory *memory)
{
	struct live_memory *live = (struct live_memory *)memory;

	close_both(live->mem, live->root);
	cw_map_deinit(&live->pages);
	cw_arena_deinit(&live->arena);
	free(live);
}

bool cw_live_memory_create(struct cw_dump *dump, int mem, int root)
{
	struct live_memory *live = cw_alloc(1, sizeof(*live));

	if (!live) {
		close_both(mem, root);
		return false;
	}
	*live = (struct live_memory){
		.memory = { .read = read_live, .next_range = next_range, .destroy = destroy },
		.dump = dump,
		.mem = mem,
		.root = root,
	};
	dump->memory = &live->memory;
	return true;
}

void cw_live_memory_snapshot(struct cw_dump *dump, struct cw_range range)
{
	struct live_memory *live = (struct live_memory *)dump->memory;

	for (uint64_t at = range.start - range.start % PAGE_BYTES; at < range.end;) {
		uint64_t page_count = (range.end - at + PAGE_BYTES - 1) / PAGE_BYTES;
		size_t size = fetch(live, at, (size_t)CW_MIN(page_count, BATCH_PAGES));

		at += size ? size : PAGE_BYTES;
	}
}
