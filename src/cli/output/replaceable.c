#include "cli/output/replaceable.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text_file.h"
#include "base/text_scan.h"
#include "loaders/io/file_kind.h"
#include "loaders/load.h"

#include <elf.h>
#include <errno.h>
#include <unistd.h>

enum {
	HEAD_SIZE = 4096,
};

static bool starts_with(struct cw_bytes head, const char *prefix)
{
	return cw_take_prefix(&head, prefix);
}

static bool is_text(struct cw_bytes head)
{
	for (size_t i = 0; i < head.size; i++)
		if (head.data[i] < '\a')
			return false;
	return true;
}

static bool is_json_of(struct cw_bytes head, const char *schema)
{
	struct cw_bytes before;

	head = cw_skip_byte_order_mark(head);
	if (!starts_with(cw_trimmed(head), "{") || !cw_take_until(&head, "\"schema\"", &before) ||
	    !cw_take_until(&head, "\"", &before))
		return false;
	return starts_with(head, schema);
}

static bool is_program(struct cw_bytes head)
{
	return cw_file_kind(head) == CW_FILE_ELF && head.size >= EI_NIDENT + 2 &&
	       cw_load(head.data + EI_NIDENT, 2, head.data[EI_DATA] == ELFDATA2MSB) != ET_CORE;
}

/* The file is not compressed, so loading it reads only its headers. */
static bool is_own_dump(int fd, const char *path)
{
	struct cw_dump *dump = NULL;
	struct cw_error error;
	bool is_own = cw_load_dump_fd(fd, path, &(struct cw_load_options){ 0 }, &dump, &error) &&
		      dump->is_own;

	cw_dump_destroy(dump);
	return is_own;
}

/* Corewalk compresses no dump, so a compressed file needs no decoding to be someone else's. */
static bool is_earlier_output(int fd, const char *path, struct cw_bytes head,
			      enum cw_output_kind kind)
{
	switch (cw_file_kind(head)) {
	case CW_FILE_ELF:
		return kind == CW_OUTPUT_CORE && is_own_dump(fd, path);
	case CW_FILE_MINIDUMP:
		return kind == CW_OUTPUT_MINIDUMP && is_own_dump(fd, path);
	default:
		return kind == CW_OUTPUT_BUNDLE && cw_begins_as_bundle(fd);
	}
}

/* What the file is, if it must stay; otherwise NULL. */
static const char *reason_to_keep(int fd, const char *path, enum cw_output_kind kind)
{
	uint8_t buffer[HEAD_SIZE];
	struct cw_bytes head = { buffer, cw_read_at(fd, buffer, sizeof(buffer), 0) };
	bool is_report = kind == CW_OUTPUT_REPORT;

	if (is_program(head) || starts_with(head, "#!"))
		return "a program or library";
	if (starts_with(head, "ProblemType: "))
		return "a dump, in an Apport report";
	if (starts_with(head, "MODULE "))
		return "a Breakpad symbol file";
	if (is_text(head))
		return !is_report && is_json_of(head, "corewalk.") ? "a saved report" : NULL;
	if (is_earlier_output(fd, path, head, kind))
		return NULL;
	return is_report ? "a dump or other binary file" : "another dump or binary file";
}

bool cw_check_replaceable(const char *path, enum cw_output_kind kind, struct cw_error *error)
{
	int fd = cw_open_regular(CW_HOST_ROOT, path);

	if (fd < 0 && errno == EINVAL)
		return cw_fail(error, CW_USAGE, "cannot create %s: not a regular file", path);
	if (fd < 0)
		return errno == ENOENT || cw_fail_errno(error, "cannot see what %s holds", path);

	const char *reason = reason_to_keep(fd, path, kind);
	close(fd);
	return !reason ||
	       cw_fail(error, CW_USAGE, "%s is %s: remove it, or name another file to write", path,
		       reason);
}

bool cw_is_triage_report(const char *path)
{
	uint8_t buffer[HEAD_SIZE];
	int fd = cw_open_regular(CW_HOST_ROOT, path);

	if (fd < 0)
		return false;

	struct cw_bytes head = { buffer, cw_read_at(fd, buffer, sizeof(buffer), 0) };
	close(fd);
	return is_json_of(head, "corewalk.triage/");
}
