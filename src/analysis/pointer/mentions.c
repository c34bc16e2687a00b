#include "analysis/pointer/mentions.h"

#include "analysis/source_check.h"
#include "base/file.h"
#include "base/text_scan.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_READ = 16 << 20,
};

/* The debug information chooses the path, so a report must tell nothing of a private file. */
static bool may_read(const struct stat *status)
{
	return (status->st_mode & S_IROTH) || (geteuid() && status->st_uid == geteuid());
}

struct cw_bytes cw_line_of(const struct cw_source_frame *frame, struct cw_arena *arena)
{
	int fd = frame->file && frame->line ? cw_open_regular(CW_HOST_ROOT, frame->file) : -1;
	struct cw_bytes text = { 0 };
	struct stat status;

	if (fd < 0)
		return text;

	size_t size = !fstat(fd, &status) && may_read(&status)
			      ? (size_t)CW_MIN(status.st_size, MAX_READ)
			      : 0;
	uint8_t *data = size ? cw_arena_alloc(arena, size, 1) : NULL;
	if (data)
		text = (struct cw_bytes){ data, cw_read_at(fd, data, size, 0) };
	close(fd);
	for (uint32_t number = 1; number < frame->line && text.size; number++)
		cw_take_source_line(&text);
	return text.size ? cw_take_source_line(&text) : text;
}

static bool take_name(struct cw_bytes *text, struct cw_bytes *ret)
{
	*ret = (struct cw_bytes){ text->data, 0 };
	for (; text->size && (isalnum(*text->data) || *text->data == '_' || *text->data >= 0x80);
	     text->data++, text->size--)
		ret->size++;
	return ret->size;
}

bool cw_mentions(struct cw_bytes line, const char *name)
{
	struct cw_bytes word;

	while (line.size && !cw_take_prefix(&line, "//")) {
		if (cw_take_prefix(&line, "/*")) {
			if (!cw_take_until(&line, "*/", &word))
				break;
		} else if (cw_take_prefix(&line, "\"")) {
			cw_take_until(&line, "\"", &word);
		} else if (cw_take_prefix(&line, "->") || cw_take_prefix(&line, ".")) {
			take_name(&line, &word);
		} else if (!take_name(&line, &word)) {
			line = (struct cw_bytes){ line.data + 1, line.size - 1 };
		} else if (cw_bytes_are(word, name)) {
			return true;
		}
	}
	return false;
}
