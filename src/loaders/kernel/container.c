#include "loaders/kernel/container.h"

#include "base/cursor.h"
#include "dump/limits.h"

bool cw_container_read_notes(struct cw_container *container, struct cw_dump *dump,
			     struct cw_range offsets, struct cw_error *error)
{
	struct cw_source *source = container->source;
	uint64_t size = offsets.end - offsets.start;

	if (size > CW_MAX_KERNEL_TABLE_SIZE || offsets.start > INT64_MAX)
		return cw_fail(error, CW_MALFORMED, "a kernel's dump with damaged headers");

	size = CW_MIN(size, source->size);
	uint8_t *bytes = CW_NEW(&dump->arena, uint8_t, (size_t)size + 1);
	if (!bytes)
		return cw_fail_memory(error);
	container->notes = (struct cw_bytes){ bytes, source->read(source, offsets.start, bytes,
								  (size_t)size) };
	return true;
}

static struct cw_bytes take_padded(struct cw_cursor *cursor, uint64_t size)
{
	struct cw_bytes bytes = cw_take_bytes(cursor, size);

	cw_take_bytes(cursor, CW_MIN(-size % 4, cw_cursor_left(cursor)));
	return bytes;
}

bool cw_take_kernel_note(struct cw_bytes *notes, bool big_endian, struct cw_kernel_note *ret)
{
	struct cw_cursor cursor = cw_cursor_over(*notes, big_endian);
	uint64_t owner_size = cw_take(&cursor, 4);
	uint64_t size = cw_take(&cursor, 4);

	ret->type = (uint32_t)cw_take(&cursor, 4);
	ret->owner = take_padded(&cursor, owner_size);
	ret->data = take_padded(&cursor, size);
	if (cursor.failed || !owner_size)
		return false;
	ret->owner.size--;
	*notes = (struct cw_bytes){ notes->data + cursor.pos, notes->size - cursor.pos };
	return true;
}
