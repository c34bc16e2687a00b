#include "fmt/triage/formats.h"

#include "fmt/clean_text.h"

#include <inttypes.h>
#include <string.h>

const char *const cw_triage_format_names[] = { "text",  "json",  "markdown", "html",
					       "junit", "sarif", "folded",   NULL };

static bool write_folded(FILE *out, const struct cw_triage *triage)
{
	CW_SCOPED_ARENA(arena);

	CW_EACH (bucket, triage->buckets)
		CW_EACH (stack, (*bucket)->stacks)
			fprintf(out, "%s %" PRIu64 "\n", cw_printable(&arena, (*stack)->names),
				(*stack)->count);
	return !arena.failed;
}

bool cw_write_triage(FILE *out, const struct cw_triage *triage, const char *format,
		     struct cw_text_style style)
{
	if (strcmp(format, "json") == 0)
		return cw_write_triage_json(out, triage);
	if (strcmp(format, "markdown") == 0)
		return cw_write_triage_markdown(out, triage);
	if (strcmp(format, "html") == 0)
		return cw_write_triage_html(out, triage);
	if (strcmp(format, "junit") == 0)
		return cw_write_triage_junit(out, triage);
	if (strcmp(format, "sarif") == 0)
		return cw_write_triage_sarif(out, triage);
	if (strcmp(format, "folded") == 0)
		return write_folded(out, triage);
	return cw_write_triage_text(out, triage, style);
}
