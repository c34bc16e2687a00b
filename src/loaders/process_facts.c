#include "loaders/process_facts.h"

#include "base/cursor.h"
#include "base/text_scan.h"
#include "dump/limits.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

bool cw_dump_has_room_for_thread(struct cw_dump *dump)
{
	if (dump->threads.count < CW_MAX_THREADS)
		return true;
	cw_warn(&dump->warnings, "only the first %d threads were read", CW_MAX_THREADS);
	return false;
}

struct cw_siginfo cw_bare_signal(const struct cw_dump *dump, int number)
{
	return (struct cw_siginfo){ .number = number,
				    .signal = cw_signal_meaning(cw_dump_signals(dump), number) };
}

void cw_forget_harmless_signal(struct cw_dump *dump)
{
	const uint64_t dumping = CW_BIT(CW_SIGQUIT) | CW_BIT(CW_SIGILL) | CW_BIT(CW_SIGTRAP) |
				 CW_BIT(CW_SIGABRT) | CW_BIT(CW_SIGBUS) | CW_BIT(CW_SIGFPE) |
				 CW_BIT(CW_SIGSEGV) | CW_BIT(CW_SIGXCPU) | CW_BIT(CW_SIGXFSZ) |
				 CW_BIT(CW_SIGSYS) | CW_BIT(CW_SIGEMT);

	if (!(dumping & CW_BIT(dump->signal.signal)))
		dump->signal = (struct cw_siginfo){ 0 };
}

void cw_share_main_name(struct cw_dump *dump)
{
	CW_EACH (thread, dump->threads) {
		if (thread->tid != dump->pid)
			continue;
		if (!thread->name)
			thread->name = dump->name;
		if (!dump->name)
			dump->name = thread->name;
	}
}

const char *cw_join_arguments(struct cw_dump *dump, struct cw_bytes arguments)
{
	size_t size = arguments.size;

	while (size && (arguments.data[size - 1] == ' ' || arguments.data[size - 1] == '\0'))
		size--;

	char *text = size ? CW_NEW(&dump->arena, char, size + 1) : NULL;
	for (size_t i = 0; text && i < size; i++)
		text[i] = (char)(arguments.data[i] ? arguments.data[i] : ' ');
	return text;
}

void cw_parse_auxv(struct cw_dump *dump, struct cw_bytes bytes)
{
	struct cw_cursor cursor = cw_cursor_over(bytes, dump->big_endian);

	while (dump->auxv.count < CW_MAX_AUXV_ENTRIES) {
		struct cw_auxv_entry entry;

		entry.type = cw_take(&cursor, dump->word);
		entry.value = cw_take(&cursor, dump->word);
		if (cursor.failed || entry.type == AT_NULL || !cw_vector_push(&dump->auxv, entry))
			break;
	}
}

bool cw_append_mapping(struct cw_dump *dump, struct cw_mapping mapping)
{
	size_t count = dump->mappings.count;

	if (mapping.range.start >= mapping.range.end || count >= CW_MAX_MAPPINGS ||
	    (count && mapping.range.start < dump->mappings.items[count - 1].range.end))
		return false;
	cw_vector_push(&dump->mappings, mapping);
	return true;
}

static bool parse_maps_line(struct cw_dump *dump, const char *line)
{
	struct cw_mapping mapping = { 0 };
	size_t count = dump->mappings.count;
	const char *earlier = count ? dump->mappings.items[count - 1].path : NULL;
	char access[5] = "";
	int path_at = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.range.start,
		   &mapping.range.end, access, &mapping.file_offset, &path_at) != 4 ||
	    !path_at)
		return false;
	mapping.access = (access[0] == 'r' ? CW_READ : 0) | (access[1] == 'w' ? CW_WRITE : 0) |
			 (access[2] == 'x' ? CW_EXECUTE : 0);

	/* A label such as [heap] is no path. */
	const char *path = line + path_at;
	if (earlier && strcmp(earlier, path) == 0)
		mapping.path = earlier;
	else if (*path && *path != '[')
		mapping.path = cw_arena_strdup(&dump->arena, path);
	return cw_append_mapping(dump, mapping);
}

bool cw_parse_maps(struct cw_dump *dump, const char *text)
{
	char line[4 * PATH_MAX + 256];
	bool is_sound = true;

	while (*text) {
		size_t size = strcspn(text, "\n");

		if (size >= sizeof(line)) {
			is_sound = false;
		} else if (size) {
			*(char *)mempcpy(line, text, size) = '\0';
			is_sound &= parse_maps_line(dump, line);
		}
		text += size + (text[size] == '\n');
	}
	return is_sound;
}

struct cw_bytes cw_status_field(struct cw_bytes status, const char *name)
{
	while (status.size) {
		struct cw_bytes line = status;

		if (!cw_take_until(&status, "\n", &line))
			status.size = 0;
		if (cw_take_prefix(&line, name) && cw_take_prefix(&line, ":")) {
			cw_take_prefix(&line, "\t");
			return line;
		}
	}
	return (struct cw_bytes){ 0 };
}

const char *cw_status_text(const char *status, const char *name, struct cw_arena *arena)
{
	struct cw_bytes value = cw_status_field(cw_bytes_of(status), name);

	return cw_arena_strndup(arena, (const char *)value.data, value.size);
}

uint32_t cw_status_number(const char *status, const char *name)
{
	struct cw_bytes value = cw_status_field(cw_bytes_of(status), name);

	return value.data ? (uint32_t)strtoul((const char *)value.data, NULL, 10) : 0;
}
