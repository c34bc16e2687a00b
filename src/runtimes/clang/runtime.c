/* clang gives a trap's reason as the name of a function that it pretends to have inlined there. */
#include "runtimes/evidence.h"

#include <string.h>

/* It only adds the message: the trap is explained as any other is. */
static bool explain(struct cw_evidence *evidence)
{
	size_t depth;

	if (evidence->signal.signal != CW_SIGILL && evidence->signal.signal != CW_SIGTRAP)
		return false;

	/* __clang_trap_msg$CATEGORY$TEXT */
	const struct cw_site *site = cw_evidence_find(evidence, "__clang_trap_msg$*$*", &depth);
	if (!site || depth)
		return false;

	const char *category = strchr(site->function, '$') + 1, *text = strchr(category, '$') + 1;
	int length = (int)(text - 1 - category);
	cw_set_message(evidence, cw_arena_printf(evidence->scratch, "%.*s%s%s", length, category,
						 length && *text ? ": " : "", text));
	return false;
}

const struct cw_runtime cw_clang_runtime = {
	.name = "clang",
	.explain = explain,
};
