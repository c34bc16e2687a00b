#include "runtimes/libc/assertion.h"

#include "code/emulator.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

enum {
	MAX_SET_UP = 64, /* bytes of code that load the arguments */
	MAX_LINE = 1000000,
};

struct assertion {
	const char *texts[3]; /* the condition, the file and the function, in any order */
	size_t text_count;
	uint64_t line;
	size_t number_count;
};

/* Runs from `start`, if straight code leads from there through one call to `end`. */
static bool run_to_call(struct cw_emulator *emulator, uint64_t start, uint64_t end)
{
	struct cw_insn insn;
	bool called = false;

	while (start < end && cw_instruction_at(emulator->space, start, &insn)) {
		if (insn.flow != CW_FLOW_NEXT && (called || insn.flow != CW_FLOW_CALL))
			return false;
		start += insn.size;
		if (insn.flow == CW_FLOW_CALL && start < end && insn.delay == CW_DELAY_NONE)
			return false;
		if (insn.flow == CW_FLOW_CALL)
			called = true;
		else
			cw_emulator_run(emulator, &insn);
	}
	return called && start == end;
}

static void add_constant(struct cw_evidence *evidence, struct assertion *found, uint64_t value)
{
	if (!cw_space_module_at(evidence->space, value)) {
		found->number_count += value && value < MAX_LINE && value != found->line;
		if (value && value < MAX_LINE)
			found->line = value;
		return;
	}
	const char *text =
		cw_evidence_is_data(evidence, value) ? NULL : cw_evidence_string(evidence, value);
	if (!text || (unsigned char)*text < ' ')
		return;
	for (size_t i = 0; i < CW_MIN(found->text_count, CW_COUNT(found->texts)); i++) {
		if (!strcmp(found->texts[i], text))
			return;
	}
	if (found->text_count < CW_COUNT(found->texts))
		found->texts[found->text_count] = text;
	found->text_count++;
}

static bool collect(struct cw_evidence *evidence, uint64_t start, uint64_t end,
		    struct assertion *ret)
{
	struct cw_emulator emulator;
	uint64_t value;

	cw_emulator_init(&emulator, evidence->space, NULL);
	emulator.reads = CW_READS_MODULES;
	if (!run_to_call(&emulator, start, end))
		return false;
	*ret = (struct assertion){ 0 };
	for (unsigned reg = 0; reg < CW_MAX_REGS; reg++) {
		if (cw_emulator_get(&emulator, reg, &value))
			add_constant(evidence, ret, value);
	}
	return ret->text_count == CW_COUNT(ret->texts) && ret->number_count == 1;
}

static bool is_file_name(const char *text)
{
	return !strpbrk(text, " ()\"") &&
	       (!fnmatch("*.[ch]", text, 0) || !fnmatch("*.[cht][cpx]*", text, 0) || *text == '/');
}

/* C gives the bare name. C++ gives a whole declaration, with the name before a parenthesis. */
static bool names_function(const struct cw_source_frame *source, const char *text)
{
	if (!source->function)
		return false;
	size_t length = strlen(source->function);
	const char *name = source->function + length;

	while (name > source->function && name[-1] != ':')
		name--;
	const char *at = strstr(text, name);
	return !strcmp(text, name) ||
	       (at && at > text && strchr(": ", at[-1]) && at[strlen(name)] == '(');
}

static bool is_identifier(const char *text)
{
	return !fnmatch("[A-Za-z_]*", text, 0) && fnmatch("*[!A-Za-z0-9_]*", text, 0);
}

static const char *compose(struct cw_evidence *evidence, const struct assertion *found,
			   struct cw_source_frames sources)
{
	const char *file = NULL, *function = NULL, *condition = NULL;

	for (size_t i = 0; i < CW_COUNT(found->texts); i++) {
		const char *text = found->texts[i];
		bool is_function = sources.count && sources.items[0].function
					   ? names_function(&sources.items[0], text)
					   : is_identifier(text);

		/* A template's name ends with its arguments, in brackets. */
		is_function = is_function || !fnmatch("*(*)* \\[* = *]", text, 0);
		const char **part = is_file_name(text) ? &file
				    : is_function      ? &function
						       : &condition;

		*part = text;
	}
	if (!file || !function || !condition)
		return NULL;
	return cw_arena_printf(evidence->scratch, "%s:%" PRIu64 ": %s: Assertion `%s' failed.",
			       file, found->line, function, condition);
}

const char *cw_assertion_at_call(struct cw_evidence *evidence, size_t depth)
{
	const struct cw_stack_frame *frame = cw_evidence_frame(evidence, depth);
	unsigned step = evidence->dump->arch->code_alignment;
	struct assertion found;

	/* The shortest run that loads everything holds nothing of the code before it. */
	for (unsigned size = step; frame && size && size <= MAX_SET_UP; size += step) {
		if (collect(evidence, cw_evidence_pc(evidence, frame) - size,
			    cw_evidence_pc(evidence, frame), &found))
			return compose(evidence, &found,
				       cw_symbols_lookup(evidence->symbols, frame->pc - 1));
	}
	return NULL;
}

/* What lies between the first `before` and the last `after` on that line. */
static const char *between(struct cw_arena *arena, const char *text, const char *before,
			   const char *after)
{
	const char *start = strstr(text, before), *end = NULL;

	if (!start)
		return NULL;
	start += strlen(before);
	const char *line_end = strchrnul(start, '\n');
	for (const char *at = start; (at = strstr(at, after)) && at < line_end; at++)
		end = at;
	return end ? cw_arena_strndup(arena, start, (size_t)(end - start)) : NULL;
}

void cw_assertion_details(const struct cw_crash *crash, struct cw_arena *arena,
			  struct cw_crash_details *details)
{
	/* GLib's wording, and since glibc 2.37 that of the library's own assertions. */
	static const char label[] = ": assertion failed: ";

	if (crash->kind != CW_CRASH_ASSERTION || !crash->message)
		return;
	const char *labelled = strstr(crash->message, label);
	details->condition = between(arena, crash->message, "Assertion `", "' failed");
	if (!details->condition && labelled)
		details->condition = labelled + strlen(label);
}
