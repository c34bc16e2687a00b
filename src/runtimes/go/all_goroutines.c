#include "runtimes/go/all_goroutines.h"

#include "modules/elf_file.h"
#include "runtimes/go/scheduler.h"

enum {
	SLICE_WORDS = 3,
	MAX_CAPACITY = 1 << 28,
	MAX_SEARCHED_BYTES = 256 << 20,
	CHUNK_BYTES = 4096,
};

static bool has_goroutine_at(struct cw_space *space, uint64_t items, uint64_t index)
{
	return cw_go_is_goroutine(space, cw_dump_word_at(space->dump, items, (int64_t)index));
}

static bool may_be_slice(const uint8_t *bytes, const struct cw_dump *dump)
{
	uint64_t count = cw_load(bytes + dump->word, dump->word, dump->big_endian);
	uint64_t capacity = cw_load(bytes + (size_t)2 * dump->word, dump->word, dump->big_endian);

	/* The main goroutine is never alone, and the slice at most doubles as it grows. */
	return count > 1 && count <= capacity && capacity <= MAX_CAPACITY && capacity / 4 <= count;
}

static bool read_list(struct cw_space *space, uint64_t slice, struct cw_go_list *ret)
{
	struct cw_dump *dump = space->dump;
	uint64_t items = cw_dump_word_at(dump, slice, 0), count = cw_dump_word_at(dump, slice, 1);
	/* Both ends are read at once, since each miss costs a compressed dump another pass. */
	bool starts_well = has_goroutine_at(space, items, 0);
	bool ends_well = has_goroutine_at(space, items, count - 1);

	*ret = (struct cw_go_list){ items, count };
	return cw_dump_word_at(dump, slice, 2) && starts_well && ends_well;
}

/* Returns the slice's address, or 0. A shrunk dump has only pieces of the range. */
static uint64_t search(struct cw_space *space, struct cw_range variables)
{
	struct cw_dump *dump = space->dump;
	size_t slice_size = (size_t)SLICE_WORDS * dump->word;
	uint8_t bytes[CHUNK_BYTES];
	struct cw_go_list list;
	struct cw_range dumped;

	for (uint64_t at = variables.start; cw_dump_next_range(dump, at, &dumped);) {
		at = CW_MAX(at, dumped.start);
		at += -at % dump->word;
		if (!cw_range_has(variables, at))
			break;

		size_t size = cw_dump_read(dump, at, bytes, sizeof(bytes)), done = 0;
		for (; done + slice_size <= size; done += dump->word)
			if (may_be_slice(bytes + done, dump) && read_list(space, at + done, &list))
				return at + done;
		at = size == sizeof(bytes)
			     ? at + done
			     : CW_MIN(at + sizeof(bytes), CW_MAX(dumped.end, at + size));
	}
	return 0;
}

/* The slice is among the variables that start out as zeros. */
static struct cw_range zeroed_variables(const struct cw_elf_file *file)
{
	const struct cw_section *section = cw_elf_section(file, ".bss");

	if (section)
		return cw_range_around(section->address, 0, section->size);
	CW_EACH (segment, file->segments)
		if (segment->type == PT_LOAD && (segment->flags & PF_W) &&
		    segment->memory_size > segment->file_size)
			return (struct cw_range){ segment->address + segment->file_size,
						  segment->address + segment->memory_size };
	return (struct cw_range){ 0 };
}

bool cw_go_find_all_goroutines(struct cw_space *space, struct cw_module *module,
			       struct cw_go_list *ret)
{
	struct cw_range linked = zeroed_variables(cw_module_file(space, module));
	bool recording = space->dump->recording;

	/* A shrunk dump must keep the way to the answer, but not all that was tried before. */
	space->dump->recording = false;
	uint64_t slice = search(
		space, cw_range_around(linked.start + module->bias, 0,
				       CW_MIN(linked.end - linked.start, MAX_SEARCHED_BYTES)));
	space->dump->recording = recording;
	return slice && read_list(space, slice, ret);
}
