#include "runtimes/go/names.h"

#include "base/util.h"

#include <ctype.h>
#include <string.h>

size_t cw_go_unnumbered_length(const char *function)
{
	static const char *const marks[] = { ".func", ".gowrap", ".deferwrap", "-range", ".init." };
	const char *package = strrchr(function, '/');
	size_t length = strlen(function);

	/* A closure's mark follows a function's name, and so the dot after its package's. */
	const char *name = strchr(package ? package : function, '.');
	for (size_t i = 0; name && i < CW_COUNT(marks); i++) {
		bool is_closure = marks[i][strlen(marks[i]) - 1] != '.';
		const char *mark = strstr(name + is_closure, marks[i]);
		if (mark && isdigit((unsigned char)mark[strlen(marks[i])]))
			length = CW_MIN(length,
					(size_t)(mark - function) + strlen(marks[i]) - !is_closure);
	}
	return length;
}
