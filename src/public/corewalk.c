/* The public interface. Each handle is an internal object under an opaque name. */
#include "public/corewalk.h"

#include "analysis/trace.h"
#include "fmt/report/json.h"
#include "fmt/report/text.h"
#include "loaders/load.h"
#include "public/shield.h"

struct corewalk_options {
	struct cw_arena arena;
	struct cw_trace_options trace;
	CW_VECTOR(const char *) debug_dirs;
};

#define REPORT(handle) ((const struct cw_report *)(handle))
#define THREAD(handle) ((const struct cw_report_thread *)(handle))
#define FRAME(handle) ((const struct cw_frame *)(handle))

static void export_error(const struct cw_error *cause, struct corewalk_error *error)
{
	static const int codes[] = {
		[CW_NO_MEMORY] = COREWALK_ERROR_NO_MEMORY,
		[CW_SYSTEM] = COREWALK_ERROR_SYSTEM,
		[CW_NOT_A_DUMP] = COREWALK_ERROR_NOT_A_DUMP,
		[CW_MALFORMED] = COREWALK_ERROR_MALFORMED,
		[CW_UNSUPPORTED] = COREWALK_ERROR_UNSUPPORTED,
		[CW_USAGE] = COREWALK_ERROR_USAGE,
	};

	if (!error)
		return;
	error->code = codes[cause->code];
	snprintf(error->message, sizeof(error->message), "%s", cause->message);
}

const char *corewalk_version(void)
{
	return CW_VERSION;
}

struct opening {
	const char *name;
	const int *fd; /* NULL if the name is a path to open */
	struct corewalk_error *error;
	struct cw_dump *dump;
};

static void open_dump(void *context)
{
	static const struct cw_load_options defaults;
	struct opening *job = context;
	struct cw_error cause;

	if (!(job->fd ? cw_load_dump_fd(*job->fd, job->name, &defaults, &job->dump, &cause)
		      : cw_load_dump(job->name, &defaults, &job->dump, &cause)))
		export_error(&cause, job->error);
}

struct corewalk_dump *corewalk_dump_open(const char *path, struct corewalk_error *error)
{
	struct opening job = { .name = path, .error = error };

	cw_run_shielded_on_large_stack(open_dump, &job);
	return (struct corewalk_dump *)job.dump;
}

struct corewalk_dump *corewalk_dump_open_fd(int fd, const char *name, struct corewalk_error *error)
{
	struct opening job = { .name = name ? name : "-", .fd = &fd, .error = error };

	cw_run_shielded_on_large_stack(open_dump, &job);
	return (struct corewalk_dump *)job.dump;
}

static void close_dump(void *dump)
{
	cw_dump_destroy(dump);
}

void corewalk_dump_close(struct corewalk_dump *dump)
{
	cw_run_shielded(close_dump, dump);
}

struct corewalk_options *corewalk_options_create(void)
{
	return calloc(1, sizeof(struct corewalk_options));
}

void corewalk_options_destroy(struct corewalk_options *options)
{
	if (!options)
		return;
	cw_vector_deinit(&options->debug_dirs);
	cw_arena_deinit(&options->arena);
	free(options);
}

static bool set_path(struct corewalk_options *options, const char **field, const char *path)
{
	const char *copy = cw_arena_strdup(&options->arena, path);

	if (path && !copy)
		return false;
	*field = copy;
	return true;
}

bool corewalk_options_set_exe(struct corewalk_options *options, const char *path)
{
	return set_path(options, &options->trace.search.exe, path);
}

bool corewalk_options_set_sysroot(struct corewalk_options *options, const char *path)
{
	return set_path(options, &options->trace.search.sysroot, path);
}

bool corewalk_options_add_debug_dir(struct corewalk_options *options, const char *path)
{
	const char *copy = cw_arena_strdup(&options->arena, path);
	bool added = copy && cw_vector_push(&options->debug_dirs, copy);

	options->trace.search.debug_dirs = options->debug_dirs.items;
	options->trace.search.debug_dir_count = options->debug_dirs.count;
	return added;
}

void corewalk_options_set_debuginfod(struct corewalk_options *options, bool enabled)
{
	options->trace.search.offline = !enabled;
}

void corewalk_options_set_cache(struct corewalk_options *options, bool enabled)
{
	options->trace.symbols.cache = enabled ? CW_CACHE_READ : CW_CACHE_OFF;
}

void corewalk_options_set_max_frames(struct corewalk_options *options, size_t count)
{
	options->trace.filter.max_frames = count;
	options->trace.unfolded = true;
}

struct tracing {
	struct cw_dump *dump;
	const struct cw_trace_options *options;
	struct corewalk_error *error;
	struct cw_report *report;
};

static void trace_dump(void *context)
{
	struct tracing *job = context;
	struct cw_trace_options options = *job->options;
	struct cw_servers servers = { 0 };
	struct cw_error cause;

	options.search.servers = &servers;
	if (!cw_trace(job->dump, &options, &job->report, &cause))
		export_error(&cause, job->error);
}

struct corewalk_report *corewalk_trace(struct corewalk_dump *dump,
				       const struct corewalk_options *options,
				       struct corewalk_error *error)
{
	static const struct cw_trace_options defaults;
	struct tracing job = { (struct cw_dump *)dump, options ? &options->trace : &defaults,
			       error };

	cw_run_shielded_on_large_stack(trace_dump, &job);
	return (struct corewalk_report *)job.report;
}

void corewalk_report_destroy(struct corewalk_report *report)
{
	cw_report_destroy((struct cw_report *)report);
}

struct writing {
	const struct cw_report *report;
	bool as_json;
	FILE *stream;
	struct corewalk_error *error;
	char *text;
	size_t size;
	bool is_composed, is_written;
};

static void compose_report(void *context)
{
	struct writing *job = context;
	FILE *memory = open_memstream(&job->text, &job->size);

	if (!memory)
		return;
	job->is_composed =
		job->as_json ? cw_write_json(memory, job->report)
			     : cw_write_text(memory, job->report, (struct cw_text_style){ 0 });
	job->is_composed &= !ferror(memory);
	job->is_composed &= fclose(memory) == 0 && job->text;
}

/* The stream is touched only on the caller's thread, which may hold its lock. */
static void write_report(void *context)
{
	struct writing *job = context;
	struct cw_error cause;

	cw_run_shielded_on_large_stack(compose_report, job);
	if (job->is_composed)
		fwrite(job->text, 1, job->size, job->stream);
	if (fflush(job->stream) != 0 || ferror(job->stream))
		job->is_written = cw_fail_errno(&cause, "cannot write the report");
	else
		job->is_written = job->is_composed || cw_fail_memory(&cause);
	if (!job->is_written)
		export_error(&cause, job->error);
	free(job->text);
}

bool corewalk_report_write_text(const struct corewalk_report *report, FILE *stream,
				struct corewalk_error *error)
{
	struct writing job = { REPORT(report), .stream = stream, .error = error };

	cw_run_shielded(write_report, &job);
	return job.is_written;
}

bool corewalk_report_write_json(const struct corewalk_report *report, FILE *stream,
				struct corewalk_error *error)
{
	struct writing job = { REPORT(report), .as_json = true, .stream = stream, .error = error };

	cw_run_shielded(write_report, &job);
	return job.is_written;
}

bool corewalk_crash_address(const struct corewalk_report *report, uint64_t *address)
{
	const struct cw_crash *crash = &REPORT(report)->crash;

	if (crash->has_address)
		*address = crash->address;
	return crash->has_address;
}

const char *corewalk_report_warning(const struct corewalk_report *report, size_t index)
{
	const struct cw_warnings *warnings = &REPORT(report)->warnings;

	return index < warnings->list.count ? warnings->list.items[index] : NULL;
}

const struct corewalk_thread *corewalk_report_thread(const struct corewalk_report *report,
						     size_t index)
{
	if (index >= REPORT(report)->threads.count)
		return NULL;
	return (const struct corewalk_thread *)&REPORT(report)->threads.items[index];
}

const struct corewalk_frame *corewalk_thread_frame(const struct corewalk_thread *thread,
						   size_t index)
{
	if (index >= THREAD(thread)->frames.count)
		return NULL;
	return (const struct corewalk_frame *)&THREAD(thread)->frames.items[index];
}

uint32_t corewalk_process_pid(const struct corewalk_report *report)
{
	return REPORT(report)->process.pid;
}

const char *corewalk_process_name(const struct corewalk_report *report)
{
	return REPORT(report)->process.name;
}

const char *corewalk_process_exe(const struct corewalk_report *report)
{
	return REPORT(report)->process.exe;
}

int corewalk_crash_signal(const struct corewalk_report *report)
{
	return REPORT(report)->crash.signal;
}

const char *corewalk_crash_signal_name(const struct corewalk_report *report)
{
	return REPORT(report)->crash.signal_name;
}

const char *corewalk_crash_kind(const struct corewalk_report *report)
{
	return cw_crash_name(&REPORT(report)->crash);
}

const char *corewalk_crash_summary(const struct corewalk_report *report)
{
	return REPORT(report)->crash.summary;
}

const char *corewalk_crash_message(const struct corewalk_report *report)
{
	return REPORT(report)->crash.message;
}

const char *corewalk_signature_id(const struct corewalk_report *report)
{
	return REPORT(report)->signature.id;
}

const char *corewalk_signature_text(const struct corewalk_report *report)
{
	return REPORT(report)->signature.text;
}

size_t corewalk_report_thread_count(const struct corewalk_report *report)
{
	return REPORT(report)->threads.count;
}

uint32_t corewalk_thread_tid(const struct corewalk_thread *thread)
{
	return THREAD(thread)->tid;
}

const char *corewalk_thread_name(const struct corewalk_thread *thread)
{
	return THREAD(thread)->name;
}

bool corewalk_thread_crashed(const struct corewalk_thread *thread)
{
	return THREAD(thread)->crashed;
}

size_t corewalk_thread_frame_count(const struct corewalk_thread *thread)
{
	return THREAD(thread)->frames.count;
}

const char *corewalk_thread_stop(const struct corewalk_thread *thread)
{
	return cw_stop_name(THREAD(thread)->frames.stop);
}

uint64_t corewalk_frame_pc(const struct corewalk_frame *frame)
{
	return FRAME(frame)->site->pc;
}

uint64_t corewalk_frame_sp(const struct corewalk_frame *frame)
{
	return FRAME(frame)->sp;
}

const char *corewalk_frame_module(const struct corewalk_frame *frame)
{
	return FRAME(frame)->site->module;
}

uint64_t corewalk_frame_offset(const struct corewalk_frame *frame)
{
	return FRAME(frame)->site->offset;
}

const char *corewalk_frame_function(const struct corewalk_frame *frame)
{
	return FRAME(frame)->site->function;
}

const char *corewalk_frame_symbol(const struct corewalk_frame *frame)
{
	return FRAME(frame)->site->symbol;
}

const char *corewalk_frame_file(const struct corewalk_frame *frame)
{
	return FRAME(frame)->site->file;
}

uint32_t corewalk_frame_line(const struct corewalk_frame *frame)
{
	return FRAME(frame)->site->line;
}

const char *corewalk_frame_method(const struct corewalk_frame *frame)
{
	return cw_method_name(FRAME(frame)->method);
}

bool corewalk_frame_inlined(const struct corewalk_frame *frame)
{
	return cw_is_inlined(FRAME(frame)->site);
}

bool corewalk_frame_gap(const struct corewalk_frame *frame)
{
	return FRAME(frame)->gap;
}

bool corewalk_frame_doubtful(const struct corewalk_frame *frame)
{
	return FRAME(frame)->doubtful;
}

uint32_t corewalk_frame_repeat_frames(const struct corewalk_frame *frame)
{
	return FRAME(frame)->repeat_frames;
}

uint32_t corewalk_frame_repeat_times(const struct corewalk_frame *frame)
{
	return FRAME(frame)->repeat_times;
}
