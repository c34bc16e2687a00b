#include "loaders/saved/coredumpctl.h"

#include "arch/signals.h"
#include "base/text.h"
#include "base/text_scan.h"
#include "loaders/saved/journal_lines.h"
#include "report/site_pool.h"

#include <inttypes.h>

enum {
	SYSTEMD_FRAME_LIMIT = 64,
	MAX_MODULES = 4096,
};

struct reader {
	struct cw_report *report;
	struct cw_arena *arena;
	struct cw_site_pool sites;
	CW_VECTOR(struct cw_report_module) modules;
	CW_VECTOR(struct cw_report_thread) threads;
	CW_VECTOR(struct cw_frame) frames; /* of the last thread */
	uint64_t next_number;              /* of its next frame */
	bool has_heading;                  /* the "PID:" line, which only coredumpctl prints */
};

static const char *keep(struct reader *r, struct cw_bytes text)
{
	text = cw_trimmed(text);
	if (!text.size || cw_bytes_are(text, "n/a"))
		return NULL;
	return cw_arena_strndup(r->arena, (const char *)text.data, text.size);
}

static uint32_t take_decimal(struct cw_bytes *text)
{
	struct cw_bytes word = cw_take_word(text);
	uint64_t number;

	cw_take_suffix(&word, ":");
	return cw_take_number(&word, 10, &number) && number <= INT32_MAX ? (uint32_t)number : 0;
}

/* systemd names a module by its soname where it has one, and by its path if not. */
static struct cw_report_module *module_named(struct reader *r, struct cw_bytes path)
{
	cw_take_suffix(&path, " (deleted)");

	struct cw_bytes name = path, directory;
	while (cw_take_until(&name, "/", &directory))
		continue;
	if (!name.size || cw_bytes_are(path, "n/a"))
		return NULL;

	struct cw_report_module *found = NULL;
	CW_EACH (module, r->modules)
		if (module->name && cw_bytes_are(name, module->name))
			found = module;
	if (!found) {
		struct cw_report_module module = { .name = keep(r, name), .status = "missing" };
		if (!module.name || r->modules.count == MAX_MODULES ||
		    !cw_vector_push(&r->modules, module))
			return NULL;
		found = &r->modules.items[r->modules.count - 1];
	}
	if (!found->path && name.size < path.size)
		found->path = keep(r, path);
	return found;
}

/* "deb zlib-1.2.13-1.amd64": the version starts at the first dash before a digit. */
static void read_package(struct reader *r, struct cw_bytes text, struct cw_report_module *module)
{
	cw_take_word(&text);

	struct cw_bytes name = cw_take_word(&text);
	for (size_t i = 1; i + 1 < name.size; i++) {
		if (name.data[i] == '-' && name.data[i + 1] >= '0' && name.data[i + 1] <= '9') {
			module->version =
				keep(r, (struct cw_bytes){ name.data + i + 1, name.size - i - 1 });
			name.size = i;
		}
	}
	module->package = keep(r, name);
}

/* NAME, then " with build-id ID" or "with build-id: ID", or " from PACKAGE" and ", build-id=ID". */
static void read_module(struct reader *r, struct cw_bytes line)
{
	struct cw_bytes id = line, name = line, package;
	bool has_id = cw_take_until(&id, " with build-id", &name) ||
		      cw_take_until(&id, ", build-id=", &name);

	cw_take_suffix(&name, " without build-id.");
	package = name;

	bool has_package = cw_take_until(&package, " from ", &name);
	struct cw_report_module *module = module_named(r, cw_trimmed(name));
	if (!module)
		return;
	cw_take_prefix(&id, ":");
	id = cw_take_word(&id);
	cw_take_suffix(&id, ">"); /* a pager cut the line */
	if (has_id)
		module->build_id = keep(r, id);
	if (has_package)
		read_package(r, package, module);
}

static void end_thread(struct reader *r)
{
	if (!r->threads.count)
		return;

	struct cw_report_thread *thread = &r->threads.items[r->threads.count - 1];
	thread->frames.items =
		cw_arena_copy(r->arena, r->frames.items, r->frames.count, sizeof(struct cw_frame));
	thread->frames.count = thread->frames.items ? r->frames.count : 0;
	cw_number_frames(&thread->frames);
	if (r->next_number == SYSTEMD_FRAME_LIMIT)
		thread->frames.stop = CW_STOP_LIMIT;
	r->frames.count = r->next_number = 0;
}

static void begin_thread(struct reader *r, uint32_t tid)
{
	end_thread(r);
	cw_vector_push(&r->threads,
		       (struct cw_report_thread){ .tid = tid, .frames.stop = CW_STOP_NO_CALLER });
}

/* "(libc.so.6 + 0x119877)"; before version 244, "(libc.so.6)". */
static void read_location(struct reader *r, struct cw_bytes text, struct cw_site *site)
{
	struct cw_bytes name;
	uint64_t offset = 0;

	if (!cw_take_prefix(&text, "(") || !cw_take_suffix(&text, ")"))
		return;
	if (!cw_take_until(&text, " + ", &name))
		name = text;
	else if (!cw_take_number(&text, 16, &offset) || offset > site->pc)
		return;

	struct cw_report_module *module = module_named(r, cw_trimmed(name));
	if (!module)
		return;
	site->module = module->name;
	site->offset = offset;
	if (offset && (!module->range.end || module->range.start == site->pc - offset))
		module->range = (struct cw_range){ site->pc - offset,
						   CW_MAX(module->range.end, site->pc + 1) };
}

static bool is_signal_return(const char *symbol)
{
	return symbol && (cw_starts_with(symbol, "__restore") ||
			  (cw_starts_with(symbol, "__kernel_") && strstr(symbol, "sig")));
}

/* False unless the line is like "#0  0x00007125e6d28877 epoll_wait (libc.so.6 + 0x119877)". */
static bool read_frame(struct reader *r, struct cw_bytes line)
{
	struct cw_site site = { 0 };
	struct cw_bytes before;
	uint64_t number;

	if (!r->threads.count || !cw_take_until(&line, "#", &before) ||
	    !cw_take_number(&line, 10, &number) || !cw_take_prefix(&line, "0x") ||
	    !cw_take_number(&line, 16, &site.pc))
		return false;

	struct cw_bytes symbol = cw_take_word(&line);
	if (cw_bytes_are(symbol, "in")) /* a debugger's backtrace, pasted alongside */
		return true;
	if (number < r->next_number) /* the heading of its thread is lost */
		begin_thread(r, 0);
	if (r->threads.count == 1 &&
	    !cw_take_suffix(&(struct cw_bytes){ line.data, line.size }, ")"))
		cw_warn(&r->report->warnings,
			"the line of frame #%" PRIu64 " is cut off, which may change the signature",
			number);
	site.symbol = line.size ? keep(r, symbol) : NULL; /* at the line's end it may be cut */
	site.is_signal_trampoline = is_signal_return(site.symbol);
	read_location(r, line, &site);

	const struct cw_frame *callee =
		r->frames.count ? r->frames.items + r->frames.count - 1 : NULL;
	bool after_signal = callee && callee->site->is_signal_trampoline;
	struct cw_frame frame = {
		.site = cw_site_pool_add(&r->sites, &site),
		.method = after_signal ? CW_METHOD_SIGNAL
			  : number     ? CW_METHOD_CFI
				       : CW_METHOD_CONTEXT,
		.interrupted = after_signal || !number,
		.gap = number > r->next_number,
	};
	r->next_number = number + 1;
	if (frame.site)
		cw_vector_push(&r->frames, frame);
	return true;
}

/* "1234 (app)", which may go on. */
static void read_process(struct reader *r, struct cw_bytes text, const char *end)
{
	struct cw_bytes name;

	r->report->process.pid = take_decimal(&text);
	if (!cw_take_prefix(&text, "("))
		return;
	if (end ? cw_take_until(&text, end, &name) : (name = text, cw_take_suffix(&name, ")")))
		r->report->process.name = keep(r, name);
}

static void read_heading(struct reader *r, struct cw_bytes text)
{
	read_process(r, text, NULL);
	r->has_heading = r->report->process.pid;
}

/* "11 (SEGV)", or "11/SEGV, processing..." */
static void read_signal(struct reader *r, struct cw_bytes text)
{
	struct cw_crash *crash = &r->report->crash;
	struct cw_bytes number = text, name = { 0 };

	if (cw_take_until(&text, "(", &number))
		cw_take_until(&text, ")", &name);
	else if (cw_take_until(&text, "/", &number))
		cw_take_until(&text, ",", &name);
	crash->signal = (int)take_decimal(&number);
	for (enum cw_signal signal = CW_SIGHUP; signal <= CW_SIGLOST; signal++)
		if (cw_bytes_are(name, cw_signal_name(signal) + strlen("SIG")))
			crash->signal_name = cw_signal_name(signal);
}

/* Moves to the pid in "Process 1234 (app) of user 1000 dumped core.", and returns it; or 0. */
static uint32_t take_message_start(struct cw_bytes *line)
{
	struct cw_bytes rest = *line, before;

	if (!cw_take_until(&rest, "Process ", &before))
		return 0;

	struct cw_bytes process = rest;
	uint32_t pid = take_decimal(&rest);
	if (!pid || !cw_take_until(&rest, ") of user", &before))
		return 0;
	*line = process;
	return pid;
}

static void read_message_start(struct reader *r, struct cw_bytes text)
{
	struct cw_bytes before;

	if (!r->report->process.pid)
		read_process(r, text, ") of user");
	if (cw_take_until(&text, " with signal ", &before))
		read_signal(r, text);
}

/* The journal puts a date and a sender before the message, so its lines may start anywhere. */
static void read_line(struct reader *r, struct cw_bytes line)
{
	struct cw_bytes before;

	/* A frame's symbol may end with any of the words below, as PyImport_ImportModule does. */
	if (read_frame(r, line))
		return;
	if (cw_take_prefix(&line, "PID:"))
		read_heading(r, line);
	else if (cw_take_prefix(&line, "Signal:"))
		read_signal(r, line);
	else if (cw_take_prefix(&line, "Command Line:"))
		r->report->process.cmdline = keep(r, line);
	else if (cw_take_prefix(&line, "Executable:"))
		r->report->process.exe = keep(r, line);
	else if (take_message_start(&line))
		read_message_start(r, line);
	else if (cw_take_until(&line, "Stack trace of thread ", &before))
		begin_thread(r, take_decimal(&line));
	else if (cw_take_until(&line, "Module ", &before) ||
		 cw_take_until(&line, "Found module ", &before))
		read_module(r, line);
}

/*
 * A crash starts at coredumpctl's "PID:" line or, in the journal, at a message that follows a
 * backtrace or is on another pid.
 */
static struct cw_bytes last_crash(struct cw_bytes text, size_t *count)
{
	struct cw_bytes last = text;
	uint32_t current = 0;
	bool has_heading = false, has_trace = false;

	for (struct cw_bytes rest = text; text.size; rest = text) {
		struct cw_bytes line = cw_take_line(&text), before;
		bool is_heading = cw_take_prefix(&line, "PID:");
		uint32_t pid = is_heading ? take_decimal(&line) : take_message_start(&line);

		has_trace |= cw_take_until(&line, "Stack trace of thread ", &before);
		if (!pid || (!is_heading && !has_trace && (has_heading || pid == current)))
			continue;
		if (++*count > 1 || is_heading)
			last = rest;
		current = pid;
		has_heading = is_heading;
		has_trace = false;
	}
	return last;
}

static bool has_frames(const struct reader *r, const struct cw_report_module *module)
{
	CW_EACH (thread, r->threads)
		CW_EACH (frame, thread->frames)
			if (frame->site->module && strcmp(frame->site->module, module->name) == 0)
				return true;
	return false;
}

/* Only a frame tells where a module was, so the others are of no use. */
static void list_modules(struct reader *r)
{
	struct cw_report *report = r->report;

	if (report->process.exe)
		module_named(r, cw_bytes_of(report->process.exe));
	report->modules.items = CW_NEW(r->arena, struct cw_report_module, r->modules.count);
	CW_EACH (module, r->modules)
		if (report->modules.items && (module->range.end || has_frames(r, module)))
			report->modules.items[report->modules.count++] = *module;
}

static void finish(struct reader *r)
{
	struct cw_report *report = r->report;

	end_thread(r);
	list_modules(r);
	report->dump.format = "coredumpctl";
	report->threads.items = cw_arena_copy(r->arena, r->threads.items, r->threads.count,
					      sizeof(struct cw_report_thread));
	if (!report->threads.items || !r->threads.count)
		return;
	report->threads.count = r->threads.count;
	/* systemd prints stacks only for a process that dumped core. */
	report->crash.is_signal_unknown = !report->crash.signal;
	if (!report->crash.signal)
		cw_warn(&report->warnings,
			"the text has no \"Signal:\" line, so the signature may differ from the "
			"dump's; `coredumpctl info` prints one");
	report->threads.items[0].crashed = true;
	report->crash.tid = report->threads.items[0].tid;
}

static bool check(const struct reader *r, struct cw_error *error)
{
	const struct cw_report *report = r->report;

	if (cw_out_of_memory())
		return cw_fail_memory(error);
	if (report->threads.count)
		return true;
	if (r->has_heading && report->crash.signal)
		return cw_fail(error, CW_MALFORMED,
			       "this output of coredumpctl has no stack trace; give corewalk the "
			       "core itself (coredumpctl dump -o FILE)");
	if (report->process.pid && !r->has_heading)
		return cw_fail(error, CW_MALFORMED,
			       "the text's last crash, of process %" PRIu32
			       ", has no stack trace; give "
			       "corewalk the core itself (coredumpctl dump -o FILE)",
			       report->process.pid);
	return cw_fail(error, CW_NOT_A_DUMP, "it is not the output of coredumpctl info");
}

bool cw_report_from_coredumpctl(struct cw_bytes text, struct cw_report **ret,
				struct cw_error *error)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_report *report = cw_report_create();
	size_t crashes = 0;

	if (!report)
		return cw_fail_memory(error);

	struct reader r = { .report = report,
			    .arena = &report->arena,
			    .sites.arena = &report->arena };
	text = cw_journal_lines(text, &scratch);
	for (text = last_crash(text, &crashes); text.size && !cw_out_of_memory();)
		read_line(&r, cw_take_line(&text));
	finish(&r);
	if (crashes > 1)
		cw_warn(&report->warnings, "the text has %zu crashes; this is the last", crashes);
	cw_site_pool_deinit(&r.sites);
	cw_vector_deinit(&r.modules);
	cw_vector_deinit(&r.threads);
	cw_vector_deinit(&r.frames);
	if (!check(&r, error)) {
		cw_report_destroy(report);
		return false;
	}
	*ret = report;
	return true;
}
