#include "fmt/triage/prometheus.h"

#include "base/memory.h"
#include "fmt/clean_text.h"

#include <inttypes.h>

static void write_heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_label(FILE *out, const char *before, const char *value)
{
	CW_SCOPED_ARENA(arena);

	fprintf(out, "%s=\"", before);
	for (const char *at = cw_printable(&arena, value); *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

static void write_sample(FILE *out, const char *name, const struct cw_bucket *bucket,
			 uint64_t value)
{
	fputs(name, out);
	write_label(out, "{bucket", bucket->id);
	write_label(out, ",signature", bucket->signature);
	fprintf(out, "} %" PRIu64 "\n", value);
}

bool cw_write_triage_prometheus(FILE *out, const struct cw_triage *triage)
{
	static const char crashes[] = "corewalk_crashes_total", buckets[] = "corewalk_buckets",
			  last[] = "corewalk_last_crash_timestamp_seconds";

	write_heading(out, buckets, "gauge", "Buckets of crashes.");
	fprintf(out, "%s %zu\n", buckets, triage->buckets.count);
	write_heading(out, crashes, "counter", "Crashes in each bucket.");
	CW_EACH (bucket, triage->buckets)
		write_sample(out, crashes, *bucket, (*bucket)->count);
	write_heading(out, last, "gauge", "When each bucket last had a crash.");
	CW_EACH (bucket, triage->buckets)
		if ((*bucket)->last_time)
			write_sample(out, last, *bucket, (*bucket)->last_time);
	return !cw_out_of_memory();
}
