#include "analysis/listed_calls.h"

#include "runtimes/roles.h"
#include "runtimes/runtime.h"

static bool returns_twice(const char *function)
{
	return cw_has_role(cw_runtimes, function, CW_ROLE_RETURN_TWICE);
}

static bool find_thread_locals(struct cw_space *space, struct cw_symbols *symbols,
			       const struct cw_module *module, uint64_t thread_pointer,
			       uint64_t *ret)
{
	CW_EACH_RUNTIME (runtime)
		if (runtime->find_thread_locals &&
		    runtime->find_thread_locals(space, symbols, module, thread_pointer, ret))
			return true;
	return false;
}

void cw_start_value_context(struct cw_analysis *analysis, struct cw_value_context *ret)
{
	static const struct cw_stack no_stack = { 0 };

	*ret = (struct cw_value_context){
		.space = analysis->space,
		.symbols = analysis->symbols,
		.code = analysis->code,
		.stack = &no_stack,
		.returns_twice = returns_twice,
		.find_thread_locals = find_thread_locals,
	};
	CW_EACH_RUNTIME (runtime) {
		if (runtime->printers)
			cw_vector_push(&ret->printers, runtime->printers);
		if (runtime->dialect)
			cw_vector_push(&ret->dialects, runtime->dialect);
	}
}

void cw_turn_to_thread(struct cw_value_context *context, const struct cw_traced_thread *thread)
{
	context->thread = thread->thread;
	context->stack = &thread->stack;
	context->float_registers = thread->thread->float_registers;
}

bool cw_open_listed_call(struct cw_value_context *context, const struct cw_backtrace *frames,
			 size_t index, struct cw_listed_call *ret)
{
	const struct cw_frame *frame = &frames->items[index];
	size_t inline_depth = 0, tail_call = frame->method == CW_METHOD_TAILCALL, before = index;

	if (frame->site->kind == CW_FRAME_INTERPRETED)
		return false;
	while (before && cw_is_inlined(frames->items[before - 1].site))
		inline_depth += frames->items[--before].site->kind == CW_FRAME_INLINED;
	for (; tail_call && before && frames->items[before - 1].method == CW_METHOD_TAILCALL;
	     before--)
		tail_call += !cw_is_inlined(frames->items[before - 1].site);
	if (!cw_activate(context, frame->physical, tail_call, &ret->activation))
		return false;
	cw_list_locals(&ret->activation, frame->site, inline_depth, &ret->locals);
	return true;
}
