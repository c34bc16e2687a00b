#include "runtimes/jit/names.h"

#include "base/text_scan.h"
#include "symbols/demangle.h"

#include <ctype.h>

static bool take_last_number(struct cw_bytes *text)
{
	size_t size = text->size;

	while (text->size && isdigit(text->data[text->size - 1]))
		text->size--;
	return text->size < size && cw_take_suffix(text, ":");
}

/* A function's name may hold spaces, as "get size" does, and so may a path. */
static bool take_v8_function(struct cw_bytes *text, struct cw_bytes *function)
{
	static const char *const script_starts[] = { " file:", " node:", " /" };
	const uint8_t *space = NULL;

	for (size_t i = 0; !space && i < CW_COUNT(script_starts); i++)
		space = memmem(text->data, text->size, script_starts[i], strlen(script_starts[i]));
	if (!space)
		space = memrchr(text->data, ' ', text->size);
	if (!space)
		return false;
	*function = (struct cw_bytes){ text->data, (size_t)(space - text->data) };
	*text = (struct cw_bytes){ space + 1, text->size - function->size - 1 };
	return true;
}

/*
 * V8 writes "JS:*parse /app/rows.js:12:3". The mark is the compiler's tier, which differs from run
 * to run, and the line is where the function begins, not where it stands.
 */
static bool read_v8_name(struct cw_source_frame *frame, struct cw_arena *arena)
{
	static const char *const kinds[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"
	};
	struct cw_bytes text = cw_bytes_of(frame->symbol), function;
	size_t kind = 0;

	while (kind < CW_COUNT(kinds) && !cw_take_prefix(&text, kinds[kind]))
		kind++;
	if (kind == CW_COUNT(kinds))
		return false;
	text = cw_bytes_of((const char *)text.data + strspn((const char *)text.data, "~^+*'"));
	for (int i = 0; i < 2; i++) {
		struct cw_bytes shorter = text;
		if (take_last_number(&shorter))
			text = shorter;
	}
	if (!take_v8_function(&text, &function))
		return false;
	cw_take_prefix(&text, "file://");
	frame->function =
		function.size ? cw_arena_strndup(arena, (const char *)function.data, function.size)
			      : "(anonymous)";
	frame->file =
		text.size ? cw_arena_strndup(arena, (const char *)text.data, text.size) : NULL;
	return true;
}

struct cw_source_frame cw_jit_name(const char *symbol, struct cw_arena *arena)
{
	struct cw_source_frame frame = { .function = symbol, .symbol = symbol };

	if (!read_v8_name(&frame, arena) && cw_is_mangled(symbol))
		frame.function = cw_function_name(arena, symbol);
	return frame;
}
