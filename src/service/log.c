#include "service/log.h"

#include "fmt/clean_text.h"

#include <stdio.h>

void cw_vlog(const char *format, va_list arguments)
{
	CW_SCOPED_ARENA(arena);
	const char *text = cw_arena_vprintf(&arena, format, arguments);

	fprintf(stderr, "corewalk: %s\n", text ? cw_printable(&arena, text) : "out of memory");
}

void cw_log(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	cw_vlog(format, arguments);
	va_end(arguments);
}
