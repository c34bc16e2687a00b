/* Reports and triages as pages that need no other file. data/ holds their style and script. */
#include "fmt/html.h"

#include "base/memory.h"
#include "fmt/clean_text.h"
#include "fmt/markup.h"
#include "fmt/phrases.h"
#include "fmt/report/call_graph.h"
#include "fmt/report/waits.h"
#include "fmt/summaries.h"

#include <inttypes.h>
#include <string.h>

extern const char cw_data_page_css[], cw_data_page_js[];

static void write_page_start(FILE *out, const char *title)
{
	cw_markup(out,
		  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		  "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		  "<title>%s</title>\n",
		  title);
	fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n<main>\n", cw_data_page_css);
}

static void write_page_end(FILE *out)
{
	fputs("</main>\n<footer>corewalk " CW_VERSION "</footer>\n</body>\n</html>\n", out);
}

/* The text report's backtrace, with a span for each of its colours: "ESC[1;31m" gives "c1 c31". */
static void write_backtrace(FILE *out, struct cw_arena *arena, const struct cw_view *view,
			    const struct cw_backtrace *backtrace)
{
	const char *at = cw_backtrace_lines(arena, view, backtrace);

	if (!*at)
		return;
	fputs("<pre class=\"trace\">", out);
	for (;;) {
		size_t length = strcspn(at, "\033");
		cw_markup_text(out, at, length);
		at += length;
		if (!*at)
			break;
		at += strlen("\033[");
		if (*at == 'm') {
			fputs("</span>", out);
		} else {
			fputs("<span class=\"c", out);
			for (; *at != 'm'; at++)
				*at == ';' ? fputs(" c", out) : fputc(*at, out);
			fputs("\">", out);
		}
		at++;
	}
	fputs("</pre>\n", out);
}

static void write_message(FILE *out, struct cw_arena *arena, const struct cw_report *report)
{
	const char *waits = cw_wait_lines(arena, report);

	if (*waits)
		cw_markup(out, "<pre class=\"message\">%s</pre>\n", waits);
	if (report->crash.message)
		cw_markup(out, "<pre class=\"message\">%s</pre>\n",
			  cw_printable_lines(arena, report->crash.message));
}

static void write_notes(FILE *out, struct cw_arena *arena, const struct cw_report *report)
{
	CW_EACH (warning, report->warnings.list)
		cw_markup(out, "<p class=\"warning\">%s</p>\n", cw_printable(arena, *warning));
}

static void write_fact(FILE *out, struct cw_arena *arena, const char *label, const char *value)
{
	if (value && *value)
		cw_markup(out, "<dt>%s</dt><dd>%s</dd>\n", label, cw_printable(arena, value));
}

static void write_facts(FILE *out, struct cw_arena *arena, const struct cw_report *report)
{
	fputs("<dl>\n", out);
	write_fact(out, arena, "Signature", report->signature.text);
	write_fact(out, arena, "Weak",
		   report->signature.is_weak ? "other bugs may have this signature too" : NULL);
	CW_EACH (sentence, report->signature.explanation)
		write_fact(out, arena, "", *sentence);
	write_fact(out, arena, "Id", report->signature.id);
	write_fact(out, arena, "Instruction", report->crash.instruction);
	write_fact(out, arena, "Pointer", cw_pointer_phrase(arena, &report->crash));
	write_fact(out, arena, "Heap", cw_heap_phrase(arena, &report->crash));
	write_fact(out, arena, "Note", cw_exit_phrase(arena, &report->crash));
	write_fact(out, arena, "Interpreter", report->process.activity);
	write_fact(out, arena, "Note", cw_hang_note(arena, report));
	write_fact(out, arena, "Program", report->process.exe);
	write_fact(out, arena, "Package", cw_package_phrase(arena, report));
	write_fact(out, arena, "System", report->process.system);
	write_fact(out, arena, "Incident", cw_incident_phrase(arena, report));
	write_fact(out, arena, "Architecture", report->dump.arch);
	write_fact(out, arena, "Tainted", cw_taint_phrase(report));
	write_fact(out, arena, "Dump", report->dump.path);
	fputs("</dl>\n", out);
}

static void write_group(FILE *out, struct cw_arena *arena, const struct cw_stack_group *group,
			const struct cw_view *view, bool open)
{
	fprintf(out, "<details class=\"card\"%s>", open ? " open" : "");
	cw_markup(out, "<summary><b>%s</b> <code>%s</code>", cw_printable(arena, group->title),
		  cw_names_phrase(arena, group, "", SIZE_MAX));
	if (group->state)
		cw_markup(out, " [%s]", cw_printable(arena, group->state));
	if (group->blame)
		cw_markup(out, " <span class=\"badge\">%s</span>", group->blame);
	if (group->activity)
		cw_markup(out, " (%s)", cw_printable(arena, group->activity));
	if (group->remark)
		fprintf(out, " <span class=\"faint\">%s</span>", group->remark);
	if (group->doing)
		cw_markup(out, " <span class=\"faint\">%s</span>", group->doing);
	fputs("</summary>\n<div class=\"body\">", out);
	write_backtrace(out, arena, view, group->backtrace);
	if (group->creator)
		cw_markup(out, "<p class=\"faint\">%s</p>",
			  cw_creator_phrase(arena, group->creator));
	fputs("</div></details>\n", out);
}

static void write_modules(FILE *out, struct cw_arena *arena, const struct cw_report *report)
{
	cw_markup(
		out,
		"<details class=\"card\"><summary><b>%s</b></summary>\n<div class=\"body\"><table>"
		"<tr><th>Module<th>Build id<th>Package<th>File\n",
		cw_count_phrase(arena, report->modules.count, "module", "modules"));
	CW_EACH (module, report->modules)
		cw_markup(
			out, "<tr><td title=\"%s\">%s<td>%s<td>%s %s<td>%s\n",
			cw_printable(arena, module->path), cw_printable(arena, module->name),
			cw_printable(arena, module->build_id), cw_printable(arena, module->package),
			cw_printable(arena, module->version), cw_printable(arena, module->status));
	fputs("</table></div></details>\n", out);
}

bool cw_write_html(FILE *out, const struct cw_report *report, struct cw_text_style style)
{
	enum {
		OPEN_GROUPS = 4
	};
	CW_SCOPED_ARENA(arena);
	const char *title = cw_printable(
		&arena, cw_arena_printf(&arena, "%s %s", cw_process_phrase(&arena, report),
					cw_outcome_phrase(&arena, report)));
	struct cw_stack_groups groups = cw_group_stacks(&arena, report, style);
	CW_SCOPED_VIEW(view, report, cw_document_style(style));

	view.style.color = true;
	write_page_start(out, title);
	cw_markup(out, "<h1>%s</h1>\n<p class=\"lead\">%s</p>\n", title,
		  cw_cause_phrase(&arena, report));
	write_message(out, &arena, report);
	if (report->values.count)
		cw_markup(out, "<pre class=\"message\">%s</pre>\n", cw_value_lines(&arena, report));
	write_facts(out, &arena, report);
	write_notes(out, &arena, report);
	cw_write_call_graph_html(out, report);
	for (size_t i = 0; i < groups.count; i++)
		write_group(out, &arena, &groups.items[i], &view, i < OPEN_GROUPS);
	if (report->kernel.log)
		cw_markup(out,
			  "<details class=\"card\"><summary><b>The end of the log</b></summary>\n"
			  "<div class=\"body\"><pre>%s</pre></div></details>\n",
			  cw_printable_lines(&arena, report->kernel.log));
	write_modules(out, &arena, report);
	write_page_end(out);
	return !cw_out_of_memory();
}

static void write_bucket_summary(FILE *out, struct cw_arena *arena, const struct cw_bucket *bucket,
				 uint64_t most)
{
	fprintf(out,
		"<summary><span class=\"count\" style=\"--share:%.0f%%\">%" PRIu64 "</span>"
		"<span class=\"what\">%s",
		100.0 * (double)bucket->count / (double)CW_MAX(most, 1), bucket->count,
		bucket->is_new ? "<span class=\"badge\">new</span> " : "");
	cw_markup(out,
		  "<code class=\"signature\">%s</code><span class=\"cause\">%s</span></span>"
		  "<span class=\"where\"><code class=\"c36\">%s</code> <code "
		  "class=\"faint\">%s</code>"
		  "</span></summary>\n",
		  cw_printable(arena, bucket->signature), cw_cause_phrase(arena, bucket->example),
		  cw_place_phrase(arena, bucket->example), cw_printable(arena, bucket->id));
}

static void write_example(FILE *out, struct cw_arena *arena, const struct cw_report *example)
{
	write_message(out, arena, example);
	cw_markup(out, "<h3>Trace of %s <code>%s</code></h3>\n", cw_process_phrase(arena, example),
		  cw_printable(arena, example->dump.path));
	CW_SCOPED_VIEW(view, example, (struct cw_text_style){ .color = true });
	write_backtrace(out, arena, &view, cw_culprit_backtrace(example));
	write_notes(out, arena, example);
}

static bool write_bucket(FILE *out, const struct cw_bucket *bucket, uint64_t most)
{
	CW_SCOPED_ARENA(arena);

	cw_markup(out, "<details class=\"card bucket%s\" id=\"bucket-%s\">",
		  bucket->is_new ? " new" : "", cw_printable(&arena, bucket->id));
	write_bucket_summary(out, &arena, bucket, most);
	fputs("<div class=\"body\">\n", out);
	if (bucket->variants.count > 1)
		cw_markup(out, "<h3>Causes and places</h3>\n<pre>%s</pre>\n",
			  cw_variant_lines(&arena, bucket));
	if (bucket->deployments.count)
		cw_markup(out, "<h3>Hosts and versions</h3>\n<pre>%s</pre>\n",
			  cw_deployment_lines(&arena, bucket, SIZE_MAX));
	if (bucket->example)
		write_example(out, &arena, bucket->example);
	cw_markup(out, "<h3>%s %s</h3>\n<pre class=\"dumps\">%s</pre>\n",
		  cw_count_phrase(&arena, bucket->count, "crash", "crashes"),
		  cw_times_phrase(&arena, bucket), cw_dump_lines(&arena, bucket, SIZE_MAX));
	fputs("<pre class=\"stacks\" hidden>", out);
	CW_EACH (stack, bucket->stacks) {
		cw_markup(out, "%s", cw_printable(&arena, (*stack)->names));
		fprintf(out, " %" PRIu64 "\n", (*stack)->count);
	}
	fputs("</pre></div></details>\n", out);
	return !cw_out_of_memory();
}

/* Hidden until the script, which they need, shows them. */
static void write_controls(FILE *out, const struct cw_triage *triage)
{
	fputs("<div id=\"controls\" hidden>\n"
	      "<input id=\"filter\" type=\"search\" aria-label=\"Filter\" "
	      "placeholder=\"Filter by function, file, cause, id or dump\">\n",
	      out);
	fprintf(out, "<label%s><input id=\"only-new\" type=\"checkbox\"> Only new</label>\n",
		triage->has_baseline ? "" : " hidden");
	fputs("<button id=\"expand\">Expand all</button>\n</div>\n"
	      "<section id=\"graph\" hidden>\n<h2>Where the crashes are "
	      "<span class=\"faint\">click a function to see only the crashes under "
	      "it</span></h2>\n"
	      "<div id=\"flame\" role=\"group\" aria-label=\"Flame graph\"></div>\n</section>\n"
	      "<h2>Buckets <span id=\"shown\" class=\"faint\" role=\"status\"></span> "
	      "<button id=\"reset\" hidden>Show all</button></h2>\n",
	      out);
}

static void write_lists(FILE *out, struct cw_arena *arena, const struct cw_triage *triage)
{
	static const char row[] = "<tr><td>%s<td>%s\n";

	if (triage->vanished.count) {
		fputs("<h2>Vanished since the baseline</h2>\n<table class=\"card\">\n", out);
		CW_EACH (bucket, triage->vanished)
			cw_markup(out, row, cw_printable(arena, bucket->signature),
				  cw_printable(arena, bucket->id));
		fputs("</table>\n", out);
	}
	if (triage->errors.count || triage->not_crashed.count) {
		fputs("<h2>Errors, and dumps of no crash</h2>\n<table class=\"card\">\n", out);
		CW_EACH (error, triage->errors)
			cw_markup(out, row, cw_printable(arena, error->path),
				  cw_printable(arena, error->message));
		CW_EACH (path, triage->not_crashed)
			cw_markup(out, row, cw_printable(arena, *path),
				  "the process did not crash");
		fputs("</table>\n", out);
	}
}

bool cw_write_triage_html(FILE *out, const struct cw_triage *triage)
{
	CW_SCOPED_ARENA(arena);
	const char *totals = cw_totals_phrase(&arena, triage);
	bool ok = true;

	write_page_start(out, totals);
	cw_markup(out, "<h1>Crash triage</h1>\n<p class=\"lead\">%s</p>\n", totals);
	if (triage->buckets.count)
		write_controls(out, triage);
	CW_EACH (bucket, triage->buckets)
		ok &= write_bucket(out, *bucket, triage->buckets.items[0]->count);
	write_lists(out, &arena, triage);
	if (triage->buckets.count)
		fprintf(out, "<script>\n%s</script>\n", cw_data_page_js);
	write_page_end(out);
	return ok && !cw_out_of_memory();
}
