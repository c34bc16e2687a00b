#include "loaders/saved/report_json.h"

#include "base/memory.h"
#include "base/text_scan.h"
#include "loaders/saved/json_pieces.h"
#include "report/site_pool.h"

#include <limits.h>

/* Like a cursor, it fails once and for all: `bad_field` names the first field that was unusable. */
struct reader {
	struct cw_report *report;
	struct cw_arena *arena;
	struct cw_site_pool sites;
	CW_VECTOR(struct cw_report_task) tasks; /* those that came one by one */
	const char *bad_field;
};

static void reject(struct reader *r, const char *key)
{
	if (!r->bad_field)
		r->bad_field = key;
}

/* NULL for a value that is absent or null, or of another type. */
static const json_t *typed(struct reader *r, const json_t *value, const char *key, json_type type)
{
	if (!value || json_is_null(value))
		return NULL;
	if (json_typeof(value) == type || (type == JSON_TRUE && json_is_false(value)))
		return value;
	reject(r, key);
	return NULL;
}

static const json_t *get(struct reader *r, const json_t *object, const char *key, json_type type)
{
	return typed(r, json_object_get(object, key), key, type);
}

static const char *peek_text(struct reader *r, const json_t *object, const char *key)
{
	return json_string_value(get(r, object, key, JSON_STRING));
}

static const char *get_text(struct reader *r, const json_t *object, const char *key)
{
	return cw_arena_strdup(r->arena, peek_text(r, object, key));
}

static bool get_flag(struct reader *r, const json_t *object, const char *key)
{
	const json_t *value = get(r, object, key, JSON_TRUE);

	return json_is_true(value);
}

static uint32_t as_number(struct reader *r, const json_t *value, const char *key)
{
	json_int_t number = json_integer_value(typed(r, value, key, JSON_INTEGER));

	if (number >= 0 && number <= UINT32_MAX)
		return (uint32_t)number;
	reject(r, key);
	return 0;
}

static uint32_t get_number(struct reader *r, const json_t *object, const char *key)
{
	return as_number(r, json_object_get(object, key), key);
}

static uint64_t get_address(struct reader *r, const json_t *object, const char *key)
{
	const char *text = peek_text(r, object, key);
	uint64_t address = 0;

	if (text) {
		struct cw_bytes digits = cw_bytes_of(text);
		if (!cw_take_number(&digits, 16, &address) || digits.size)
			reject(r, key);
	}
	return address;
}

/* Sets `list` to the array of objects at `key`, each filled by `read(r, object, &item)`. */
#define READ_LIST(r, object, key, list, read)                                                    \
	do {                                                                                     \
		const json_t *array = get(r, object, key, JSON_ARRAY);                           \
		size_t size = json_array_size(array);                                            \
		(list).items =                                                                   \
			array ? cw_arena_alloc((r)->arena, size, sizeof(*(list).items)) : NULL;  \
		for (; (list).items && (list).count < size; (list).count++)                      \
			read(r, typed(r, json_array_get(array, (list).count), key, JSON_OBJECT), \
			     &(list).items[(list).count]);                                       \
	} while (0)

static struct cw_register_list get_registers(struct reader *r, const json_t *parent)
{
	json_t *object = (json_t *)get(r, parent, "registers", JSON_OBJECT);
	struct cw_register_list list = { 0 };

	if (object)
		list.items = CW_NEW(r->arena, struct cw_named_value, json_object_size(object));
	for (void *at = json_object_iter(object); at && list.items;
	     at = json_object_iter_next(object, at)) {
		const char *name = json_object_iter_key(at);
		if (!json_is_null(json_object_iter_value(at)))
			list.items[list.count++] =
				(struct cw_named_value){ cw_arena_strdup(r->arena, name),
							 get_address(r, object, name) };
	}
	return list;
}

static void read_variable(struct reader *r, const json_t *object, struct cw_variable *variable)
{
	variable->name = get_text(r, object, "name");
	variable->type = get_text(r, object, "type");
	variable->value = get_text(r, object, "value");
	variable->argument = get_flag(r, object, "argument");
}

static void read_printed_value(struct reader *r, const json_t *object,
			       struct cw_printed_value *printed)
{
	printed->expression = get_text(r, object, "expression");
	printed->type = get_text(r, object, "type");
	printed->value = get_text(r, object, "value");
	printed->error = get_text(r, object, "error");
	printed->column = get_number(r, object, "column");
	if (!printed->expression)
		reject(r, "expression");
}

static void read_source_line(struct reader *r, const json_t *object, struct cw_source_line *line)
{
	line->number = get_number(r, object, "line");
	line->text = get_text(r, object, "text");
	if (!line->text)
		reject(r, "text");
}

static struct cw_frame_details *get_details(struct reader *r, const json_t *object)
{
	struct cw_frame_details details = { .registers = get_registers(r, object) };

	READ_LIST(r, object, "variables", details.variables, read_variable);
	READ_LIST(r, object, "source", details.source, read_source_line);
	if (!details.registers.count && !details.variables.items && !details.source.count)
		return NULL;
	return cw_arena_copy(r->arena, &details, 1, sizeof(details));
}

static enum cw_method get_method(struct reader *r, const json_t *object)
{
	const char *name = peek_text(r, object, "method");

	for (enum cw_method method = 0; name && method <= CW_METHOD_UNKNOWN; method++)
		if (strcmp(name, cw_method_name(method)) == 0)
			return method;
	cw_warn(&r->report->warnings,
		"some frames were found by a method that this version does not know (%s)",
		name ? name : "none is named");
	return CW_METHOD_UNKNOWN;
}

static struct cw_names peek_twins(struct reader *r, const json_t *object,
				  const char *names[static CW_MAX_LISTED_TWINS])
{
	const json_t *twins = get(r, object, "twins", JSON_ARRAY);
	size_t count = 0;

	for (size_t i = 0; i < CW_MIN(json_array_size(twins), CW_MAX_LISTED_TWINS); i++) {
		names[count] = json_string_value(json_array_get(twins, i));
		if (names[count])
			count++;
		else
			reject(r, "twins");
	}
	return (struct cw_names){ names, count };
}

static const struct cw_site *get_site(struct reader *r, const json_t *object, enum cw_method method)
{
	bool is_inlined = get_flag(r, object, "inlined");
	const char *language = is_inlined ? peek_text(r, object, "language") : NULL;
	const char *twins[CW_MAX_LISTED_TWINS];
	struct cw_site site = {
		.pc = get_address(r, object, "pc"),
		.module = peek_text(r, object, "module"),
		.offset = get_address(r, object, "offset"),
		.function = peek_text(r, object, "function"),
		.symbol = peek_text(r, object, "symbol"),
		.file = peek_text(r, object, "file"),
		.line = get_number(r, object, "line"),
		.language = language,
		.kind = language ? CW_FRAME_INTERPRETED : cw_frame_kind(is_inlined, method),
		.is_signal_trampoline = get_flag(r, object, "signal_trampoline"),
		.is_ambiguous = get_flag(r, object, "ambiguous"),
		.is_own = get_flag(r, object, "own"),
		.has_ownership = get(r, object, "own", JSON_TRUE),
		.is_noreturn = get_flag(r, object, "noreturn"),
		.is_reporter = get_flag(r, object, "reporter"),
		.is_indirect_call = get_flag(r, object, "indirect_call"),
		.source_hash = get_number(r, object, "source_hash"),
		.twins = peek_twins(r, object, twins),
	};

	if (!json_is_string(json_object_get(object, "pc")))
		reject(r, "pc");
	return cw_site_pool_add(&r->sites, &site);
}

static void read_frame(struct reader *r, const json_t *object, struct cw_frame *frame)
{
	const json_t *repeat = get(r, object, "repeat", JSON_OBJECT);
	enum cw_method method = get_method(r, object);

	*frame = (struct cw_frame){
		.site = get_site(r, object, method),
		.sp = get_address(r, object, "sp"),
		.details = get_details(r, object),
		.repeat_frames = get_number(r, repeat, "frames"),
		.repeat_times = get_number(r, repeat, "times"),
		.method = method,
		.gap = get_flag(r, object, "gap"),
		.doubtful = get_flag(r, object, "doubtful"),
		.interrupted = get_flag(r, object, "interrupted"),
		.is_plumbing = get_flag(r, object, "plumbing"),
	};
	if (!frame->repeat_frames != !frame->repeat_times)
		reject(r, "repeat");
}

static struct cw_backtrace get_backtrace(struct reader *r, const json_t *object,
					 enum cw_stop unstated)
{
	const char *stop = peek_text(r, object, "stop");
	struct cw_backtrace backtrace = { .stop = stop ? CW_STOP_NO_CALLER : unstated };

	for (enum cw_stop reason = 0; stop && reason < CW_STOP_COUNT; reason++)
		if (strcmp(stop, cw_stop_name(reason)) == 0)
			backtrace.stop = reason;
	READ_LIST(r, object, "frames", backtrace, read_frame);
	cw_number_frames(&backtrace);
	return backtrace;
}

static struct cw_wait get_wait(struct reader *r, const json_t *parent)
{
	const json_t *object = get(r, parent, "waits", JSON_OBJECT);

	return (struct cw_wait){
		.kind = cw_wait_kind_named(peek_text(r, object, "for")),
		.address = get_address(r, object, "address"),
		.name = get_text(r, object, "name"),
		.holder = get_number(r, object, "holder"),
		.can_time_out = get_flag(r, object, "timeout"),
		.is_abandoned = get_flag(r, object, "abandoned"),
	};
}

static enum cw_motion get_motion(struct reader *r, const json_t *object)
{
	const char *name = peek_text(r, object, "motion");

	for (enum cw_motion motion = CW_MOTION_STILL; name && motion < CW_MOTIONS; motion++)
		if (strcmp(name, cw_motion_name(motion)) == 0)
			return motion;
	return CW_MOTION_UNKNOWN;
}

static void read_thread(struct reader *r, const json_t *object, struct cw_report_thread *thread)
{
	thread->tid = get_number(r, object, "tid");
	thread->cpu = get_number(r, object, "cpu");
	thread->name = get_text(r, object, "name");
	thread->crashed = get_flag(r, object, "crashed");
	thread->waits = get_wait(r, object);
	thread->motion = get_motion(r, object);
	thread->activity = get_text(r, object, "activity");
	thread->registers = get_registers(r, object);
	thread->frames = get_backtrace(r, object, CW_STOP_NO_CALLER);
}

static void read_task(struct reader *r, const json_t *object, struct cw_report_task *task)
{
	const json_t *creator = get(r, object, "creator", JSON_OBJECT);

	task->kind = get_text(r, object, "kind");
	task->id = (uint64_t)json_integer_value(get(r, object, "id", JSON_INTEGER));
	task->name = get_text(r, object, "name");
	task->state = get_text(r, object, "state");
	task->tid = get_number(r, object, "tid");
	task->blamed = get_flag(r, object, "blamed");
	task->creator = creator ? get_site(r, creator, CW_METHOD_CONTEXT) : NULL;
	task->creator_id = (uint64_t)json_integer_value(get(r, object, "creator_id", JSON_INTEGER));
	task->waits = get_wait(r, object);
	task->frames = get_backtrace(r, object, CW_STOP_OUTERMOST);
	if (!task->kind)
		reject(r, "kind");
}

static void read_hang(struct reader *r, const json_t *object)
{
	struct cw_hang *hang = &r->report->hang;
	const json_t *cycle = get(r, object, "cycle", JSON_ARRAY);

	hang->kind = get_text(r, object, "kind");
	hang->summary = get_text(r, object, "summary");
	if (object && !hang->kind)
		reject(r, "kind");
	if (cycle)
		hang->cycle.items = CW_NEW(r->arena, uint32_t, json_array_size(cycle));
	for (size_t i = 0; hang->cycle.items && i < json_array_size(cycle); i++)
		hang->cycle.items[hang->cycle.count++] =
			as_number(r, json_array_get(cycle, i), "cycle");
}

static void read_folded_stack(struct reader *r, const json_t *object, struct cw_folded_stack *stack)
{
	stack->names = get_text(r, object, "names");
	stack->count = get_number(r, object, "count");
	if (!stack->names)
		reject(r, "names");
}

static void read_samples(struct reader *r, const json_t *object)
{
	r->report->samples.count = get_number(r, object, "count");
	READ_LIST(r, object, "stacks", r->report->samples.stacks, read_folded_stack);
}

static void read_module(struct reader *r, const json_t *object, struct cw_report_module *module)
{
	*module = (struct cw_report_module){
		.name = get_text(r, object, "name"),
		.path = get_text(r, object, "path"),
		.build_id = get_text(r, object, "build_id"),
		.status = get_text(r, object, "status"),
		.package = get_text(r, object, "package"),
		.version = get_text(r, object, "version"),
		.range = { get_address(r, object, "start"), get_address(r, object, "end") },
	};
	if (!module->name)
		reject(r, "name");
}

static struct cw_bad_pointer get_pointer(struct reader *r, const json_t *object)
{
	return (struct cw_bad_pointer){
		.expression = get_text(r, object, "expression"),
		.type = get_text(r, object, "type"),
		.function = get_text(r, object, "function"),
		.summary = get_text(r, object, "summary"),
	};
}

static struct cw_heap_block get_heap_block(struct reader *r, const json_t *object)
{
	return (struct cw_heap_block){
		.state = get_text(r, object, "state"),
		.address = get_address(r, object, "address"),
		.size = (uint64_t)json_integer_value(get(r, object, "size", JSON_INTEGER)),
		.written = get_text(r, object, "written"),
	};
}

static void read_crash(struct reader *r, const json_t *object)
{
	r->report->crash = (struct cw_crash){
		.tid = get_number(r, object, "tid"),
		.signal = (int)(get_number(r, object, "signal") & INT_MAX),
		.exit_status = (uint8_t)get_number(r, object, "exit_status"),
		.signal_name = get_text(r, object, "signal_name"),
		.code_name = get_text(r, object, "code_name"),
		.has_address = peek_text(r, object, "address") != NULL,
		.address = get_address(r, object, "address"),
		.kind = cw_crash_kind_named(peek_text(r, object, "kind")),
		.saved_kind = get_text(r, object, "kind"),
		.summary = get_text(r, object, "summary"),
		.message = get_text(r, object, "message"),
		.instruction = get_text(r, object, "instruction"),
		.origin_frame = get_number(r, object, "origin_frame"),
		.pointer = get_pointer(r, get(r, object, "pointer", JSON_OBJECT)),
		.heap = get_heap_block(r, get(r, object, "heap", JSON_OBJECT)),
		.exiting_tid = get_number(r, object, "exiting_tid"),
		.in_interrupt = get_flag(r, object, "in_interrupt"),
	};

	r->report->crash.is_signal_unknown =
		object && !r->report->crash.signal && !r->report->crash.exit_status &&
		(get(r, object, "signal", JSON_INTEGER) || !r->report->crash.saved_kind);

	const struct cw_report_thread *crashed = cw_report_crashed_thread(r->report);
	if (crashed && r->report->crash.origin_frame >= CW_MAX(crashed->frames.count, 1))
		reject(r, "origin_frame");
}

static const char *sentence_at(struct reader *r, const json_t *array, size_t index, const char *key)
{
	const char *text = json_string_value(json_array_get(array, index));

	if (!text)
		reject(r, key);
	return text ? text : "";
}

static void read_signature(struct reader *r, const json_t *object)
{
	struct cw_signature *signature = &r->report->signature;
	const json_t *sentences = get(r, object, "explanation", JSON_ARRAY);
	const json_t *version1 = get(r, object, "version1", JSON_OBJECT);

	signature->version = get_number(r, object, "version");
	signature->id = get_text(r, object, "id");
	signature->text = get_text(r, object, "text");
	signature->is_weak = get_flag(r, object, "weak");
	signature->version1.id = get_text(r, version1, "id");
	signature->version1.is_weak = get_flag(r, version1, "weak");
	if (signature->version && !signature->id)
		reject(r, "id");
	if (sentences)
		signature->explanation.items =
			CW_NEW(r->arena, const char *, json_array_size(sentences));
	for (size_t i = 0; signature->explanation.items && i < json_array_size(sentences); i++)
		signature->explanation.items[signature->explanation.count++] =
			cw_arena_strdup(r->arena, sentence_at(r, sentences, i, "explanation"));
}

/* A kind that only a later version knows is taken for a secret. */
static void read_private_texts(struct reader *r, const json_t *object)
{
	const json_t *texts = get(r, object, "texts", JSON_ARRAY);

	r->report->private_texts.is_listed = texts;
	r->report->private_texts.lacks_environment = !get_flag(r, object, "environment_known");
	for (size_t i = 0; i < json_array_size(texts); i++) {
		const json_t *entry = typed(r, json_array_get(texts, i), "texts", JSON_OBJECT);
		const char *name = peek_text(r, entry, "kind"), *text = peek_text(r, entry, "text");
		enum cw_private_kind kind = CW_PRIVATE_SECRET;

		for (enum cw_private_kind known = 0; name && known < CW_PRIVATE_KINDS; known++)
			if (strcmp(name, cw_private_kind_name(known)) == 0)
				kind = known;
		if (text)
			cw_report_add_private(r->report, kind, cw_bytes_of(text));
	}
}

static void read_incident(struct reader *r, const json_t *object)
{
	json_int_t time = json_integer_value(get(r, object, "time", JSON_INTEGER));

	r->report->incident = (struct cw_circumstances){
		.time = (uint64_t)CW_MAX(time, 0),
		.uid = get_number(r, object, "uid"),
		.pid = get_number(r, object, "pid"),
		.user = get_text(r, object, "user"),
		.unit = get_text(r, object, "unit"),
		.host = get_text(r, object, "host"),
		.container = get_text(r, object, "container"),
	};
}

static void read_report(struct reader *r, const json_t *root)
{
	struct cw_report *report = r->report;
	const json_t *dump = get(r, root, "dump", JSON_OBJECT);
	const json_t *process = get(r, root, "process", JSON_OBJECT);
	const json_t *kernel = get(r, root, "kernel", JSON_OBJECT);
	const json_t *warnings = get(r, root, "warnings", JSON_ARRAY);

	report->dump.path = get_text(r, dump, "path");
	report->dump.format = get_text(r, dump, "format");
	report->dump.arch = get_text(r, dump, "arch");
	report->dump.truncated = get_flag(r, dump, "truncated");
	report->process.pid = get_number(r, process, "pid");
	report->process.name = get_text(r, process, "name");
	report->process.exe = get_text(r, process, "exe");
	report->process.cmdline = get_text(r, process, "cmdline");
	report->kernel.release = get_text(r, kernel, "release");
	report->kernel.taint = get_text(r, kernel, "taint");
	report->kernel.log = get_text(r, kernel, "log");
	report->process.activity = get_text(r, process, "activity");
	report->process.system = get_text(r, process, "system");
	read_incident(r, get(r, root, "incident", JSON_OBJECT));
	for (size_t i = 0; i < json_array_size(warnings); i++)
		cw_warn(&report->warnings, "%s", sentence_at(r, warnings, i, "warnings"));
	READ_LIST(r, root, "threads", report->threads, read_thread);
	READ_LIST(r, root, "tasks", report->tasks, read_task);
	READ_LIST(r, root, "values", report->values, read_printed_value);
	READ_LIST(r, root, "modules", report->modules, read_module);
	read_crash(r, get(r, root, "crash", JSON_OBJECT));
	read_hang(r, get(r, root, "hang", JSON_OBJECT));
	read_samples(r, get(r, root, "samples", JSON_OBJECT));
	read_signature(r, get(r, root, "signature", JSON_OBJECT));
	read_private_texts(r, get(r, root, "private", JSON_OBJECT));
}

static bool check_schema(const json_t *root, struct cw_error *error)
{
	const char *schema = json_string_value(json_object_get(root, "schema"));
	struct cw_bytes version = cw_bytes_of(schema ? schema : "");

	if (!cw_take_prefix(&version, "corewalk.report/"))
		return cw_fail(error, CW_NOT_A_DUMP, "it is JSON, but not a report on one dump");
	if (!cw_bytes_are(version, "1"))
		return cw_fail(error, CW_UNSUPPORTED,
			       "a report in the format %s needs a newer corewalk", schema);
	return true;
}

static bool start_reading(struct reader *r, struct cw_error *error)
{
	struct cw_report *report = cw_report_create();

	if (!report)
		return cw_fail_memory(error);
	*r = (struct reader){ .report = report,
			      .arena = &report->arena,
			      .sites.arena = &report->arena };
	return true;
}

/* A NULL `root` was not valid, and `error` says so already. */
static bool finish_reading(struct reader *r, const json_t *root, struct cw_report **ret,
			   struct cw_error *error)
{
	bool ok = root && check_schema(root, error);

	if (ok)
		read_report(r, root);
	if (ok && r->tasks.count) {
		r->report->tasks.items = cw_arena_copy(r->arena, r->tasks.items, r->tasks.count,
						       sizeof(*r->tasks.items));
		r->report->tasks.count = r->tasks.count;
	}
	cw_vector_deinit(&r->tasks);
	cw_site_pool_deinit(&r->sites);
	if (ok && cw_out_of_memory())
		ok = cw_fail_memory(error);
	else if (ok && r->bad_field)
		ok = cw_fail(error, CW_MALFORMED, "the report has a bad \"%s\" field",
			     r->bad_field);
	if (ok)
		*ret = r->report;
	else
		cw_report_destroy(r->report);
	return ok;
}

bool cw_report_from_json(const json_t *root, struct cw_report **ret, struct cw_error *error)
{
	struct reader r = { 0 };

	return check_schema(root, error) && start_reading(&r, error) &&
	       finish_reading(&r, root, ret, error);
}

static void add_task(void *context, const json_t *item)
{
	struct reader *r = context;
	struct cw_report_task task = { 0 };

	read_task(r, typed(r, item, "tasks", JSON_OBJECT), &task);
	(void)cw_vector_push(&r->tasks, task);
}

bool cw_report_from_json_text(struct cw_bytes text, struct cw_report **ret, struct cw_error *error)
{
	struct reader r = { 0 };
	json_error_t problem;

	if (!start_reading(&r, error))
		return false;

	json_t *root = cw_load_json_in_pieces(text, "tasks", add_task, &r, &problem);
	if (!root)
		cw_error_set(error, CW_MALFORMED, "the report is not valid JSON: line %d: %s",
			     problem.line, problem.text);

	bool ok = finish_reading(&r, root, ret, error);
	json_decref(root);
	return ok;
}
