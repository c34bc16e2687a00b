#include "analysis/redact.h"

#include "analysis/disclosure.h"
#include "base/words.h"
#include "report/site_pool.h"

static void hide_names(struct cw_disclosure *disclosure, const char **text)
{
	*text = cw_anonymous(&disclosure->identity, *text, &disclosure->report->arena);
}

/* The summary quotes addresses, in hexadecimal. */
static const char *without_wild_addresses(struct cw_disclosure *disclosure, const char *text)
{
	for (size_t at = 0; text && text[at]; at++) {
		if (strncmp(text + at, "0x", 2) != 0)
			continue;

		size_t size = 2 + strspn(text + at + 2, "0123456789abcdef");
		struct cw_bytes digits = { (const uint8_t *)text + at, size };
		uint64_t address;
		if (cw_take_number(&digits, 16, &address) &&
		    !cw_may_show_fault(disclosure, address))
			text = cw_arena_printf(&disclosure->report->arena, "%.*s(hidden)%s",
					       (int)at, text, text + at + size);
	}
	return text;
}

/* It also quotes the text that a bad pointer's bytes spell. */
static const char *without_spelling(struct cw_disclosure *disclosure, const char *text)
{
	const char *clause =
		text && !disclosure->keep_stacks ? strstr(text, ", which spells \"") : NULL;

	if (!clause)
		return text;
	return cw_arena_printf(&disclosure->report->arena, "%.*s, which spells text%s",
			       (int)(clause - text), text, strrchr(clause, '"') + 1);
}

static void redact_crash(struct cw_disclosure *disclosure)
{
	struct cw_crash *crash = &disclosure->report->crash;

	if (crash->has_address && !cw_may_show_fault(disclosure, crash->address)) {
		crash->has_address = false;
		crash->address = 0;
	}
	crash->summary =
		without_wild_addresses(disclosure, without_spelling(disclosure, crash->summary));
	hide_names(disclosure, &crash->summary);
	hide_names(disclosure, &crash->message);
}

static void redact_thread(struct cw_disclosure *disclosure, struct cw_report_thread *thread,
			  struct cw_site_pool *sites)
{
	struct cw_register_list *registers = &thread->registers;
	size_t kept = 0;

	hide_names(disclosure, &thread->name);
	CW_EACH (reg, *registers)
		if (cw_may_show_word(disclosure, reg->value))
			registers->items[kept++] = *reg;
	registers->count = kept;

	CW_EACH (frame, thread->frames) {
		CW_SCOPED_ARENA(scratch);
		struct cw_site site = *frame->site;

		site.module = cw_anonymous(&disclosure->identity, site.module, &scratch);
		site.file = cw_anonymous(&disclosure->identity, site.file, &scratch);
		if (!site.module && !cw_may_show_fault(disclosure, site.pc))
			site.pc = 0;
		if (disclosure->analysis && !cw_may_show_fault(disclosure, frame->sp))
			frame->sp = 0;
		frame->site = cw_site_pool_add(sites, &site);
		frame->details = NULL;
	}
}

static void redact_report(struct cw_disclosure *disclosure)
{
	struct cw_report *report = disclosure->report;
	struct cw_site_pool sites = { .arena = &report->arena };

	/* Core files are named after hosts and users. */
	report->dump.path = NULL;
	report->process.cmdline = NULL;
	hide_names(disclosure, &report->process.name);
	hide_names(disclosure, &report->process.exe);
	hide_names(disclosure, &report->signature.text);
	report->signature.explanation.count = 0;
	redact_crash(disclosure);
	CW_EACH (thread, report->threads)
		redact_thread(disclosure, thread, &sites);
	CW_EACH (module, report->modules) {
		hide_names(disclosure, &module->name);
		hide_names(disclosure, &module->path);
	}
	CW_EACH (warning, report->warnings.list)
		hide_names(disclosure, warning);
	cw_site_pool_deinit(&sites);
}

bool cw_redact(struct cw_report *report, struct cw_analysis *analysis, bool keep_stacks,
	       struct cw_dump **ret_dump, struct cw_error *error)
{
	struct cw_disclosure disclosure = { .report = report,
					    .analysis = analysis,
					    .keep_stacks = keep_stacks };

	cw_disclosure_learn(&disclosure);
	struct cw_dump *dump = analysis ? cw_redact_dump(&disclosure) : NULL;
	redact_report(&disclosure);
	cw_disclosure_deinit(&disclosure);
	if (disclosure.failed || report->arena.failed) {
		cw_dump_destroy(dump);
		return cw_fail_memory(error);
	}
	*ret_dump = dump;
	return true;
}
