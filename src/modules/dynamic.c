#include "modules/dynamic.h"

enum {
	MAX_DUMPED_ENTRIES = 512
};

static bool read_dumped_entry(struct cw_dynamic_walk *walk)
{
	if (!walk->dump || walk->count >= MAX_DUMPED_ENTRIES)
		return false;

	size_t word = walk->dump->word;
	uint64_t address = walk->address + 2 * word * walk->count;
	return cw_dump_read_number(walk->dump, address, word, &walk->tag) &&
	       cw_dump_read_number(walk->dump, address + word, word, &walk->value);
}

bool cw_dynamic_next(struct cw_dynamic_walk *walk)
{
	GElf_Dyn entry;

	if (!read_dumped_entry(walk)) {
		if (!walk->file || !gelf_getdyn(walk->file->dynamic, (int)walk->count, &entry))
			return false;
		walk->tag = walk->file->word == 4 ? (uint32_t)entry.d_tag : (uint64_t)entry.d_tag;
		walk->value = entry.d_un.d_val;
	}
	walk->count++;
	return walk->tag != DT_NULL;
}

uint64_t cw_dynamic_find(struct cw_dynamic_walk walk, uint64_t tag)
{
	while (cw_dynamic_next(&walk))
		if (walk.tag == tag)
			return walk.value;
	return 0;
}

uint64_t cw_dynamic_value(const struct cw_elf_file *file, uint64_t tag)
{
	return cw_dynamic_find((struct cw_dynamic_walk){ .file = file }, tag);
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
