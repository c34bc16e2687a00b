#include "loaders/kernel/flattened.h"

#include "base/cursor.h"
#include "base/sort.h"
#include "dump/limits.h"
#include "loaders/io/extents.h"

#define SIGNATURE "makedumpfile"

enum {
	FILE_HEADER_SIZE = 4096,
	RECORD_HEADER_SIZE = 16,
	LARGEST_PADDING = 64 << 10,
};

struct flattened {
	struct cw_source source;
	struct cw_source *file;
	CW_VECTOR(struct cw_extent) records; /* sorted; of two at one offset, the later counts */
};

/* makedumpfile leaves out padding, which is zeros. A larger hole is data that was cut off. */
static uint64_t hole_after(const struct flattened *flat, const struct cw_extent *record,
			   uint64_t at)
{
	const struct cw_extent *next = record + 1;

	if (next == flat->records.items + flat->records.count ||
	    next->range.start - record->range.end > LARGEST_PADDING)
		return 0;
	return next->range.start - at;
}

static size_t read_flattened(struct cw_source *source, uint64_t offset, void *buffer, size_t size)
{
	struct flattened *flat = (struct flattened *)source;
	size_t done = 0;

	while (done < size) {
		uint64_t at = offset + done;
		const struct cw_extent *record = cw_vector_floor(&flat->records, at);
		if (!record)
			break;
		if (at >= record->range.end) {
			size_t hole = (size_t)CW_MIN(size - done, hole_after(flat, record, at));
			if (!hole)
				break;
			memset((uint8_t *)buffer + done, 0, hole);
			done += hole;
			continue;
		}

		size_t wanted = (size_t)CW_MIN(size - done, record->range.end - at);
		size_t got =
			flat->file->read(flat->file, record->offset + (at - record->range.start),
					 (uint8_t *)buffer + done, wanted);
		done += got;
		if (got < wanted)
			break;
	}
	return done;
}

static bool is_overwritten(struct cw_source *source)
{
	return cw_source_is_overwritten(((struct flattened *)source)->file);
}

static void destroy(struct cw_source *source)
{
	struct flattened *flat = (struct flattened *)source;

	cw_source_release(flat->file);
	cw_vector_deinit(&flat->records);
	free(flat);
}

static bool list_records(struct flattened *flat, struct cw_error *error)
{
	uint8_t header[RECORD_HEADER_SIZE];
	uint64_t at = FILE_HEADER_SIZE;

	for (size_t count = 0; cw_source_read_all(flat->file, at, header, sizeof(header));
	     count++) {
		uint64_t offset = cw_load(header, 8, true), size = cw_load(header + 8, 8, true);

		at += sizeof(header);
		if (offset > INT64_MAX) /* the end is marked by -1 */
			break;
		if (count == CW_MAX_FLATTENED_RECORDS)
			return cw_fail(error, CW_UNSUPPORTED,
				       "a flattened dump of more than %d records: convert it with "
				       "'makedumpfile -R'",
				       CW_MAX_FLATTENED_RECORDS);
		size = CW_MIN(size, flat->file->size - CW_MIN(at, flat->file->size));
		if (size && !cw_vector_push(&flat->records,
					    (struct cw_extent){ { offset, offset + size }, at }))
			break;
		flat->source.size = CW_MAX(flat->source.size, offset + size);
		at += size;
	}
	return (cw_vector_sort_by_key(&flat->records) && !cw_out_of_memory()) ||
	       cw_fail_memory(error);
}

bool cw_unflatten(struct cw_source **source, struct cw_error *error)
{
	char signature[sizeof(SIGNATURE) - 1];

	if (!cw_source_read_all(*source, 0, signature, sizeof(signature)) ||
	    memcmp(signature, SIGNATURE, sizeof(signature)) != 0)
		return true;

	struct flattened *flat = cw_alloc(1, sizeof(*flat));
	if (!flat)
		return cw_fail_memory(error);
	flat->source = (struct cw_source){ .read = read_flattened,
					   .destroy = destroy,
					   .is_overwritten = is_overwritten };
	flat->file = *source;
	*source = &flat->source;
	return list_records(flat, error);
}
