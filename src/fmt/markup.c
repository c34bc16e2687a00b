#include "fmt/markup.h"

#include <stdarg.h>
#include <string.h>

void cw_markup_text(FILE *out, const char *text, size_t length)
{
	static const char special[] = "&<>\"'";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&#39;" };

	for (size_t i = 0; i < length; i++) {
		const char *found = text[i] ? strchr(special, text[i]) : NULL;
		if (found)
			fputs(entities[found - special], out);
		else
			fputc(text[i], out);
	}
}

void cw_markup(FILE *out, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	for (const char *slot; (slot = strstr(pattern, "%s")); pattern = slot + 2) {
		const char *text = va_arg(arguments, const char *);
		fwrite(pattern, 1, (size_t)(slot - pattern), out);
		cw_markup_text(out, text, strlen(text));
	}
	va_end(arguments);
	fputs(pattern, out);
}
