#include "fake_dump.h"

#include "unit.h"

#include <lzma.h>
#include <string.h>

void fake_poke_bytes(struct fake_file *file, size_t at, const void *bytes, size_t size)
{
	if (at + size > file->size) {
		uint8_t *grown = realloc(file->bytes, at + size);
		if (!grown)
			abort();
		memset(grown + file->size, 0, at + size - file->size);
		*file = (struct fake_file){ grown, at + size, file->big_endian };
	}
	memcpy(file->bytes + at, bytes, size);
}

void fake_poke(struct fake_file *file, size_t at, size_t width, uint64_t value)
{
	uint8_t bytes[8];

	for (size_t i = 0; i < width; i++)
		bytes[i] = (uint8_t)(value >> 8 * (file->big_endian ? width - 1 - i : i));
	fake_poke_bytes(file, at, bytes, width);
}

struct cw_dump *fake_load(const struct fake_file *file, size_t size, struct cw_error *error)
{
	const struct cw_load_options options = { 0 };
	struct cw_dump *dump = NULL;

	cw_load_dump_bytes((struct cw_bytes){ file->bytes, size }, "fake", &options, &dump, error);
	return dump;
}

struct cw_dump *fake_load_compressed(const struct fake_file *file, size_t budget)
{
	const struct cw_load_options options = { .stream_budget = budget };
	size_t room = lzma_stream_buffer_bound(file->size);
	uint8_t *packed = malloc(room);
	struct cw_dump *dump = NULL;
	size_t size = 0;

	if (lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, file->bytes, file->size, packed,
				    &size, room) == LZMA_OK)
		cw_load_dump_bytes((struct cw_bytes){ packed, size }, "fake", &options, &dump,
				   NULL);
	free(packed);
	return dump;
}

bool fake_has_warning(const struct cw_dump *dump, const char *words)
{
	CW_EACH (warning, dump->warnings.list)
		if (strstr(*warning, words))
			return true;
	return false;
}

uint64_t fake_register(const struct cw_dump *dump, size_t thread, const char *name)
{
	const struct cw_regs *regs = &dump->threads.items[thread].regs;

	for (unsigned reg = 0; reg < dump->arch->register_count; reg++)
		if (strcmp(dump->arch->registers[reg].name, name) == 0 && cw_regs_has(regs, reg))
			return regs->value[reg];
	return UINT64_MAX;
}

/* What the layers above rely on, whatever the file held. */
static bool loads_soundly(const struct fake_file *file, size_t size)
{
	struct cw_error error = { 0 };
	struct cw_dump *dump = fake_load(file, size, &error);
	uint64_t end = 0;
	uint64_t byte;

	if (!dump) {
		CU_ASSERT(error.code != CW_OK && error.code != CW_NO_MEMORY && error.message[0]);
		return false;
	}
	CW_EACH (mapping, dump->mappings) {
		CU_ASSERT(end <= mapping->range.start && mapping->range.start < mapping->range.end);
		end = mapping->range.end;
	}
	for (struct cw_range range = { 0 }; cw_dump_next_range(dump, range.end, &range);)
		CU_ASSERT(cw_dump_read_number(dump, range.end - 1, 1, &byte));
	cw_dump_destroy(dump);
	return true;
}

size_t fake_load_all_damaged(struct fake_file *file)
{
	size_t loaded = 0;

	for (size_t at = 0; at < file->size; at++) {
		loaded += loads_soundly(file, at);
		file->bytes[at] ^= 0xff;
		loaded += loads_soundly(file, file->size);
		file->bytes[at] ^= 0xff;
	}
	return loaded;
}
