/* Chooses the frame for each expression of --print, and reports its value. */
#include "analysis/expressions.h"

#include "analysis/listed_calls.h"
#include "values/expression/evaluate.h"
#include "values/print.h"
#include "values/type_name.h"

enum {
	MAX_SEARCHED_FRAMES = 1024
};

struct job {
	struct cw_arena *arena;
	struct cw_value_context context;
	const struct cw_backtrace *frames;
	const struct cw_frame *chosen;
	struct cw_listed_call call;
};

static bool open_call(struct job *job, const struct cw_frame *frame)
{
	return cw_open_listed_call(&job->context, job->frames, (size_t)(frame - job->frames->items),
				   &job->call);
}

/* Leaves its call open. For a global it is the program's innermost, whose file and scopes count. */
static const struct cw_frame *choose_frame(struct job *job, const struct cw_expression *name)
{
	const struct cw_frame *own = job->chosen;

	for (size_t i = 0; !job->chosen && i < CW_MIN(job->frames->count, MAX_SEARCHED_FRAMES);
	     i++) {
		const struct cw_frame *frame = &job->frames->items[i];

		if (!open_call(job, frame))
			continue;
		if (name && cw_is_in_scope(&job->call.locals, name->text))
			return frame;
		if (!own && frame->site->is_own)
			own = frame;
	}
	return own && open_call(job, own) ? own : NULL;
}

static bool evaluate(struct job *job, const struct cw_expression *expression, struct cw_local *ret,
		     struct cw_expression_error *error)
{
	static const struct cw_scopes none = { 0 };
	const struct cw_frame *frame = choose_frame(job, cw_first_name(expression));
	struct cw_viewpoint from = { &job->context, frame ? job->call.activation.scopes : &none,
				     frame ? frame->site->function : NULL };

	return cw_expression_value(expression, &from, frame ? &job->call.locals : NULL, ret, error);
}

/* The variable of an interpreted frame, unless a frame that is shown before it has that name. */
static const struct cw_variable *find_interpreted(struct job *job, const struct cw_expression *name)
{
	for (size_t i = 0; name && i < CW_MIN(job->frames->count, MAX_SEARCHED_FRAMES); i++) {
		const struct cw_frame *frame = &job->frames->items[i];

		if (!frame->site->language || !frame->details ||
		    (job->chosen && frame != job->chosen))
			continue;
		CW_EACH (variable, frame->details->variables) {
			if (strcmp(variable->name, name->text) != 0)
				continue;
			for (size_t inner = 0; !job->chosen && inner < i; inner++)
				if (!job->frames->items[inner].is_plumbing &&
				    open_call(job, &job->frames->items[inner]) &&
				    cw_is_in_scope(&job->call.locals, name->text))
					return NULL;
			return variable;
		}
	}
	return NULL;
}

static struct cw_printed_value print_expression(struct job *job, const char *source)
{
	struct cw_printed_value printed = { cw_arena_strdup(job->arena, source) };
	struct cw_expression_error error;
	const struct cw_expression *expression =
		cw_parse_expression(source, &job->context.scratch, &error);
	const struct cw_expression *name = expression ? cw_first_name(expression) : NULL;
	const struct cw_variable *interpreted = find_interpreted(job, name);
	struct cw_local result;

	if (interpreted && name == expression) {
		printed.type = interpreted->type;
		printed.value = interpreted->value;
	} else if (interpreted) {
		printed.error = "an interpreter's variable can be printed only as a whole";
		printed.column = (uint32_t)expression->at + 1;
	} else if (!expression || !evaluate(job, expression, &result, &error)) {
		printed.error = cw_arena_strdup(job->arena, error.message);
		printed.column = (uint32_t)error.at + 1;
	} else if (result.stale) {
		printed.value = result.stale;
	} else {
		printed.type = cw_type_text(result.type, job->arena);
		printed.value = cw_long_value_text(result.value, job->arena);
	}
	return printed;
}

void cw_print_expressions(struct cw_analysis *analysis, const struct cw_frame *chosen)
{
	static const struct cw_backtrace no_frames = { 0 };
	const struct cw_trace_options *options = analysis->options;
	struct cw_printed_values *values = &analysis->report->values;
	struct job job = { &analysis->report->arena, .frames = &no_frames, .chosen = chosen };

	if (!analysis->dump->arch) {
		cw_warn(&analysis->report->warnings, "--print needs a machine that corewalk knows");
		return;
	}
	cw_start_value_context(analysis, &job.context);
	if (analysis->threads.count) {
		cw_turn_to_thread(&job.context, analysis->threads.items);
		job.frames = &analysis->threads.items->listed->frames;
	}
	values->items = CW_NEW(job.arena, struct cw_printed_value, options->expression_count);
	for (size_t i = 0; values->items && i < options->expression_count; i++)
		values->items[values->count++] = print_expression(&job, options->expressions[i]);
	cw_value_context_deinit(&job.context);
}
