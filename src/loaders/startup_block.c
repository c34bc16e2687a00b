#include "loaders/startup_block.h"

#include "dump/process_layout.h"
#include "loaders/process_facts.h"

#include <elf.h>
#include <string.h>

enum {
	MAX_AUXV_SIZE = 1024,
	AUXV_TYPE_LIMIT = 64,
	/* No pointer is smaller, which tells argc from them. */
	MAX_ARGUMENTS = 32768,
	MAX_ARGUMENT_SIZE = 128 << 10,
};

static bool is_auxv_type(uint64_t value)
{
	return value && value < AUXV_TYPE_LIMIT;
}

/* The vector gives itself away by its entry for the random bytes, which points just past it. */
static uint64_t find_auxv(struct cw_dump *dump, struct cw_range within)
{
	uint64_t word = dump->word;
	uint64_t at = within.end - within.end % word;

	for (; at > within.start; at -= word)
		if (cw_dump_word_at(dump, at, -2) == AT_RANDOM &&
		    cw_dump_word_at(dump, at, -1) - at < MAX_AUXV_SIZE)
			break;
	while (at > within.start && is_auxv_type(cw_dump_word_at(dump, at, -2)))
		at -= 2 * word;
	return at > within.start && !cw_dump_word_at(dump, at, -1) ? at : 0;
}

/* From the main thread's stack pointer on, as far as memory was dumped without a break. */
static struct cw_range find_main_stack(struct cw_dump *dump)
{
	struct cw_range stack = { 0 }, next;
	uint64_t sp;

	CW_EACH (thread, dump->threads)
		if (thread->tid == dump->pid && cw_thread_sp(dump, thread, &sp))
			cw_dump_next_range(dump, sp, &stack);
	while (stack.end && cw_dump_next_range(dump, stack.end, &next) && next.start == stack.end)
		stack.end = next.end;
	return stack;
}

void cw_read_auxv_from_stack(struct cw_dump *dump)
{
	uint8_t bytes[MAX_AUXV_SIZE];
	struct cw_range stack = find_main_stack(dump);
	struct cw_range base = cw_range_around(stack.end, CW_MAX_STARTUP_SIZE, 0);
	uint64_t auxv = find_auxv(dump, cw_range_overlap(stack, base));
	size_t size = auxv ? cw_dump_read(dump, auxv, bytes, sizeof(bytes)) : 0;

	cw_parse_auxv(dump, (struct cw_bytes){ bytes, size });
}

struct arguments {
	uint64_t count;
	uint64_t first, last; /* the lowest and highest pointers: getopt may have shuffled them */
};

/* Walks down over envp and argv, to argc. */
static bool find_arguments(struct cw_dump *dump, uint64_t auxv, struct arguments *ret)
{
	const struct arguments none = { .first = UINT64_MAX };

	*ret = none;
	for (int index = -1; index > -2 * MAX_ARGUMENTS; index--) {
		uint64_t value = cw_dump_word_at(dump, auxv, index);

		if (!value)
			*ret = none;
		else if (value < MAX_ARGUMENTS)
			return value == ret->count;
		else
			*ret = (struct arguments){ ret->count + 1, CW_MIN(ret->first, value),
						   CW_MAX(ret->last, value) };
	}
	return false;
}

/* Empty unless all was dumped. More strings than arguments would reach into the environment. */
static struct cw_bytes read_strings(struct cw_dump *dump, struct arguments arguments,
				    struct cw_arena *arena)
{
	size_t last = (size_t)(arguments.last - arguments.first);
	uint8_t *text = CW_NEW(arena, uint8_t, last + MAX_ARGUMENT_SIZE);
	size_t size =
		text ? cw_dump_read(dump, arguments.first, text, last + MAX_ARGUMENT_SIZE) : 0;
	uint64_t strings = 0;

	for (size_t i = 0; i < size && strings < arguments.count; i++) {
		if (!text[i] && i >= last)
			return (struct cw_bytes){ text, i };
		strings += i && !text[i] && text[i - 1];
	}
	return (struct cw_bytes){ 0 };
}

/* The arguments' strings and their address; empty unless the stack still shows them all. */
static struct cw_bytes read_arguments(struct cw_dump *dump, struct cw_arena *arena,
				      uint64_t *address)
{
	struct arguments arguments;
	uint64_t random;

	if (!cw_dump_auxv(dump, AT_RANDOM, &random))
		return (struct cw_bytes){ 0 };

	uint64_t auxv = find_auxv(dump, cw_range_around(random, MAX_AUXV_SIZE, 0));
	struct cw_range strings = cw_range_around(random, 0, CW_MAX_STARTUP_SIZE);
	if (!auxv || !find_arguments(dump, auxv, &arguments) ||
	    !cw_range_has(strings, arguments.first) || !cw_range_has(strings, arguments.last))
		return (struct cw_bytes){ 0 };
	*address = arguments.first;
	return read_strings(dump, arguments, arena);
}

const char *cw_cmdline_from_stack(struct cw_dump *dump)
{
	CW_SCOPED_ARENA(scratch);
	uint64_t address;

	return cw_join_arguments(dump, read_arguments(dump, &scratch, &address));
}

struct cw_range cw_initial_environment(struct cw_dump *dump)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_range strings = cw_environment_range(dump);
	uint64_t address = 0;

	if (dump->environment.end || !dump->cmdline || !strchr(dump->cmdline, '='))
		return strings;

	uint64_t size = read_arguments(dump, &scratch, &address).size;
	if (size && cw_range_has(strings, address + size))
		strings.start = address + size + 1;
	return strings;
}
