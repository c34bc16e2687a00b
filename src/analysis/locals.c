/* Lists the arguments and local variables of a thread's frames. */
#include "analysis/locals.h"

#include "runtimes/roles.h"
#include "runtimes/runtime.h"
#include "values/print.h"
#include "values/type_name.h"
#include "values/variables.h"

static bool returns_twice(const char *function)
{
	return cw_has_role(cw_runtimes, function, CW_ROLE_RETURN_TWICE);
}

static void read_frame(struct cw_report *report, struct cw_frame *frame,
		       const struct cw_activation *activation, size_t inline_depth)
{
	struct cw_arena *arena = &report->arena;
	struct cw_locals locals;
	size_t count = cw_list_locals(activation, frame->site, inline_depth, &locals);
	struct cw_variable *variables = count ? CW_NEW(arena, struct cw_variable, count) : NULL;

	if (!variables || !cw_frame_details(report, frame))
		return;
	for (size_t i = 0; i < count; i++) {
		struct cw_assembled room;
		struct cw_local local = cw_local_at(&locals, i, &room);

		variables[i] = (struct cw_variable){
			.name = cw_arena_strdup(arena, local.name),
			.type = cw_type_text(local.type, arena),
			.value = local.stale ?: cw_value_text(local.value, arena),
			.argument = local.is_argument,
		};
	}
	frame->details->variables.items = variables;
	frame->details->variables.count = count;
}

void cw_read_variables(struct cw_analysis *analysis, const struct cw_traced_thread *thread)
{
	struct cw_value_context context = {
		.space = analysis->space,
		.symbols = analysis->symbols,
		.code = analysis->code,
		.stack = &thread->stack,
		.float_registers = thread->thread->float_registers,
		.returns_twice = returns_twice,
	};
	struct cw_report_thread *listed = thread->listed;
	size_t inline_depth = 0, tail_call = 0;

	CW_EACH_RUNTIME (runtime) {
		if (runtime->printers)
			cw_vector_push(&context.printers, runtime->printers);
		if (runtime->dialect)
			cw_vector_push(&context.dialects, runtime->dialect);
	}
	for (size_t i = 0; i < CW_MIN(listed->frames.count, CW_MAX_FRAMES_WITH_VARIABLES); i++) {
		struct cw_frame *frame = &listed->frames.items[i];
		struct cw_activation activation;

		/* An interpreted frame got its variables when it was listed. */
		if (frame->site->kind == CW_FRAME_INTERPRETED)
			continue;
		if (!inline_depth)
			tail_call = frame->method == CW_METHOD_TAILCALL ? tail_call + 1 : 0;
		if (cw_activate(&context, frame->physical, tail_call, &activation))
			read_frame(analysis->report, frame, &activation, inline_depth);
		inline_depth = cw_is_inlined(frame->site) ? inline_depth + 1 : 0;
	}
	if (listed->frames.count > CW_MAX_FRAMES_WITH_VARIABLES)
		cw_warn(&analysis->report->warnings,
			"variables are shown for the first %d frames of a thread only",
			CW_MAX_FRAMES_WITH_VARIABLES);
	cw_value_context_deinit(&context);
}
