/* A triage as JUnit XML: a failed test for each bucket, or a skipped one if it is not new. */
#include "fmt/triage/junit.h"

#include "base/memory.h"
#include "fmt/clean_text.h"
#include "fmt/markup.h"
#include "fmt/summaries.h"

enum {
	LISTED_DUMPS = 20
};

static bool write_bucket(FILE *out, const struct cw_bucket *bucket, bool fails,
			 struct cw_text_style style)
{
	CW_SCOPED_ARENA(arena);
	const char *cause = cw_cause_phrase(&arena, bucket->example);
	const char *count = cw_count_phrase(&arena, bucket->count, "crash", "crashes");

	cw_markup(out, "    <testcase classname=\"corewalk.%s\" name=\"%s\">\n",
		  cw_printable(&arena, bucket->id), cw_printable(&arena, bucket->signature));
	if (fails)
		cw_markup(out,
			  "      <failure type=\"crash\" message=\"%s: %s\">%s\n%s%s</failure>\n",
			  count, cause, cw_example_lines(&arena, bucket, style),
			  cw_variant_lines(&arena, bucket),
			  cw_dump_lines(&arena, bucket, LISTED_DUMPS));
	else
		cw_markup(out, "      <skipped message=\"known, %s: %s\"/>\n", count, cause);
	fputs("    </testcase>\n", out);
	return !cw_out_of_memory();
}

bool cw_write_triage_junit(FILE *out, const struct cw_triage *triage, struct cw_text_style style)
{
	CW_SCOPED_ARENA(arena);
	size_t buckets = triage->buckets.count, errors = triage->errors.count;
	size_t failures = triage->has_baseline ? cw_triage_new_count(triage) : buckets;
	size_t unexcused = cw_triage_error_count(triage);
	bool ok = true;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"corewalk\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
		"skipped=\"%zu\">\n",
		CW_MAX(buckets + errors, 1), failures, unexcused,
		buckets - failures + errors - unexcused);
	CW_EACH (bucket, triage->buckets)
		ok &= write_bucket(out, *bucket, !triage->has_baseline || (*bucket)->is_new, style);
	CW_EACH (error, triage->errors)
		cw_markup(out,
			  "    <testcase classname=\"corewalk.errors\" name=\"%s\">\n"
			  "      <%s message=\"%s\"/>\n    </testcase>\n",
			  cw_printable(&arena, error->path),
			  error->is_excused ? "skipped" : "error",
			  cw_printable(&arena, error->message));
	/* Some CI systems take a report with no tests for a broken one. */
	if (!buckets && !errors)
		fputs("    <testcase classname=\"corewalk\" name=\"no crashes\"/>\n", out);
	fputs("  </testsuite>\n</testsuites>\n", out);
	return ok && !cw_out_of_memory();
}
