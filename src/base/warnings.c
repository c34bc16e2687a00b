#include "base/warnings.h"

#include <string.h>

enum {
	MAX_WARNINGS = 256
};

void cw_warn(struct cw_warnings *warnings, const char *format, ...)
{
	CW_SCOPED_ARENA(scratch);
	va_list arguments;

	if (warnings->list.count >= MAX_WARNINGS)
		return;
	va_start(arguments, format);
	const char *text = cw_arena_vprintf(&scratch, format, arguments);
	va_end(arguments);
	CW_EACH (earlier, warnings->list)
		if (text && strcmp(*earlier, text) == 0)
			return;

	text = cw_arena_strdup(&warnings->arena, text);
	if (text)
		cw_vector_push(&warnings->list, text);
}

void cw_warnings_deinit(struct cw_warnings *warnings)
{
	cw_vector_deinit(&warnings->list);
	cw_arena_deinit(&warnings->arena);
}
