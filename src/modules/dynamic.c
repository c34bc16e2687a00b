#include "modules/dynamic.h"

#include "base/cursor.h"

uint64_t cw_dynamic_value(const struct cw_elf_file *file, uint64_t tag)
{
	const struct cw_segment *segment = cw_elf_segment(file, PT_DYNAMIC);

	if (!segment)
		return 0;

	struct cw_cursor entries =
		cw_cursor_over(cw_elf_bytes_at(file, segment->address), file->big_endian);
	for (uint64_t found; (found = cw_take(&entries, file->word)) != DT_NULL;) {
		uint64_t value = cw_take(&entries, file->word);
		if (found == tag)
			return value;
	}
	return 0;
}

uint64_t cw_dynamic_address(const struct cw_elf_file *file, uint64_t bias, uint64_t tag)
{
	uint64_t value = cw_dynamic_value(file, tag);

	return value >= bias && !cw_elf_bytes_at(file, value).size ? value - bias : value;
}

struct cw_bytes cw_dynamic_bytes(const struct cw_elf_file *file, uint64_t bias, uint64_t tag)
{
	uint64_t address = cw_dynamic_address(file, bias, tag);

	return address ? cw_elf_bytes_at(file, address) : (struct cw_bytes){ 0 };
}
