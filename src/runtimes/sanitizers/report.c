/* A sanitizer's report. AddressSanitizer keeps its report in memory; the others only print. */
#include "runtimes/sanitizers/report.h"

#include "base/text.h"
#include "runtimes/sanitizers/stacks.h"

#include <string.h>

enum {
	PAGE = 4096,
	MAX_REPORT = 64 * 1024,
	REPORTING_FRAMES = 10,
	DYING_FRAMES = 3,
};

static const char summary_label[] = "SUMMARY: ";

struct report {
	struct cw_bytes body; /* what comes before the summary */
	const char *summary;
};

/* The last report in the text at `address`: with halt_on_error=0 there may be earlier ones. */
static bool read_report(struct cw_evidence *evidence, uint64_t address, struct report *ret)
{
	const char *text =
		cw_space_read_string(evidence->space, address, MAX_REPORT, evidence->scratch);

	*ret = (struct report){ 0 };
	for (const char *at = text; at && (at = strstr(at, summary_label)); at++) {
		const char *start = ret->summary ? ret->summary : text;

		ret->body = (struct cw_bytes){ (const uint8_t *)start, (size_t)(at - start) };
		ret->summary = at + strlen(summary_label);
	}
	return ret->summary != NULL;
}

/* The report is copied to fresh pages for the callbacks, and the process dies holding the copy. */
static bool is_report(struct cw_evidence *evidence, uint64_t slot, uint64_t address, void *report)
{
	(void)slot;
	if (address % PAGE || !cw_evidence_is_data(evidence, address))
		return false;
	const char *start = cw_evidence_text(evidence, address, 32);
	return start && (strstr(start, "==") || strstr(start, "Sanitizer")) &&
	       read_report(evidence, address, report);
}

static bool find_report(struct cw_evidence *evidence, struct report *ret)
{
	return cw_evidence_search(evidence, cw_evidence_stack(evidence, 0, REPORTING_FRAMES),
				  is_report, ret);
}

static bool conclude_from_report(struct cw_evidence *evidence, const struct report *report)
{
	const char *summary = report->summary;
	int tool = (int)strcspn(summary, ":\n");
	const char *error = summary + tool + strspn(summary + tool, ": ");

	cw_set_message(evidence,
		       cw_arena_printf(evidence->scratch, "%.*s%s", (int)strcspn(summary, "\n"),
				       summary, cw_block_stacks(evidence, report->body)));
	return cw_conclude(evidence, CW_CRASH_SANITIZER, "%.*s reported %.*s", tool, summary,
			   (int)strcspn(error, " \n"), error);
}

/* The handler is named for its check, as in __ubsan_handle_add_overflow_abort. */
static bool conclude_from_handler(struct cw_evidence *evidence, const char *handler)
{
	char *check = cw_arena_strdup(evidence->scratch, handler + strlen("__ubsan_handle_"));

	if (!check)
		return false;
	static const char *const suffixes[] = { "_abort", "_minimal", "_v1" };
	for (size_t i = 0; i < CW_COUNT(suffixes); i++) {
		char *suffix = strstr(check, suffixes[i]);
		if (suffix)
			*suffix = '\0';
	}
	for (char *at = check; (at = strchr(at, '_'));)
		*at = '-';
	return cw_conclude(evidence, CW_CRASH_SANITIZER, "UndefinedBehaviorSanitizer reported %s",
			   check);
}

/* An intercepted _exit takes fewer of the runtime's frames than a report does. */
static const struct cw_module *exiting_library(const struct cw_evidence *evidence)
{
	const struct cw_module *module =
		cw_space_module_at(evidence->space, cw_evidence_frame(evidence, 0)->pc);

	for (size_t depth = 0; module && depth < DYING_FRAMES; depth++) {
		const struct cw_stack_frame *frame = cw_evidence_frame(evidence, depth);

		if (!frame || !cw_range_has(module->range, frame->pc) ||
		    (depth < 2 && cw_evidence_function(evidence, depth)))
			return NULL;
	}
	return module;
}

/* The runtime may be a stripped library. */
static const char *tool_on_stack(const struct cw_evidence *evidence)
{
	static const struct {
		const char *functions, *library, *tool;
	} tools[] = {
		{ "__asan::* __asan_report_*", "libasan.", "AddressSanitizer" },
		{ "__hwasan::*", "libhwasan.", "HWAddressSanitizer" },
		{ "__tsan::*", "libtsan.", "ThreadSanitizer" },
		{ "__msan::* __msan_warning*", "libmsan.", "MemorySanitizer" },
		{ "__lsan::*", "liblsan.", "LeakSanitizer" },
		{ "__ubsan::* __ubsan_handle_*", "libubsan.", "UndefinedBehaviorSanitizer" },
	};
	size_t depth;
	bool is_dying = cw_evidence_find(evidence, "__sanitizer::Die __sanitizer::Abort", NULL);
	const struct cw_module *caller = NULL;

	/* Interceptors call abort for the program, from a frame of their own. */
	if (cw_evidence_find_role(evidence, CW_ROLE_ABORT, &depth) &&
	    cw_evidence_frame(evidence, depth + 2) && !cw_evidence_function(evidence, depth + 1) &&
	    !cw_evidence_function(evidence, depth + 2))
		caller = cw_space_module_at(evidence->space,
					    cw_evidence_frame(evidence, depth + 1)->pc);
	else if (cw_exit_status_in(&evidence->signal))
		caller = exiting_library(evidence);
	for (size_t i = 0; i < CW_COUNT(tools); i++) {
		if (is_dying && cw_evidence_find(evidence, tools[i].functions, NULL))
			return tools[i].tool;
		if (caller && !strncmp(caller->name, tools[i].library, strlen(tools[i].library)))
			return tools[i].tool;
	}
	return is_dying ? "a sanitizer" : NULL;
}

/* Little but a sanitizer's runtime, linked in, gives a program this section. */
static bool may_be_stripped_runtime(struct cw_evidence *evidence)
{
	struct cw_module *program = evidence->space->main;
	struct cw_elf_file *file = program ? cw_module_file(evidence->space, program) : NULL;
	size_t depth;

	if (!file || !cw_elf_section(file, ".preinit_array"))
		return false;
	if (cw_exit_status_in(&evidence->signal))
		return !cw_evidence_function(evidence, 0);
	return cw_evidence_find_role(evidence, CW_ROLE_ABORT, &depth) &&
	       !cw_evidence_function(evidence, depth + 1);
}

bool cw_explain_sanitizer(struct cw_evidence *evidence)
{
	struct report report;

	if (evidence->signal.signal != CW_SIGABRT)
		return false;
	const char *tool = tool_on_stack(evidence);
	if (!tool && !may_be_stripped_runtime(evidence))
		return false;
	const struct cw_site *handler = cw_evidence_find(evidence, "__ubsan_handle_*", NULL);
	if (handler)
		return conclude_from_handler(evidence, handler->function);
	if (find_report(evidence, &report))
		return conclude_from_report(evidence, &report);
	return tool && cw_conclude(evidence, CW_CRASH_SANITIZER, "%s reported an error", tool);
}

bool cw_is_sanitizers_exit(struct cw_evidence *evidence)
{
	struct report report;

	return tool_on_stack(evidence) ||
	       (may_be_stripped_runtime(evidence) && find_report(evidence, &report));
}

void cw_sanitizer_details(const struct cw_crash *crash, struct cw_arena *arena,
			  struct cw_crash_details *details)
{
	(void)arena;
	details->is_memory_error |= crash->kind == CW_CRASH_SANITIZER && crash->message &&
				    strstr(crash->message, "AddressSanitizer");
	details->is_reported_later |=
		crash->kind == CW_CRASH_SANITIZER && crash->summary &&
		(cw_starts_with(crash->summary, "LeakSanitizer") ||
		 (crash->exit_status && cw_starts_with(crash->summary, "ThreadSanitizer")));
}
