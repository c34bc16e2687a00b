/* The C library's reasons to abort: assertions, and its checks of the heap, buffers and stacks. */
#include "analysis/scene.h"

#include <fnmatch.h>
#include <string.h>

enum {
	PAGE = 4096,
	MAX_BLOCK = 64 * 1024,
	/* raise and its helpers, abort, the function that reports, and its caller */
	REPORTING_FRAMES = 7,
};

struct reason {
	const char *sign, *kind, *summary;
};

#define ASSERTION "assertion", "an assertion failed"
#define HEAP "heap-corruption", "the heap is corrupt, or a bad pointer was freed"
#define SMASHED "stack-smashing", "a buffer on the stack was overrun"
#define OVERFLOW "buffer-overflow", "a fortified function stopped a buffer overflow"

/* Assertions come late: their text is the program's, and translations reword what is around it. */
static const struct reason by_message[] = {
	{ "\\*\\*\\* stack smashing detected*", SMASHED },
	{ "\\*\\*\\* buffer overflow detected*", OVERFLOW },
	{ "Fatal glibc error: malloc*", HEAP },
	{ "*: malloc.c:[0-9]*: *: Assertion `*", HEAP },
	{ "*: Assertion `*", ASSERTION },
	{ "\\*\\*\\* Error in `*", HEAP },
	{ "double free*", HEAP },
	{ "corrupted *", HEAP },
	{ "invalid fastbin*", HEAP },
	{ "invalid chunk*", HEAP },
	{ "break adjusted*", HEAP },
	{ "*alloc*(): *", HEAP },
	{ "*free*(): *", HEAP },
	{ "*_chunk(): *", HEAP },
	{ "tcache*(): *", HEAP },
	{ "int_mallinfo(): *", HEAP },
};

static const struct reason by_function[] = {
	{ "__stack_chk_fail __stack_chk_fail_local", SMASHED },
	{ "__chk_fail", OVERFLOW },
	{ "malloc_printerr __malloc_assert", HEAP },
	{ "__assert_fail __assert_perror_fail __assert __assert2 g_assertion_message* "
	  "std::__glibcxx_assert_fail",
	  ASSERTION },
};

/* glibc maps pages for its message, and writes their size before it. */
static bool is_message_block(struct cw_scene *scene, uint64_t slot, uint64_t block, void *context)
{
	const char **message = context;
	uint64_t size;

	(void)slot;
	if (block % PAGE || !cw_scene_is_data(scene, block) ||
	    !cw_dump_read_number(scene->dump, block, 4, &size) || !size || size % PAGE ||
	    size > MAX_BLOCK)
		return false;
	*message = cw_scene_string(scene, block + 4);
	if (*message && (unsigned char)**message < ' ')
		*message = NULL;
	return *message != NULL;
}

static uint64_t read_variable(struct cw_scene *scene, size_t depth, const char *name, bool *found)
{
	const struct cw_stack_frame *frame = cw_scene_frame(scene, depth);
	struct cw_module *module = frame ? cw_space_module_at(scene->space, frame->pc) : NULL;
	struct cw_symbol symbol;

	*found = module && cw_symbols_find(scene->symbols, module, name, &symbol);
	return *found ? cw_scene_word(scene, symbol.range.start, 0) : 0;
}

/*
 * The message outlives an abort that the program survived, so it counts only if the library
 * itself called abort this time. In a static program only the caller's name can show that.
 */
static bool library_called_abort(struct cw_scene *scene, size_t abort_depth)
{
	const struct cw_stack_frame *caller = cw_scene_frame(scene, abort_depth + 1);
	struct cw_module *library =
		cw_space_module_at(scene->space, cw_scene_frame(scene, abort_depth)->pc);

	if (!library || !caller)
		return false;
	if (library->is_main)
		return cw_scene_find(scene, "__assert_fail_base __libc_message*", NULL);
	return cw_range_has(library->range, caller->pc);
}

static const char *glibc_message(struct cw_scene *scene)
{
	const struct cw_module *module =
		cw_space_module_at(scene->space, cw_scene_frame(scene, 0)->pc);
	const char *message = NULL;
	size_t depth;
	bool has_symbol;

	if (cw_scene_find(scene, "abort", &depth)) {
		if (!library_called_abort(scene, depth))
			return NULL;
		uint64_t block = read_variable(scene, depth, "__abort_msg", &has_symbol);
		if (has_symbol)
			return is_message_block(scene, 0, block, &message) ? message : NULL;
	} else if (!module || cw_scene_function(scene, 0) || cw_scene_function(scene, 1)) {
		return NULL;
	}
	/* With no symbols, the reporting function still holds the pointer, or abort has saved it.
	 */
	struct cw_range stack = cw_scene_stack(scene, 0, REPORTING_FRAMES);
	return cw_scene_search(scene, stack, is_message_block, &message) ? message : NULL;
}

/* These libraries print an assertion and keep no copy, but for GLib. */
static const char *assertion_text(struct cw_scene *scene, const char *function, size_t depth)
{
	bool has_symbol;

	if (!strncmp(function, "g_", 2))
		return cw_scene_string(
			scene, read_variable(scene, depth, "__glib_assert_msg", &has_symbol));
	return cw_assertion_at_call(scene, depth + 1);
}

static bool conclude(struct cw_scene *scene, const struct reason *reason)
{
	return cw_conclude(scene, reason->kind, "%s", reason->summary);
}

bool cw_explain_libc(struct cw_scene *scene)
{
	bool aborted = scene->signal.signal == CW_SIGABRT;
	const char *message = aborted ? glibc_message(scene) : NULL;
	size_t depth;

	cw_set_message(scene, message);
	for (size_t i = 0; message && i < CW_COUNT(by_message); i++) {
		if (!fnmatch(by_message[i].sign, message, 0))
			return conclude(scene, &by_message[i]);
	}
	for (const struct reason *reason = by_function;
	     reason < by_function + CW_COUNT(by_function); reason++) {
		const struct cw_site *site = cw_scene_find(scene, reason->sign, &depth);

		/* musl's stack check faults on purpose; any other fault down here is news. */
		if (!site || (!aborted && depth))
			continue;
		if (!message && !strcmp(reason->kind, "assertion"))
			cw_set_message(scene, assertion_text(scene, site->function, depth));
		return conclude(scene, reason);
	}
	return message && cw_conclude(scene, "libc-error", "the C library found a fatal error");
}
