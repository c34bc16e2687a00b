#include "loaders/saved.h"

#include "base/words.h"
#include "loaders/bundle.h"
#include "loaders/coredumpctl.h"
#include "loaders/file_kind.h"
#include "loaders/saved_json.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	READ_STEP = 1 << 16,
};

typedef CW_VECTOR(uint8_t) buffer;

/* Reads on until the buffer has more than `limit` bytes, or the input ends. */
static bool read_more(int fd, buffer *bytes, size_t limit, struct cw_error *error)
{
	while (bytes->count <= limit) {
		if (!cw_vector_reserve(bytes, READ_STEP))
			return cw_fail_memory(error);

		ssize_t got = read(fd, bytes->items + bytes->count, READ_STEP);
		if (got < 0 && errno != EINTR)
			return cw_fail_errno(error, "cannot read");
		if (!got)
			break;
		bytes->count += got > 0 ? (size_t)got : 0;
	}
	return true;
}

/* Without what surrounds a report that was copied from an issue. */
static struct cw_bytes unfenced(struct cw_bytes text)
{
	cw_take_prefix(&text, CW_BYTE_ORDER_MARK);
	text = cw_trimmed(text);
	if (cw_take_prefix(&text, "```")) {
		cw_take_line(&text);
		cw_take_suffix(&text, "```");
	}
	return cw_trimmed(text);
}

static void replace_all(buffer *text, const char *spelling, char plain)
{
	struct cw_bytes rest = { text->items, text->count }, before;

	text->count = 0;
	while (cw_take_until(&rest, spelling, &before)) {
		memmove(text->items + text->count, before.data, before.size);
		text->count += before.size;
		text->items[text->count++] = (uint8_t)plain;
	}
	memmove(text->items + text->count, rest.data, rest.size);
	text->count += rest.size;
}

/* Web pages keep indentation with no-break spaces, and rsyslog keeps a message on one line. */
static void make_spaces_plain(buffer *text)
{
	replace_all(text, "\xc2\xa0", ' ');
	replace_all(text, "#012", '\n');
}

/* Which kind the first bytes allow, so that no large file of another kind is read to its end. */
static unsigned possible_kind(struct cw_bytes head)
{
	struct cw_bytes before;

	if (head.size && memchr(head.data, '\0', head.size))
		return cw_file_kind(head) == CW_FILE_OTHER && cw_may_be_bundle(head)
			       ? CW_SAVED_BUNDLE
			       : 0;
	head = unfenced(head);
	if (cw_take_prefix(&head, "{"))
		return CW_SAVED_JSON;
	return cw_take_until(&head, "PID:", &before) ||
			       cw_take_until(&head, "Stack trace of thread", &before) ||
			       cw_take_until(&head, "dumped core", &before)
		       ? CW_SAVED_COREDUMPCTL
		       : 0;
}

static bool parse(struct cw_bytes bytes, unsigned kind, const char *path, struct cw_saved *saved,
		  struct cw_error *error)
{
	struct cw_bytes rest = bytes, before;

	if (kind == CW_SAVED_BUNDLE)
		return cw_read_bundle(bytes, path, saved, error);
	if (kind == CW_SAVED_JSON && !cw_take_until(&rest, "corewalk.report", &before))
		return cw_fail(error, CW_NOT_A_DUMP, "it is JSON, but not a report of corewalk");
	if (kind == CW_SAVED_JSON)
		return cw_report_from_json_text(unfenced(bytes), &saved->report, error);
	if (!cw_report_from_coredumpctl(bytes, &saved->report, error))
		return false;
	saved->report->dump.path = cw_arena_strdup(&saved->report->arena, path);
	return true;
}

static bool load(int fd, const char *path, unsigned kinds, buffer *bytes, struct cw_saved *saved,
		 struct cw_error *error)
{
	if (!read_more(fd, bytes, READ_STEP, error))
		return false;

	unsigned kind = possible_kind((struct cw_bytes){ bytes->items, bytes->count }) & kinds;
	if (!kind)
		return cw_fail(
			error, CW_NOT_A_DUMP,
			"it is neither a JSON report, a bundle nor the output of coredumpctl info");
	if (!read_more(fd, bytes, CW_MAX_SAVED_SIZE, error))
		return false;
	if (bytes->count > CW_MAX_SAVED_SIZE)
		return cw_fail(error, CW_NOT_A_DUMP, "it is too large for a saved report");
	if (kind == CW_SAVED_COREDUMPCTL)
		make_spaces_plain(bytes);
	return parse((struct cw_bytes){ bytes->items, bytes->count }, kind, path, saved, error);
}

bool cw_load_saved(int fd, const char *name, unsigned kinds, struct cw_saved *saved,
		   struct cw_error *error)
{
	buffer bytes = { 0 };
	bool ok = load(fd, name, kinds, &bytes, saved, error);

	cw_vector_deinit(&bytes);
	return ok;
}

bool cw_pipe_has_saved(int fd, unsigned kinds)
{
	buffer head = { 0 };
	int copy[2];

	if (pipe2(copy, O_CLOEXEC) != 0)
		return false;

	bool copied = tee(fd, copy[1], READ_STEP, 0) > 0;
	close(copy[1]);
	bool has = copied && read_more(copy[0], &head, READ_STEP, NULL) &&
		   (possible_kind((struct cw_bytes){ head.items, head.count }) & kinds);
	close(copy[0]);
	cw_vector_deinit(&head);
	return has;
}

void cw_saved_deinit(struct cw_saved *saved)
{
	cw_report_destroy(saved->report);
	cw_dump_destroy(saved->dump);
	*saved = (struct cw_saved){ 0 };
}
