#include "base/text_file.h"

#include "base/text.h"
#include "base/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *read_stream(FILE *stream, const char *path, struct cw_arena *arena,
			 struct cw_error *error)
{
	static const char mark[] = CW_BYTE_ORDER_MARK;
	char *buffer = NULL, *text = NULL;
	size_t capacity = 0;
	ssize_t length = getdelim(&buffer, &capacity, '\0', stream);
	const char *start = length > 0 ? buffer : "";

	if (cw_starts_with(start, mark))
		start += strlen(mark);
	if (length < 0 && !feof(stream))
		cw_error_set_errno(error, "cannot read %s", path);
	else if (length > 0 && !buffer[length - 1])
		cw_error_set(error, CW_USAGE, "%s is not UTF-8 text: it holds a NUL byte", path);
	else if (!(text = cw_arena_strdup(arena, start)))
		cw_error_set(error, CW_NO_MEMORY, "out of memory");
	free(buffer);
	return text;
}

char *cw_read_text_file(const char *path, struct cw_arena *arena, struct cw_error *error)
{
	if (strcmp(path, "-") == 0)
		return read_stream(stdin, "standard input", arena, error);

	FILE *stream = fopen(path, "re");
	if (!stream) {
		cw_error_set_errno(error, "cannot read %s", path);
		return NULL;
	}
	char *text = read_stream(stream, path, arena, error);
	fclose(stream);
	return text;
}
