/* Quotes the source lines around the crash. */
#include "analysis/passes.h"

#include "base/file.h"
#include "base/words.h"

#include <string.h>
#include <unistd.h>

enum {
	QUOTED_FRAMES = 3,
	SEARCHED_FRAMES = 64,
	MAX_FILE = 64 * 1024 * 1024,
	MAX_LINE = 240,
	TAB_WIDTH = 8,
};

/* What follows `folder` in `path`, or NULL if the path is not under it. */
static const char *path_under(const char *folder, const char *path)
{
	size_t length = strlen(folder);

	while (length && folder[length - 1] == '/')
		length--;
	/* "." stands for every relative path, however the compiler spelled it. */
	if (length == 1 && *folder == '.' && *path != '/')
		return path;
	if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

static int open_source(const struct cw_trace_options *options, const char *path)
{
	CW_SCOPED_ARENA(scratch);

	for (size_t i = 0; i < options->source_map_count; i++) {
		const char *rest = path_under(options->source_maps[i].from, path);
		const char *to = options->source_maps[i].to;
		const char *mapped =
			rest ? cw_arena_printf(&scratch, "%s%s%s", to, *rest ? "/" : "", rest)
			     : NULL;
		int fd = mapped ? cw_open_regular(CW_HOST_ROOT, mapped) : -1;

		if (fd >= 0)
			return fd;
	}
	return cw_open_regular(CW_HOST_ROOT, path);
}

/* One line without its end or tabs, cut to fit; false at the end of the file. */
static bool read_line(FILE *file, size_t *budget, char line[MAX_LINE + 1])
{
	size_t length = 0;
	bool is_first = *budget == MAX_FILE;
	int byte = EOF;

	while (*budget && (--*budget, byte = getc_unlocked(file)) != EOF && byte != '\n') {
		size_t width = byte == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 1;

		while (width-- && length < MAX_LINE)
			line[length++] = (char)(byte == '\t' ? ' ' : byte);
		if (is_first && length == 3 && !memcmp(line, CW_BYTE_ORDER_MARK, 3))
			length = 0;
	}
	if (length && line[length - 1] == '\r')
		length--;
	line[length] = '\0';
	return length || byte == '\n';
}

/* False if the file ends before the frame's line: then it is not the one that was built. */
static bool quote(struct cw_report *report, struct cw_frame *frame, FILE *file, unsigned around)
{
	uint32_t wanted = frame->site->line, first = wanted > around ? wanted - around : 1;
	struct cw_source_line *lines =
		CW_NEW(&report->arena, struct cw_source_line, 2 * around + 1);
	size_t count = 0, budget = MAX_FILE;
	char line[MAX_LINE + 1];

	for (uint32_t number = 1;
	     lines && number <= (uint64_t)wanted + around && read_line(file, &budget, line);
	     number++) {
		if (number >= first)
			lines[count++] =
				(struct cw_source_line){ number,
							 cw_arena_strdup(&report->arena, line) };
	}
	struct cw_frame_details *details =
		first + count > wanted ? cw_frame_details(report, frame) : NULL;
	if (!details)
		return false;
	details->source.items = lines;
	details->source.count = count;
	return true;
}

static bool quote_frame(struct cw_report *report, const struct cw_trace_options *options,
			struct cw_frame *frame)
{
	int fd = open_source(options, frame->site->file);
	FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;

	if (!file) {
		if (fd >= 0)
			close(fd);
		return false;
	}
	bool quoted = quote(report, frame, file, options->source_lines);
	fclose(file);
	if (!quoted)
		cw_warn(&report->warnings, "%s has no line %u: it has changed since the build",
			frame->site->file, frame->site->line);
	return quoted;
}

/* The program's own file makes a better example than one of the C library's. */
static void warn_of_no_source(struct cw_report *report, const struct cw_frame *frames, size_t count)
{
	const char *exe = report->process.exe ? strrchr(report->process.exe, '/') : NULL;
	const char *example = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct cw_site *site = frames[i].site;
		bool is_own = exe && site->module && !strcmp(site->module, exe + 1);

		if (site->file && (is_own || !example))
			example = site->file;
		if (site->file && is_own)
			break;
	}
	if (example)
		cw_warn(&report->warnings,
			"no source was found for %s; --source-map FROM=TO says where it is now",
			example);
	else
		cw_warn(&report->warnings,
			"no source can be shown: no frame near the crash has a line");
}

void cw_quote_source(struct cw_report *report, const struct cw_trace_options *options)
{
	struct cw_report_thread *thread = cw_report_crashed_thread(report);
	size_t first = thread ? report->crash.origin_frame : 0, quoted = 0;

	if (!thread && report->threads.count)
		thread = &report->threads.items[0];
	if (!thread || !options->source_lines || first >= thread->frames.count)
		return;

	struct cw_frame *frames = thread->frames.items + first;
	size_t count = CW_MIN(thread->frames.count - first, SEARCHED_FRAMES);
	for (size_t i = 0; i < count && quoted < QUOTED_FRAMES; i++) {
		if (frames[i].site->file && frames[i].site->line)
			quoted += quote_frame(report, options, &frames[i]);
	}
	if (!quoted)
		warn_of_no_source(report, frames, count);
}
