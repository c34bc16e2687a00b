/* Quotes the source lines around the crash. */
#include "analysis/source.h"
#include "analysis/saved_space.h"
#include "analysis/source_check.h"
#include "values/scope.h"

#include "base/file.h"
#include "base/text_file.h"
#include "base/text_scan.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	QUOTED_FRAMES = 3,
	SEARCHED_FRAMES = 64,
	MAX_FILE = 64 * 1024 * 1024,
	MAX_LINE = 240,
	TAB_WIDTH = 8,
};

struct quoting {
	struct cw_report *report;
	const struct cw_trace_options *options;
	struct cw_space *space;
	struct cw_symbols *symbols;
	struct cw_frame *chosen; /* the only one to quote, or NULL */
	bool found_a_file;
};

/* What follows `directory` in `path`, or NULL if the path is not under it. */
static const char *path_under(const char *directory, const char *path)
{
	size_t length = strlen(directory);

	while (length && directory[length - 1] == '/')
		length--;
	/* "." stands for every relative path, however the compiler spelled it. */
	if (length == 1 && *directory == '.' && *path != '/')
		return path;
	if (strncmp(path, directory, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

int cw_open_source(const struct cw_trace_options *options, const char *path)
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

/* Takes a line, and gives it without its end or tabs, cut to fit. */
static void take_line(struct cw_bytes *text, char line[MAX_LINE + 1])
{
	struct cw_bytes bytes = cw_take_source_line(text);
	size_t length = 0;

	for (size_t i = 0; i < bytes.size && length < MAX_LINE; i++) {
		bool is_tab = bytes.data[i] == '\t';
		size_t width = is_tab ? TAB_WIDTH - length % TAB_WIDTH : 1;

		while (width-- && length < MAX_LINE)
			line[length++] = (char)(is_tab ? ' ' : bytes.data[i]);
	}
	line[length] = '\0';
}

/* False if the file ends before the frame's line: then it is not the one that was built. */
static bool quote(struct cw_report *report, struct cw_frame *frame, struct cw_bytes text,
		  unsigned around)
{
	uint32_t wanted = frame->site->line, first = wanted > around ? wanted - around : 1;
	struct cw_source_line *lines =
		CW_NEW(&report->arena, struct cw_source_line, 2 * around + 1);
	size_t count = 0;
	char line[MAX_LINE + 1];

	text = cw_skip_byte_order_mark(text);
	for (uint32_t number = 1; lines && number <= (uint64_t)wanted + around && text.size;
	     number++) {
		take_line(&text, line);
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

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool is_newer_than_dump(const struct quoting *job, struct timespec modified)
{
	const char *dump = job->report->dump.path;
	struct stat status;

	return dump && !stat(dump, &status) && S_ISREG(status.st_mode) &&
	       is_later(modified, status.st_mtim);
}

/* The program may have been copied since its build, but the build came before the dump too. */
static bool is_newer_than_build(const struct quoting *job, struct cw_module *module,
				struct timespec modified)
{
	const struct cw_elf_file *program = module ? cw_module_file(job->space, module) : NULL;
	const struct cw_elf_file *debug = module ? cw_module_debug_file(job->space, module) : NULL;

	return (program && program->path && is_later(modified, program->stamp.modified)) ||
	       (debug && debug->path && is_later(modified, debug->stamp.modified)) ||
	       is_newer_than_dump(job, modified);
}

/* A small optimised function has so few positions that other lines may fit them by chance. */
static void add_function(struct cw_symbols *symbols, struct cw_module *module,
			 const struct cw_frame *frame, struct cw_source_record *record)
{
	Dwarf_Die scopes[CW_MAX_SCOPES];
	size_t count =
		cw_find_scopes(symbols, module, cw_listed_address(frame) - module->bias, scopes);

	for (size_t i = 0; i < (cw_is_inlined(frame->site) ? count : CW_MIN(count, 1)); i++) {
		const char *name = dwarf_diename(&scopes[i]);
		uint64_t line, column = 0;

		if (!name || !frame->site->function || !strstr(frame->site->function, name) ||
		    !cw_dw_number(&scopes[i], DW_AT_decl_line, &line))
			continue;
		cw_dw_number(&scopes[i], DW_AT_decl_column, &column);
		record->function = name;
		record->function_at =
			(struct cw_source_position){ (uint32_t)line, (uint32_t)column };
	}
}

/* An interpreter records no more of its source than that the function's name precedes the line. */
static bool may_quote_script(const struct quoting *job, const struct cw_site *site,
			     struct cw_bytes text, struct timespec modified)
{
	struct cw_bytes rest = text;

	if (!is_newer_than_dump(job, modified))
		return true;
	for (uint32_t number = 0; number < site->line && rest.size; number++)
		cw_take_source_line(&rest);

	bool fits = !site->function || *site->function == '<' ||
		    (text.size && memmem(text.data, text.size - rest.size, site->function,
					 strlen(site->function)));
	cw_warn(&job->report->warnings,
		fits ? "%s is newer than the dump, so its lines may have moved"
		     : "%s is not shown: it has changed since the dump",
		site->file);
	return fits;
}

/* Says why not, or what doubt is left. */
static bool may_quote(const struct quoting *job, const struct cw_frame *frame, struct cw_bytes text,
		      struct timespec modified, struct cw_arena *scratch)
{
	if (frame->site->kind == CW_FRAME_INTERPRETED)
		return may_quote_script(job, frame->site, text, modified);

	struct cw_warnings *warnings = &job->report->warnings;
	uint64_t address = cw_listed_address(frame);
	struct cw_module *module = cw_space_module_at(job->space, address);
	struct cw_source_record record = { .path = frame->site->file };
	bool is_newer = is_newer_than_build(job, module, modified);

	cw_symbols_source_record(job->symbols, module, address, &record);
	if (record.positions.count && !record.has_md5 &&
	    !cw_symbols_has_runtime_table(job->symbols, module))
		add_function(job->symbols, module, frame, &record);

	enum cw_source_match match =
		cw_check_source(text, &record, frame->site->line, is_newer, scratch);
	cw_vector_deinit(&record.positions);
	if (match == CW_SOURCE_OTHER_MD5)
		cw_warn(warnings,
			"%s is not shown: it has changed since the build, which recorded another "
			"MD5",
			record.path);
	else if (match == CW_SOURCE_MISFITS)
		cw_warn(warnings,
			"%s is not shown: its code is not where the debug information says, as "
			"when it has changed since the build",
			record.path);
	else if (match == CW_SOURCE_FITS && is_newer)
		cw_warn(warnings,
			"%s is newer than the program, but its code is still where the debug "
			"information says",
			record.path);
	else if (match == CW_SOURCE_UNCHECKED)
		cw_warn(warnings,
			"%s cannot be checked against the build without the program's debug "
			"information",
			record.path);
	return match != CW_SOURCE_OTHER_MD5 && match != CW_SOURCE_MISFITS;
}

static bool quote_frame(struct quoting *job, struct cw_frame *frame)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_report *report = job->report;
	int fd = cw_open_source(job->options, frame->site->file);
	struct stat status;

	if (fd < 0)
		return false;

	bool fits = !fstat(fd, &status) && status.st_size <= MAX_FILE;
	uint8_t *data = fits ? cw_arena_alloc(&scratch, (size_t)status.st_size + 1, 1) : NULL;
	struct cw_bytes text = { data, data ? cw_read_at(fd, data, (size_t)status.st_size, 0) : 0 };
	bool quoted = false;

	close(fd);
	job->found_a_file = true;
	if (!fits) {
		cw_warn(&report->warnings, "%s is not shown: it is larger than %d MiB",
			frame->site->file, MAX_FILE >> 20);
	} else if (data && may_quote(job, frame, text, status.st_mtim, &scratch)) {
		quoted = quote(report, frame, text, job->options->source_lines);
		if (!quoted)
			cw_warn(&report->warnings,
				"%s has no line %u: it has changed since the build",
				frame->site->file, frame->site->line);
	}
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

static size_t quote_frames(struct quoting *job, struct cw_frame *frames, size_t count, bool are_own)
{
	size_t quoted = 0;

	for (size_t i = 0; i < count && quoted < QUOTED_FRAMES; i++) {
		const struct cw_site *site = frames[i].site;

		if (site->is_own == are_own && site->file && site->line &&
		    (job->chosen || !frames[i].is_plumbing))
			quoted += quote_frame(job, &frames[i]);
	}
	return quoted;
}

static void quote_crash(struct quoting *job)
{
	struct cw_report *report = job->report;
	struct cw_report_thread *thread = cw_report_crashed_thread(report);
	size_t first = thread ? report->crash.origin_frame : 0;

	if (!thread && report->threads.count)
		thread = &report->threads.items[0];
	if (!thread || first >= thread->frames.count)
		return;

	struct cw_frame *frames = job->chosen ?: thread->frames.items + first;
	size_t count = job->chosen ? 1 : CW_MIN(thread->frames.count - first, SEARCHED_FRAMES);
	/* A library's lines are shown only where none of the program's can be. */
	if (!quote_frames(job, frames, count, true))
		quote_frames(job, frames, count, false);
	if (!job->found_a_file)
		warn_of_no_source(report, frames, count);
}

void cw_quote_source(struct cw_analysis *analysis, struct cw_frame *chosen)
{
	quote_crash(&(struct quoting){ analysis->report, analysis->options, analysis->space,
				       analysis->symbols, chosen });
}

bool cw_quote_saved_source(struct cw_report *report, const struct cw_trace_options *options,
			   struct cw_error *error)
{
	struct cw_saved_space saved = { 0 };
	struct cw_frame *chosen = NULL;
	bool ok = (!options->has_frame ||
		   cw_find_numbered_frame(report, options->frame, &chosen, error)) &&
		  cw_saved_space_init(&saved, report, options, error);

	if (ok)
		quote_crash(
			&(struct quoting){ report, options, saved.space, saved.symbols, chosen });
	cw_saved_space_deinit(&saved);
	return ok;
}
