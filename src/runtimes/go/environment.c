#include "runtimes/go/environment.h"

#include "runtimes/go/table.h"

enum {
	MAX_VARIABLES = 1 << 18
};

void cw_go_environment(struct cw_space *space, struct cw_symbols *symbols, cw_variable_fn *visit,
		       void *context)
{
	struct cw_dump *dump = space->dump;
	struct cw_symbol slice = { 0 };

	if (!cw_go_table_of(symbols, space->main))
		return;
	cw_symbols_find(symbols, space->main, "syscall.envs", &slice);

	uint64_t strings = cw_dump_word_at(dump, slice.range.start, 0);
	int64_t count = (int64_t)CW_MIN(cw_dump_word_at(dump, slice.range.start, 1), MAX_VARIABLES);
	for (int64_t i = 0; i < count; i++)
		visit(context, cw_dump_word_at(dump, strings, 2 * i),
		      cw_dump_word_at(dump, strings, 2 * i + 1));
}
