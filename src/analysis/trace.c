#include "analysis/backtrace.h"
#include "analysis/cause/cause.h"
#include "analysis/passes.h"
#include "analysis/privacy/private_texts.h"
#include "code/context.h"
#include "runtimes/providers.h"
#include "symbols/prepare.h"

#include <inttypes.h>
#include <string.h>

static bool has_crash(const struct cw_dump *dump)
{
	return dump->signal.number != 0;
}

static bool is_wanted(const struct cw_analysis *analysis, const struct cw_thread *thread)
{
	const struct cw_trace_options *options = analysis->options;

	if (options->thread)
		return thread->tid == options->thread;
	return !options->crashed_only || thread == analysis->dump->threads.items;
}

/* The crashed thread is traced even when it is not wanted: the cause and the signature need it. */
static bool walk_threads(struct cw_analysis *analysis)
{
	struct cw_dump *dump = analysis->dump;
	struct cw_report *report = analysis->report;

	analysis->threads.items = calloc(dump->threads.count + 1, sizeof(struct cw_traced_thread));
	report->threads.items =
		CW_NEW(&report->arena, struct cw_report_thread, dump->threads.count);
	if (!analysis->threads.items || !report->threads.items)
		return false;

	CW_EACH (thread, dump->threads) {
		bool crashed = has_crash(dump) && thread == dump->threads.items;
		if (!crashed && !is_wanted(analysis, thread))
			continue;

		struct cw_traced_thread *traced =
			&analysis->threads.items[analysis->threads.count++];
		traced->thread = thread;
		traced->listed = &report->threads.items[report->threads.count++];
		*traced->listed = (struct cw_report_thread){
			.tid = thread->tid,
			.name = cw_arena_strdup(&report->arena, thread->name),
			.crashed = crashed,
			.registers = cw_list_registers(analysis, &thread->regs),
		};
		if (!cw_walk(analysis->unwinder, &thread->regs, &traced->stack))
			return false;
	}
	return true;
}

static void prepare_symbols(struct cw_analysis *analysis)
{
	CW_VECTOR(uint64_t) addresses = { 0 };
	struct cw_map seen = { 0 };

	/* This is only a hint, so running out of memory here loses nothing. */
	CW_EACH (thread, analysis->threads) {
		CW_EACH (frame, thread->stack.frames) {
			uint64_t address = cw_lookup_address(frame);
			if (!cw_map_get(&seen, address) && cw_vector_push(&addresses, address))
				cw_map_put(&seen, address, frame);
		}
	}
	cw_symbols_prepare(analysis->symbols, addresses.items, addresses.count);
	cw_vector_deinit(&addresses);
	cw_map_deinit(&seen);
}

static void describe_process(struct cw_analysis *analysis)
{
	static const char *const formats[] = { "elf-core", "minidump", "live" };
	const struct cw_dump *dump = analysis->dump;
	const struct cw_module *program = analysis->space->main;
	struct cw_report *report = analysis->report;
	struct cw_arena *arena = &report->arena;

	report->dump.path = cw_arena_strdup(arena, dump->path);
	report->dump.format = formats[dump->format];
	report->dump.arch = dump->arch ? cw_arch_name(dump->arch, dump->big_endian) : NULL;
	report->dump.truncated = dump->truncated;
	report->process.pid = dump->pid;
	report->process.name =
		cw_arena_strdup(arena, dump->name || !program ? dump->name : program->name);
	report->process.exe = cw_arena_strdup(arena, program ? program->path : NULL);
	report->process.cmdline = cw_arena_strdup(arena, dump->cmdline);
	if (!has_crash(dump))
		return;

	report->crash = (struct cw_crash){
		.tid = dump->threads.count ? dump->threads.items[0].tid : 0,
		.signal = dump->signal.number,
		.signal_name = cw_signal_name(dump->signal.signal),
		.code_name =
			cw_signal_code_name(dump->arch ? dump->arch->signals : NULL, &dump->signal),
		.has_address = dump->signal.has_address,
		.address = dump->signal.address,
	};
}

static bool describe_modules(struct cw_analysis *analysis)
{
	struct cw_report *report = analysis->report;
	struct cw_arena *arena = &report->arena;

	report->modules.items =
		CW_NEW(arena, struct cw_report_module, analysis->space->modules.count);
	if (!report->modules.items)
		return false;
	CW_EACH (module, analysis->space->modules) {
		enum cw_module_status status = cw_module_status(analysis->space, module);
		report->modules.items[report->modules.count++] = (struct cw_report_module){
			.name = cw_arena_strdup(arena, module->name),
			.path = cw_arena_strdup(arena, module->path),
			.build_id = module->build_id.size ? cw_arena_hex(arena, module->build_id)
							  : NULL,
			.status = cw_module_status_name(status),
			.package = cw_arena_strdup(arena, module->package),
			.version = cw_arena_strdup(arena, module->version),
			.range = module->range,
		};
	}
	return true;
}

static void warn_about_modules(struct cw_analysis *analysis)
{
	enum {
		ON_STACK = 1,
		UNNAMED = 2
	};
	struct cw_space *space = analysis->space;
	uint8_t *marks = CW_NEW(&analysis->report->arena, uint8_t, space->modules.count);

	if (!marks)
		return;
	CW_EACH (thread, analysis->report->threads) {
		CW_EACH (frame, thread->frames) {
			const struct cw_site *site = frame->site;
			const struct cw_module *module =
				site->module ? cw_space_module_at(space, site->pc - site->offset)
					     : NULL;
			if (module)
				marks[module->index] |= site->function || site->is_signal_trampoline
								? ON_STACK
								: UNNAMED;
		}
	}
	CW_EACH (module, space->modules)
		if (marks[module->index] || module->is_main)
			cw_module_warn(space, module, marks[module->index] & UNNAMED);
}

static void collect_warnings(struct cw_analysis *analysis)
{
	struct cw_warnings *warnings = &analysis->report->warnings;

	CW_EACH (traced, analysis->threads)
		if (traced->stack.zeroed_slot)
			cw_warn(warnings,
				"the stack of thread %" PRIu32
				" was overwritten: the return address at 0x%" PRIx64 " is 0",
				traced->thread->tid, traced->stack.zeroed_slot);
	warn_about_modules(analysis);
	CW_EACH (text, analysis->dump->warnings.list)
		cw_warn(warnings, "%s", *text);
	CW_EACH (text, analysis->space->warnings.list)
		cw_warn(warnings, "%s", *text);
}

/* Works from the whole folded trace, so that no flag changes the cause or the signature. */
static bool explain_crash(struct cw_analysis *analysis, struct cw_lister *lister,
			  struct cw_listing_style style, struct cw_error *error)
{
	struct cw_traced_thread *crashed = analysis->threads.items;
	struct cw_report *report = analysis->report;
	size_t *origin = &report->crash.origin_frame;

	cw_list_frames(lister, crashed, (struct cw_listing_style){ .registers = style.registers });
	cw_find_cause(analysis, crashed);
	if (!cw_sign(report, analysis->options, error))
		return false;
	if (!style.unfolded && !style.max_frames)
		return true;

	size_t physical = *origin < crashed->listed->frames.count
				  ? crashed->listed->frames.items[*origin].physical
				  : 0;
	cw_list_frames(lister, crashed, style);
	*origin = 0;
	while (*origin < crashed->listed->frames.count &&
	       crashed->listed->frames.items[*origin].physical < physical)
		++*origin;
	if (*origin == crashed->listed->frames.count)
		*origin = 0;
	return true;
}

static void drop_first_thread(struct cw_analysis *analysis)
{
	struct cw_traced_thread *threads = analysis->threads.items;

	cw_stack_deinit(&threads->stack);
	memmove(threads, threads + 1, --analysis->threads.count * sizeof(*threads));
	analysis->report->threads.items++;
	analysis->report->threads.count--;
}

static bool list_threads(struct cw_analysis *analysis, struct cw_error *error)
{
	const struct cw_trace_options *options = analysis->options;
	struct cw_listing_style style = { options->max_frames, options->unfolded,
					  options->registers };
	struct cw_lister lister = { .analysis = analysis };
	bool ok = true;

	CW_EACH (thread, analysis->threads) {
		if (thread->listed->crashed)
			ok = explain_crash(analysis, &lister, style, error);
		else
			cw_list_frames(&lister, thread, style);
	}
	cw_lister_deinit(&lister);
	if (analysis->threads.count && !is_wanted(analysis, analysis->threads.items[0].thread))
		drop_first_thread(analysis);
	return ok;
}

/* Frees all that depends on which bytes of the dump were at hand. */
static void forget_results(struct cw_analysis *analysis)
{
	CW_EACH (thread, analysis->threads)
		cw_stack_deinit(&thread->stack);
	free(analysis->threads.items);
	cw_report_destroy(analysis->report);
	cw_unwinder_destroy(analysis->unwinder);
	cw_code_destroy(analysis->code);
	cw_symbols_destroy(analysis->symbols);
	cw_space_destroy(analysis->space);
	*analysis = (struct cw_analysis){ .options = analysis->options, .dump = analysis->dump };
}

static bool analyze_once(struct cw_analysis *analysis, struct cw_error *error)
{
	const struct cw_trace_options *options = analysis->options;
	struct cw_walk_options walk = { .methods = options->methods,
					.all_registers = options->registers || options->locals };

	if (!cw_space_create(analysis->dump, &options->search, &analysis->space, error))
		return false;
	analysis->report = cw_report_create();
	analysis->symbols =
		cw_symbols_create(analysis->space, cw_runtime_providers(), &options->symbols);
	analysis->code = cw_code_create(analysis->space, analysis->symbols, cw_runtime_is_noreturn);
	analysis->unwinder =
		analysis->code ? cw_unwinder_create(analysis->code, cw_runtime_methods(), &walk)
			       : NULL;
	if (!analysis->report || !analysis->symbols || !analysis->unwinder ||
	    !walk_threads(analysis))
		return cw_fail_memory(error);

	prepare_symbols(analysis);
	describe_process(analysis);
	if (!describe_modules(analysis))
		return cw_fail_memory(error);
	if (!list_threads(analysis, error))
		return false;
	CW_EACH (thread, analysis->threads)
		if (options->locals)
			cw_read_variables(analysis, thread);
	if (options->source_lines)
		cw_quote_source(analysis);
	cw_find_private_texts(analysis);
	return true;
}

/* A file that is rewritten meanwhile may have given the names of another build. */
static bool analyze_steady_files(struct cw_analysis *analysis, struct cw_error *error)
{
	for (unsigned attempts_left = 3; analyze_once(analysis, error);) {
		if (cw_dump_is_overwritten(analysis->dump))
			return cw_fail(error, CW_SYSTEM,
				       "the dump was overwritten while it was being read");
		if (cw_file_watch_check(&analysis->space->watch, error))
			return true;
		if (!--attempts_left)
			break;
		forget_results(analysis);
	}
	return false;
}

static bool has_thread(const struct cw_dump *dump, uint32_t tid)
{
	CW_EACH (thread, dump->threads)
		if (thread->tid == tid)
			return true;
	return false;
}

bool cw_analyze(struct cw_dump *dump, const struct cw_trace_options *options,
		struct cw_analysis *analysis, struct cw_error *error)
{
	*analysis = (struct cw_analysis){ .options = options, .dump = dump };
	if (options->thread && !has_thread(dump, options->thread))
		return cw_fail(error, CW_USAGE, "there is no thread %" PRIu32, options->thread);

	for (bool was_reordered = false;;) {
		if (!analyze_steady_files(analysis, error))
			return false;
		/* The first thread's last words may be among the bytes that are still to come. */
		bool is_stale = cw_dump_recover(dump);
		if (!is_stale && !was_reordered)
			is_stale = was_reordered = cw_put_culprit_first(analysis);
		if (!is_stale && !cw_dump_recover(dump))
			break;
		forget_results(analysis);
	}
	collect_warnings(analysis);

	const struct cw_report *report = analysis->report;
	if (cw_out_of_memory() || report->arena.failed || report->warnings.arena.failed ||
	    dump->arena.failed)
		return cw_fail_memory(error);
	return true;
}

void cw_analysis_deinit(struct cw_analysis *analysis)
{
	forget_results(analysis);
}

bool cw_trace(struct cw_dump *dump, const struct cw_trace_options *options, struct cw_report **ret,
	      struct cw_error *error)
{
	struct cw_analysis analysis;
	bool ok = cw_analyze(dump, options, &analysis, error);

	if (ok) {
		*ret = analysis.report;
		analysis.report = NULL;
	}
	cw_analysis_deinit(&analysis);
	return ok;
}
