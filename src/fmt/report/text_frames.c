#include "fmt/report/text_frames.h"

#include "base/utf8.h"
#include "fmt/clean_text.h"
#include "fmt/phrases.h"

#include <inttypes.h>

enum {
	/* A longer entry pushes its own line to the right, and not the whole column. */
	MAX_FUNCTION_COLUMN = 44,
	MAX_SOURCE_COLUMN = 32,
	COLUMN_GAP = 2,
	INNER_FRAMES = 200,
	OUTER_FRAMES = 50,
	REGISTERS_A_LINE = 4,
};

void cw_text_ink(struct cw_text *text, enum cw_ink ink, const char *format, ...)
{
	static const char *const codes[] = { "1", "1;31", "33", "2", "36" };
	va_list arguments;

	va_start(arguments, format);
	const char *words =
		cw_printable(&text->scratch, cw_arena_vprintf(&text->scratch, format, arguments));
	va_end(arguments);
	if (text->style.color && *words)
		fprintf(text->out, "\033[%sm%s\033[m", codes[ink], words);
	else
		fputs(words, text->out);
}

struct columns {
	int number, function, source;
};

static void write_details(struct cw_text *text, const struct cw_frame *frame, int indent)
{
	const struct cw_frame_details *details = frame->details;
	size_t count = cw_is_inlined(frame->site) ? 0 : details->registers.count;

	CW_EACH (line, details->source) {
		bool is_current = line->number == frame->site->line;
		fprintf(text->out, "%*s", indent, "");
		cw_text_ink(text, is_current ? CW_INK_ALARM : CW_INK_FAINT, "%c %5" PRIu32 " |",
			    is_current ? '>' : ' ', line->number);
		fprintf(text->out, " %s\n", cw_printable(&text->scratch, line->text));
	}
	CW_EACH (variable, details->variables) {
		fprintf(text->out, "%*s", indent, "");
		cw_text_ink(text, CW_INK_FAINT, "%s", variable->argument ? "arg   " : "local ");
		fprintf(text->out, "%s = %s", cw_printable(&text->scratch, variable->name),
			cw_printable(&text->scratch, variable->value));
		if (variable->type)
			cw_text_ink(text, CW_INK_FAINT, "  (%s)", variable->type);
		fputc('\n', text->out);
	}
	for (size_t i = 0; i < count; i++) {
		const struct cw_named_value *reg = &details->registers.items[i];
		fprintf(text->out, "%*s", i % REGISTERS_A_LINE ? 2 : indent, "");
		cw_text_ink(text, CW_INK_FAINT, "%-7s", reg->name);
		fprintf(text->out, " %016" PRIx64, reg->value);
		if ((i + 1) % REGISTERS_A_LINE == 0 || i + 1 == count)
			fputc('\n', text->out);
	}
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += !cw_is_utf8_continuation((uint8_t)*text);
	return count;
}

/* `excess` is how far the line has run past its columns, which later padding makes up for. */
static void write_column(struct cw_text *text, enum cw_ink ink, const char *entry, int width,
			 ptrdiff_t *excess)
{
	ptrdiff_t gap = width + COLUMN_GAP - (ptrdiff_t)count_characters(entry) - *excess;
	ptrdiff_t written = CW_MAX(gap, *entry ? COLUMN_GAP : 0);

	cw_text_ink(text, ink, "%s", entry);
	fprintf(text->out, "%*s", (int)written, "");
	*excess = written - gap;
}

static void write_frame(struct cw_text *text, const struct cw_frame *frame, uint64_t number,
			struct columns columns)
{
	const struct cw_site *site = frame->site;
	const char *function = cw_site_function(&text->scratch, site),
		   *source = cw_site_source(&text->scratch, site);
	ptrdiff_t excess = 0;

	fprintf(text->out, "  #%-*" PRIu64 "  ", columns.number, number);
	write_column(text, site->function ? CW_INK_STRONG : CW_INK_FAINT, function,
		     columns.function, &excess);
	if (columns.source)
		write_column(text, CW_INK_PLACE, source, columns.source, &excess);

	if (cw_is_inlined(site))
		cw_text_ink(text, CW_INK_FAINT, "%s", site->language ? site->language : "inlined");
	else if (site->module && !site->offset)
		cw_text_ink(text, CW_INK_FAINT, "%s", site->module);
	else if (site->module)
		cw_text_ink(text, CW_INK_FAINT, "%s+0x%" PRIx64, site->module, site->offset);
	else
		cw_text_ink(text, CW_INK_FAINT, "0x%" PRIx64, site->pc);
	if (cw_method_phrase(frame->method) && !cw_is_inlined(site))
		cw_text_ink(text, CW_INK_CAUTION, "  %s", cw_method_phrase(frame->method));
	if (frame->doubtful)
		cw_text_ink(text, CW_INK_CAUTION, " (doubtful)");
	if (site->is_ambiguous)
		cw_text_ink(text, CW_INK_CAUTION, "  %s",
			    cw_ambiguity_phrase(&text->scratch, site->twins));
	fputc('\n', text->out);
	if (frame->details)
		write_details(text, frame, columns.number + 7);
}

static bool is_left_out(const struct cw_text *text, const struct cw_backtrace *backtrace,
			size_t index)
{
	return !text->style.every_frame && backtrace->count > (size_t)2 * INNER_FRAMES &&
	       index >= INNER_FRAMES && index < backtrace->count - OUTER_FRAMES;
}

/* The frames around it keep their numbers, which shows that some are left out. */
static bool is_hidden(const struct cw_text *text, const struct cw_frame *frame)
{
	return frame->is_plumbing && !text->style.shows_plumbing;
}

static struct columns measure(struct cw_text *text, const struct cw_backtrace *backtrace)
{
	size_t function = 0, source = 0;
	uint64_t total = 0;

	for (size_t i = 0; i < backtrace->count; i++) {
		const struct cw_frame *frame = &backtrace->items[i];
		total += 1 + (uint64_t)frame->repeat_frames * (CW_MAX(frame->repeat_times, 1) - 1);
		if (is_left_out(text, backtrace, i) || is_hidden(text, frame))
			continue;

		size_t function_width =
			count_characters(cw_site_function(&text->scratch, frame->site));
		size_t source_width = count_characters(cw_site_source(&text->scratch, frame->site));
		function = CW_MAX(function, CW_MIN(function_width, MAX_FUNCTION_COLUMN));
		source = CW_MAX(source, CW_MIN(source_width, MAX_SOURCE_COLUMN));
	}
	return (struct columns){ snprintf(NULL, 0, "%" PRIu64, total - !!total), (int)function,
				 (int)source };
}

static void write_repeat(struct cw_text *text, const struct cw_frame *first, uint64_t last_number)
{
	if (first->repeat_frames == 1)
		cw_text_ink(text, CW_INK_CAUTION, "  ... #%" PRIu64 " repeats", last_number);
	else
		cw_text_ink(text, CW_INK_CAUTION, "  ... #%" PRIu64 " to #%" PRIu64 " repeat",
			    last_number + 1 - first->repeat_frames, last_number);
	cw_text_ink(text, CW_INK_CAUTION, ", %" PRIu32 " times in all", first->repeat_times);
	fputc('\n', text->out);
}

void cw_text_frames(struct cw_text *text, const struct cw_backtrace *backtrace)
{
	struct columns columns = measure(text, backtrace);
	const struct cw_frame *cycle = NULL;
	uint64_t number = 0;

	for (size_t i = 0; i < backtrace->count; i++, number++) {
		const struct cw_frame *frame = &backtrace->items[i];
		bool shown = !is_left_out(text, backtrace, i);

		if (shown && frame->gap) {
			cw_text_ink(text, CW_INK_CAUTION, "  ... frames are lost here");
			fputc('\n', text->out);
		}
		if (shown && !is_hidden(text, frame))
			write_frame(text, frame, number, columns);
		else if (!shown && i == INNER_FRAMES)
			fprintf(text->out, "  ... --max-frames 0 shows the frames in between\n");
		if (frame->repeat_times)
			cycle = frame;
		if (cycle && (size_t)(frame - cycle) + 1 == cycle->repeat_frames) {
			if (shown)
				write_repeat(text, cycle, number);
			number += (uint64_t)cycle->repeat_frames * (cycle->repeat_times - 1);
		}
	}
	if (cw_stop_phrase(backtrace->stop)) {
		cw_text_ink(text, CW_INK_CAUTION, "  ... %s", cw_stop_phrase(backtrace->stop));
		fputc('\n', text->out);
	}
}
