#include "runtimes/sanitizers/stacks.h"

#include "base/text.h"
#include "base/text_scan.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
	MAX_STACKS = 2,
	MAX_FRAMES = 8,
};

static const char *take_line(struct cw_evidence *evidence, struct cw_bytes *text)
{
	struct cw_bytes bytes = cw_take_line(text);
	const char *line = bytes.size ? cw_arena_strndup(evidence->scratch,
							 (const char *)bytes.data, bytes.size)
				      : NULL;

	return line ? line : "";
}

/*
 * "#1 0x55d0 in drop_row /src/rows.c:19" or, from a runtime that has no symbolizer,
 * "#1 0x55d0 (/bin/app+0x11d0)". The address lies in the call instruction.
 */
static const char *describe_frame(struct cw_evidence *evidence, const char *line)
{
	char *rest;
	uint64_t pc = strtoull(strstr(line, " 0x"), &rest, 16);

	rest += strspn(rest, " ");
	if (cw_starts_with(rest, "in "))
		return rest + strlen("in ");

	struct cw_source_frames sources = cw_symbols_lookup(evidence->symbols, pc);
	if (!sources.count || !sources.items[0].function)
		return rest;
	if (!sources.items[0].file)
		return sources.items[0].function;
	return cw_arena_printf(evidence->scratch, "%s %s:%u", sources.items[0].function,
			       sources.items[0].file, sources.items[0].line);
}

const char *cw_block_stacks(struct cw_evidence *evidence, struct cw_bytes report)
{
	const char *text = "";

	for (int stacks = 0; text && report.size && stacks < MAX_STACKS;) {
		const char *line = take_line(evidence, &report);
		bool is_freed = fnmatch("*freed by thread * here:*", line, 0) == 0;

		if (!is_freed && fnmatch("*allocated by thread * here:*", line, 0) != 0)
			continue;
		stacks++;

		const char *thread = strstr(line, "thread ");
		text = cw_arena_printf(evidence->scratch, "%s\n%s by %.*s:", text,
				       is_freed ? "freed" : "allocated",
				       (int)(strstr(thread, " here:") - thread), thread);
		for (int frames = 0;
		     text && fnmatch("*#[0-9]* 0x*", line = take_line(evidence, &report), 0) == 0;
		     frames++) {
			const char *frame =
				frames < MAX_FRAMES ? describe_frame(evidence, line) : NULL;

			if (frame)
				text = cw_arena_printf(evidence->scratch, "%s\n  #%d %s", text,
						       frames, frame);
		}
	}
	return text ? text : "";
}
