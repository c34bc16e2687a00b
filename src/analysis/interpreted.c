#include "analysis/interpreted.h"

#include "base/text.h"
#include "runtimes/roles.h"

static void find_interpreter(struct cw_expansion *expansion, struct cw_analysis *analysis)
{
	expansion->has_looked = true;
	CW_EACH_RUNTIME (runtime) {
		if (!runtime->expand)
			continue;
		expansion->state =
			runtime->expand->open(analysis->space, analysis->symbols, analysis->report);
		if (expansion->state) {
			expansion->interpreter = runtime->expand;
			return;
		}
	}
}

void cw_expand(struct cw_expansion *expansion, struct cw_analysis *analysis,
	       const struct cw_traced_thread *thread)
{
	expansion->calls.count = 0;
	if (!expansion->has_looked)
		find_interpreter(expansion, analysis);
	if (expansion->interpreter && thread->thread && thread->stack.frames.count)
		expansion->interpreter->expand(expansion->state, thread, &expansion->calls);
}

/* How many calls are run by frames before this one. */
static size_t calls_before(const cw_interpreted_calls *calls, size_t physical)
{
	size_t low = 0, high = calls->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (calls->items[middle].physical < physical)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct cw_call_run cw_calls_run_by(const struct cw_expansion *expansion, size_t physical)
{
	size_t first = calls_before(&expansion->calls, physical);
	size_t count = calls_before(&expansion->calls, physical + 1) - first;

	return (struct cw_call_run){ count ? expansion->calls.items + first : NULL, count };
}

struct cw_site cw_interpreted_site(const struct cw_expansion *expansion,
				   const struct cw_interpreted_call *call,
				   const struct cw_site *host, struct cw_arena *arena)
{
	return (struct cw_site){
		.pc = host->pc,
		.module = host->module,
		.offset = host->offset,
		.function = cw_arena_strdup(arena, call->place->function),
		.file = cw_arena_strdup(arena, call->place->file),
		.line = call->place->line,
		.language = expansion->interpreter->language,
		.kind = CW_FRAME_INTERPRETED,
	};
}

/* Before the first interpreted frame, the interpreter's own work may be what went wrong. */
static bool tells_something(const struct cw_frame *frame)
{
	return frame->site->function &&
	       !cw_has_role(cw_runtimes, frame->site->function, CW_ROLE_PLUMBING);
}

/* An interpreter may call its eval loop through generated code, to show a profiler who runs. */
static bool calls_eval_loop(const struct cw_expansion *expansion, const struct cw_frame *frame)
{
	return !frame->site->module && frame->physical && !frame->gap &&
	       cw_calls_run_by(expansion, frame->physical - 1).count;
}

void cw_mark_plumbing(const struct cw_expansion *expansion, const struct cw_space *space,
		      struct cw_frame *frames, size_t count)
{
	size_t leading = 0;
	bool is_interpreters = false;

	if (!expansion->calls.count)
		return;
	while (leading < count && frames[leading].site->kind != CW_FRAME_INTERPRETED)
		leading++;
	/* Outermost first, so that an inlined call goes with the function that holds it. */
	for (size_t i = count; i--;) {
		const struct cw_site *site = frames[i].site;

		if (!cw_is_inlined(site))
			is_interpreters =
				calls_eval_loop(expansion, &frames[i]) ||
				expansion->interpreter->includes(
					expansion->state,
					site->module
						? cw_space_module_at(space, site->pc - site->offset)
						: NULL,
					site->function);
		frames[i].is_plumbing = is_interpreters && site->kind != CW_FRAME_INTERPRETED &&
					!frames[i].interrupted &&
					!(i < leading && tells_something(&frames[i]));
	}
}

void cw_expansion_deinit(struct cw_expansion *expansion)
{
	if (expansion->interpreter)
		expansion->interpreter->close(expansion->state);
	cw_vector_deinit(&expansion->calls);
}

bool cw_is_inlined_scope(const struct cw_site *site)
{
	CW_EACH_RUNTIME (runtime)
		if (runtime->expand && cw_same_text(site->language, runtime->expand->language))
			return cw_matches_any(runtime->expand->inlined_scopes, site->function);
	return false;
}

bool cw_is_interpreters_module(const struct cw_report_module *module)
{
	CW_EACH_RUNTIME (runtime)
		if (module && runtime->expand &&
		    runtime->expand->has_module(module->name, module->path))
			return true;
	return false;
}
