/* A triage for a terminal: a few lines for each bucket. */
#include "fmt/triage/text.h"

#include "base/memory.h"
#include "base/text_scan.h"
#include "fmt/summaries.h"
#include "fmt/wrap.h"

#include <inttypes.h>
#include <string.h>

enum {
	MESSAGE_LINES = 2,
	LISTED_DUMPS = 3,
	LISTED_HOSTS = 5,
};

static void write_lines(struct cw_text *text, int indent, enum cw_ink ink, const char *lines,
			size_t limit)
{
	while (*lines && limit--) {
		size_t length = strcspn(lines, "\n");
		fprintf(text->out, "%*s", indent, "");
		cw_text_ink(text, ink, "%.*s", (int)length, lines);
		fputc('\n', text->out);
		lines += length + (lines[length] != '\0');
	}
}

static void write_cause(struct cw_text *text, int indent, const struct cw_report *example)
{
	struct cw_arena *arena = &text->scratch;
	const char *place = cw_place_phrase(arena, example);
	const char *cause = cw_cause_phrase(arena, example);
	struct cw_bytes rest = cw_bytes_of(cause);

	/* A kernel's BUG() names its own place. */
	if (cw_take_suffix(&rest, place))
		place = "";
	fprintf(text->out, "%*s%s: %s%s", indent, "", cw_process_phrase(arena, example), cause,
		*place ? " at " : "");
	cw_text_ink(text, CW_INK_PLACE, "%s", place);
	fputc('\n', text->out);
	write_lines(text, indent, CW_INK_CAUTION, cw_printable_lines(arena, example->crash.message),
		    MESSAGE_LINES);
}

static void write_bucket(struct cw_text *text, const struct cw_bucket *bucket, int width)
{
	int indent = width + 2;

	fprintf(text->out, "\n%*" PRIu64 "  ", width, bucket->count);
	cw_text_ink(text, CW_INK_FAINT, "%s  ", bucket->id);
	cw_text_ink(text, CW_INK_ALARM, "%s", bucket->is_new ? "NEW  " : "");
	cw_text_ink(text, CW_INK_CAUTION, "%s", bucket->is_weak ? "WEAK  " : "");
	cw_text_ink(text, CW_INK_STRONG, "%s", bucket->signature);
	fputc('\n', text->out);
	if (bucket->example)
		write_cause(text, indent, bucket->example);
	write_lines(text, indent, CW_INK_PLACE, cw_variant_lines(&text->scratch, bucket), SIZE_MAX);
	write_lines(text, indent, CW_INK_FAINT, cw_times_phrase(&text->scratch, bucket), 1);
	write_lines(text, indent, CW_INK_FAINT,
		    cw_deployment_lines(&text->scratch, bucket, LISTED_HOSTS), SIZE_MAX);
	write_lines(text, indent, CW_INK_FAINT, cw_dump_lines(&text->scratch, bucket, LISTED_DUMPS),
		    SIZE_MAX);
}

static void write_rest(struct cw_text *text, const struct cw_triage *triage)
{
	if (triage->vanished.count)
		fputs("\nVanished since the baseline:\n", text->out);
	CW_EACH (bucket, triage->vanished) {
		cw_text_ink(text, CW_INK_FAINT, "  %s  %s", bucket->id, bucket->signature);
		fputc('\n', text->out);
	}
	if (triage->not_crashed.count)
		fputs("\nDumps of no crash:\n", text->out);
	CW_EACH (path, triage->not_crashed) {
		cw_text_ink(text, CW_INK_FAINT, "  %s", *path);
		fputc('\n', text->out);
	}
	if (triage->errors.count)
		fputs("\nErrors:\n", text->out);
	CW_EACH (error, triage->errors) {
		cw_text_ink(text, CW_INK_CAUTION, "  %s: %s", error->path, error->message);
		fputc('\n', text->out);
	}
}

bool cw_write_triage_text(FILE *out, const struct cw_triage *triage, struct cw_text_style style)
{
	struct cw_wrapper wrapper;
	struct cw_text text = { .out = cw_start_wrapping(&wrapper, out, style.width),
				.style = style };
	uint64_t most = triage->buckets.count ? triage->buckets.items[0]->count : 0;

	fprintf(text.out, "%s\n", cw_totals_phrase(&text.scratch, triage));
	CW_EACH (bucket, triage->buckets)
		write_bucket(&text, *bucket, snprintf(NULL, 0, "%" PRIu64, most) + 1);
	write_rest(&text, triage);
	cw_finish_wrapping(&wrapper);
	cw_arena_deinit(&text.scratch);
	return !cw_out_of_memory();
}
