/* A live dump keeps each page as it was first read, so a walk of the tasks fixes all that they
 * need. */
#include "analysis/live_tasks.h"

#include "code/context.h"
#include "loaders/live/process.h"
#include "runtimes/providers.h"
#include "runtimes/runtime.h"
#include "runtimes/task.h"
#include "unwinders/walker.h"

struct reader {
	struct cw_task_search search;
	struct cw_search_options files;
	struct cw_unwinder *unwinder;
	struct cw_stack stack;
	bool has_tasks;
};

static bool notice_task(struct cw_task_search *search, const struct cw_task *task)
{
	(void)task;
	((struct reader *)search)->has_tasks = true;
	return false;
}

static bool read_task(struct cw_task_search *search, const struct cw_task *task)
{
	struct reader *reader = (struct reader *)search;

	reader->stack.frames.count = reader->stack.signals.count = 0;
	if (!cw_walk_saved(reader->unwinder, &task->regs, task->is_pc_exact, &reader->stack))
		return false;
	if (task->find_wait)
		task->find_wait(task, &reader->stack);
	return true;
}

/* A thread that a runtime has started stands in its module. It may also be on a task's stack. */
static void visit_threads(struct reader *reader, struct cw_space *space)
{
	const struct cw_arch *arch = space->dump->arch;

	CW_EACH (thread, space->dump->threads) {
		struct cw_module *module = cw_space_module_at(space, thread->regs.value[arch->pc]);

		cw_symbols_has_runtime_table(reader->search.symbols, module);
		reader->stack.frames.count = reader->stack.signals.count = 0;
		if (reader->has_tasks)
			(void)cw_walk(reader->unwinder, &thread->regs, false, &reader->stack);
	}
}

static void visit_tasks(void *context, struct cw_dump *dump, int root)
{
	static const struct cw_crash no_crash;
	struct reader *reader = context;
	struct cw_task_search *search = &reader->search;
	CW_SCOPED_ARENA(scratch);
	struct cw_space *space;

	reader->files.process_root = root;
	if (!cw_space_create(dump, &reader->files, &space, NULL))
		return;
	search->space = space;
	search->arena = &scratch;
	search->crash = &no_crash;
	search->symbols = cw_symbols_create(search->space, cw_runtime_providers(),
					    &(struct cw_symbol_options){ 0 });

	struct cw_code_context *code =
		search->symbols
			? cw_code_create(search->space, search->symbols, cw_runtime_is_noreturn)
			: NULL;
	reader->unwinder = code ? cw_unwinder_create(code, cw_runtime_methods(),
						     &(struct cw_walk_options){ 0 })
				: NULL;
	if (reader->unwinder)
		visit_threads(reader, space);
	CW_EACH_RUNTIME (runtime)
		if (reader->unwinder && runtime->tasks)
			runtime->tasks(search);
	cw_stack_deinit(&reader->stack);
	cw_unwinder_destroy(reader->unwinder);
	cw_code_destroy(code);
	cw_symbols_destroy(search->symbols);
	cw_space_destroy(search->space);
}

bool cw_load_process_with_tasks(pid_t pid, struct cw_search_options *search, struct cw_dump **ret,
				struct cw_error *error)
{
	struct reader reader = { .search.add = notice_task, .files = *search };
	struct cw_dump *again;
	int root;

	if (!cw_load_process(pid, ret, &search->process_root, error))
		return false;
	reader.files.offline = true;
	visit_tasks(&reader, *ret, search->process_root);
	reader.search.add = read_task;
	/* If it has ended meanwhile, the first look is all that there is. */
	if (reader.has_tasks &&
	    cw_load_process_visiting(pid, visit_tasks, &reader, &again, &root, NULL)) {
		cw_dump_destroy(*ret);
		*ret = again;
		search->process_root = root;
	}
	return true;
}
