#include "fmt/formats.h"

#include "base/memory.h"
#include "fmt/clean_text.h"
#include "fmt/html/report.h"
#include "fmt/html/triage.h"
#include "fmt/markdown.h"
#include "fmt/report/call_graph.h"
#include "fmt/report/json.h"
#include "fmt/report/text.h"
#include "fmt/triage/json.h"
#include "fmt/triage/junit.h"
#include "fmt/triage/prometheus.h"
#include "fmt/triage/sarif.h"
#include "fmt/triage/text.h"

#include <inttypes.h>
#include <string.h>

/*
 * To add a format, add its line: the name, then its writers of a report and of a triage. Text is
 * the default, and needs none.
 */
// clang-format off
#define FORMATS(BOTH, TRIAGE_ONLY) \
	BOTH("json", write_json, write_triage_json) \
	BOTH("markdown", cw_write_markdown, cw_write_triage_markdown) \
	BOTH("html", cw_write_html, cw_write_triage_html) \
	TRIAGE_ONLY("junit", NULL, cw_write_triage_junit) \
	TRIAGE_ONLY("sarif", NULL, write_sarif) \
	TRIAGE_ONLY("prometheus", NULL, write_prometheus) \
	BOTH("folded", write_folded_report, write_folded)
// clang-format on

static bool write_json(FILE *out, const struct cw_report *report, struct cw_text_style style)
{
	(void)style;
	return cw_write_json(out, report);
}

static bool write_folded_report(FILE *out, const struct cw_report *report,
				struct cw_text_style style)
{
	(void)style;
	return cw_write_folded_stacks(out, report);
}

static bool write_triage_json(FILE *out, const struct cw_triage *triage, struct cw_text_style style)
{
	(void)style;
	return cw_write_triage_json(out, triage);
}

static bool write_sarif(FILE *out, const struct cw_triage *triage, struct cw_text_style style)
{
	(void)style;
	return cw_write_triage_sarif(out, triage);
}

static bool write_prometheus(FILE *out, const struct cw_triage *triage, struct cw_text_style style)
{
	(void)style;
	return cw_write_triage_prometheus(out, triage);
}

static bool write_folded(FILE *out, const struct cw_triage *triage, struct cw_text_style style)
{
	CW_SCOPED_ARENA(arena);

	(void)style;
	CW_EACH (bucket, triage->buckets)
		CW_EACH (stack, (*bucket)->stacks)
			fprintf(out, "%s %" PRIu64 "\n", cw_printable(&arena, (*stack)->names),
				(*stack)->count);
	return !cw_out_of_memory();
}

#define NAME(name, report, triage) name,
#define NOTHING(name, report, triage)
#define ROW(name, report, triage) { name, report, triage },

const char *const cw_report_format_names[] = { "text", FORMATS(NAME, NOTHING) NULL };
const char *const cw_triage_format_names[] = { "text", FORMATS(NAME, NAME) NULL };

static const struct {
	const char *name;
	bool (*write_report)(FILE *out, const struct cw_report *report, struct cw_text_style style);
	bool (*write_triage)(FILE *out, const struct cw_triage *triage, struct cw_text_style style);
} formats[] = { FORMATS(ROW, ROW) };

bool cw_write_report(FILE *out, const struct cw_report *report, const char *format,
		     struct cw_text_style style)
{
	for (size_t i = 0; i < CW_COUNT(formats); i++)
		if (formats[i].write_report && strcmp(format, formats[i].name) == 0)
			return formats[i].write_report(out, report, style);
	return cw_write_text(out, report, style);
}

bool cw_write_triage(FILE *out, const struct cw_triage *triage, const char *format,
		     struct cw_text_style style)
{
	for (size_t i = 0; i < CW_COUNT(formats); i++)
		if (strcmp(format, formats[i].name) == 0)
			return formats[i].write_triage(out, triage, style);
	return cw_write_triage_text(out, triage, style);
}
