#include "loaders/kernel/memory.h"

#include "base/cursor.h"
#include "dump/limits.h"

enum {
	CACHED_PAGES = 251,
	CACHED_TRANSLATIONS = 61,
	/* Memory has no bounds to list, so a stretch reaches no further than any stack does. */
	RANGE_REACH = 64 << 10,
};

struct cached_page {
	uint64_t key; /* its address plus one */
	bool is_dumped;
	uint8_t bytes[CW_KERNEL_PAGE];
};

struct kernel_memory {
	struct cw_memory memory;
	struct cw_container *container;
	struct cw_paging paging;
	bool big_endian;
	struct {
		uint64_t key, physical;
	} translations[CACHED_TRANSLATIONS];
	struct cached_page pages[CACHED_PAGES];
};

/* The bytes from there to the end of their page, or NULL. They last until the next call. */
static const uint8_t *physical_bytes(struct kernel_memory *memory, uint64_t address)
{
	struct cached_page *page = &memory->pages[address / CW_KERNEL_PAGE % CACHED_PAGES];
	uint64_t start = address - address % CW_KERNEL_PAGE;

	if (page->key != start + 1) {
		page->key = start + 1;
		page->is_dumped =
			memory->container->read_page(memory->container, start, page->bytes);
	}
	return page->is_dumped ? page->bytes + address % CW_KERNEL_PAGE : NULL;
}

static bool walk_tables(struct kernel_memory *memory, uint64_t address, uint64_t *ret)
{
	const struct cw_paging *paging = &memory->paging;
	unsigned index_bits = paging->page_bits - 3;
	unsigned levels = (paging->address_bits - paging->page_bits + index_bits - 1) / index_bits;
	uint64_t table = paging->root & -(uint64_t)8;

	if (~address >> paging->address_bits)
		return false;
	address &= CW_BIT(paging->address_bits) - 1;
	while (levels--) {
		unsigned shift = paging->page_bits + levels * index_bits;
		const uint8_t *bytes = physical_bytes(memory, table + (address >> shift) * 8);
		uint64_t entry = bytes ? cw_load(bytes, 8, memory->big_endian) : 0;

		if (!(entry & 1))
			return false;
		table = entry & paging->frame_mask;
		address &= CW_BIT(shift) - 1;
		if (!levels || (entry & paging->leaf_mask) == paging->leaf_value) {
			*ret = (table & -CW_BIT(shift)) | address;
			return true;
		}
	}
	return false;
}

static bool translate(struct kernel_memory *memory, uint64_t address, uint64_t *ret)
{
	struct cw_container *container = memory->container;

	if (memory->paging.page_bits)
		return walk_tables(memory, address, ret);
	/* A symbol that is not found has the address 0. */
	return address && container->translate && container->translate(container, address, ret) &&
	       *ret % CW_KERNEL_PAGE == 0;
}

static const uint8_t *virtual_bytes(struct kernel_memory *memory, uint64_t address)
{
	size_t slot = (size_t)(address / CW_KERNEL_PAGE % CACHED_TRANSLATIONS);
	uint64_t start = address - address % CW_KERNEL_PAGE, physical;

	if (memory->translations[slot].key != start + 1) {
		if (!translate(memory, start, &physical))
			return NULL;
		memory->translations[slot].key = start + 1;
		memory->translations[slot].physical = physical;
	}
	return physical_bytes(memory, memory->translations[slot].physical + (address - start));
}

static size_t read_memory(struct cw_memory *base, uint64_t address, void *buffer, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const uint8_t *bytes = virtual_bytes((struct kernel_memory *)base, address + done);
		if (!bytes)
			break;

		size_t part =
			CW_MIN(size - done, CW_KERNEL_PAGE - (address + done) % CW_KERNEL_PAGE);
		memcpy((uint8_t *)buffer + done, bytes, part);
		done += part;
	}
	return done;
}

static bool next_range(struct cw_memory *base, uint64_t address, struct cw_range *ret)
{
	struct kernel_memory *memory = (struct kernel_memory *)base;
	uint64_t at = address - address % CW_KERNEL_PAGE;
	uint64_t limit = CW_MIN(at, UINT64_MAX - (uint64_t)2 * RANGE_REACH) + RANGE_REACH;

	/* An overflow leaves sp in the guard page. */
	if (at < limit && !virtual_bytes(memory, at))
		at += CW_KERNEL_PAGE;
	ret->start = at;
	while (at < limit && virtual_bytes(memory, at))
		at += CW_KERNEL_PAGE;
	ret->end = at;
	return ret->start < ret->end;
}

static bool is_overwritten(struct cw_memory *base)
{
	return cw_source_is_overwritten(((struct kernel_memory *)base)->container->source);
}

static void close_container(struct cw_container *container)
{
	cw_source_release(container->source);
	container->destroy(container);
}

static void destroy(struct cw_memory *base)
{
	close_container(((struct kernel_memory *)base)->container);
	free(base);
}

bool cw_kernel_memory_create(struct cw_dump *dump, struct cw_container *container)
{
	struct kernel_memory *memory = cw_alloc(1, sizeof(*memory));

	if (!memory) {
		close_container(container);
		return false;
	}
	memory->memory = (struct cw_memory){ .read = read_memory,
					     .next_range = next_range,
					     .destroy = destroy,
					     .is_overwritten = is_overwritten };
	memory->container = container;
	memory->big_endian = dump->big_endian;
	dump->memory = &memory->memory;
	return true;
}

void cw_kernel_memory_set_paging(struct cw_dump *dump, struct cw_paging paging)
{
	struct kernel_memory *memory = (struct kernel_memory *)dump->memory;

	memory->paging = paging;
	memset(memory->translations, 0, sizeof(memory->translations));
}

uint8_t *cw_kernel_copy(struct cw_dump *dump, uint64_t address, uint64_t size,
			struct cw_arena *arena)
{
	uint8_t *copy =
		size <= CW_MAX_KERNEL_TABLE_SIZE ? CW_NEW(arena, uint8_t, (size_t)size + 1) : NULL;

	return copy && cw_dump_read(dump, address, copy, (size_t)size) == size ? copy : NULL;
}

uint64_t cw_kernel_number(struct cw_dump *dump, uint64_t address, size_t width)
{
	uint64_t value = 0;

	cw_dump_read_number(dump, address, width, &value);
	return value;
}
