#include "loaders/process_facts.h"

#include "base/cursor.h"
#include "dump/limits.h"

#include <elf.h>

bool cw_dump_has_room_for_thread(struct cw_dump *dump)
{
	if (dump->threads.count < CW_MAX_THREADS)
		return true;
	cw_warn(&dump->warnings, "only the first %d threads were read", CW_MAX_THREADS);
	return false;
}

struct cw_siginfo cw_bare_signal(const struct cw_dump *dump, int number)
{
	return (struct cw_siginfo){ .number = number,
				    .signal = cw_signal_meaning(cw_dump_signals(dump), number) };
}

void cw_set_cmdline(struct cw_dump *dump, struct cw_bytes arguments)
{
	size_t size = arguments.size;

	while (size && (arguments.data[size - 1] == ' ' || arguments.data[size - 1] == '\0'))
		size--;

	char *text = size ? CW_NEW(&dump->arena, char, size + 1) : NULL;
	for (size_t i = 0; text && i < size; i++)
		text[i] = (char)(arguments.data[i] ? arguments.data[i] : ' ');
	dump->cmdline = text;
}

bool cw_parse_auxv(struct cw_dump *dump, struct cw_bytes bytes)
{
	struct cw_cursor cursor = cw_cursor_over(bytes, dump->big_endian);

	while (dump->auxv.count < CW_MAX_AUXV_ENTRIES) {
		struct cw_auxv_entry entry;

		entry.type = cw_take(&cursor, dump->word);
		entry.value = cw_take(&cursor, dump->word);
		if (cursor.failed || entry.type == AT_NULL)
			break;
		if (!cw_vector_push(&dump->auxv, entry))
			return false;
	}
	return true;
}
