#include "modules/find/download_log.h"

#include "base/file.h"
#include "base/text_scan.h"

#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_LOG_SIZE = 1 << 20
};

static const char *copy_text(struct cw_arena *arena, struct cw_bytes text)
{
	return cw_arena_strndup(arena, (const char *)text.data, text.size);
}

/*
 * Each server has a line "server response TEXT", and most a further one, "url NUMBER DETAIL". Both
 * texts are libcurl's. NULL if they tell of no failure.
 */
static const char *describe_failure(struct cw_arena *arena, struct cw_bytes response,
				    struct cw_bytes next_line)
{
	static const char http_error[] = "returned error: ";
	const char *text = copy_text(arena, response), *detail = copy_text(arena, next_line);
	const char *status = detail ? strstr(detail, http_error) : NULL;

	/* Only a missing file fails for a file:// URL. */
	if (!text || strcmp(text, "No error") == 0 || strstr(text, "file://"))
		return NULL;
	if (!status)
		return text;

	long number = strtol(status + strlen(http_error), NULL, 10);
	return number == 404 || number == 410 ? NULL : cw_arena_printf(arena, "HTTP %ld", number);
}

struct cw_download_log cw_download_log_read(int fd, struct cw_arena *arena)
{
	struct cw_download_log log = { 0 };
	struct stat status;
	size_t size = fstat(fd, &status) == 0 ? (size_t)CW_MIN(status.st_size, MAX_LOG_SIZE) : 0;
	uint8_t *buffer = cw_arena_alloc(arena, size, 1);
	struct cw_bytes text = { buffer, buffer ? cw_read_at(fd, buffer, size, 0) : 0 };

	if (getenv(DEBUGINFOD_VERBOSE_ENV_VAR))
		(void)!write(STDERR_FILENO, text.data, text.size);
	while (text.size) {
		struct cw_bytes line = cw_take_line(&text), rest = text;

		if (!log.cache && cw_take_prefix(&line, "checking cache dir "))
			log.cache = copy_text(arena, line);
		else if (!log.failure && cw_take_prefix(&line, "server response "))
			log.failure = describe_failure(arena, line, cw_take_line(&rest));
	}
	return log;
}
