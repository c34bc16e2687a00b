/*
 * Qt's qFatal, and so Q_ASSERT. In Qt 5 the function that aborts holds the text as a QString. Qt 6
 * frees it first, but the copy that it printed lies in the heap still, and fits the call's format.
 */
#include "base/text.h"
#include "base/utf16.h"
#include "runtimes/log_message.h"

#include <fnmatch.h>

enum {
	MAX_UNITS = 4096,
	MAX_REFERENCES = 8,
	MAX_HELPERS = 4, /* frames between abort and the logger */
	MIN_LITERAL = 4, /* characters of a format, for a text that fits it to be its own */
};

struct search {
	const char *pattern; /* of a printed copy; NULL when a QString is sought */
	const char *text;
	bool is_ambiguous;
};

static uint64_t number_at(struct cw_evidence *evidence, uint64_t address)
{
	uint64_t number;

	return cw_dump_read_number(evidence->dump, address, 4, &number) ? number : 0;
}

/* Its header has a count of references, the length, the capacity and the text's offset. */
static const char *read_string(struct cw_evidence *evidence, uint64_t header)
{
	uint64_t text = header + 8 + (uint64_t)2 * evidence->dump->word,
		 length = number_at(evidence, header + 4);

	if (number_at(evidence, header) - 1 >= MAX_REFERENCES ||
	    cw_evidence_word(evidence, text, -1) != text - header || !length ||
	    length >= number_at(evidence, header + 8))
		return NULL;

	size_t size = 2 * (size_t)CW_MIN(length, MAX_UNITS);
	uint8_t *units = CW_NEW(evidence->scratch, uint8_t, size);
	if (!units || cw_dump_read(evidence->dump, text, units, size) != size ||
	    (!units[size - 1] && !units[size - 2]))
		return NULL;
	return cw_utf16_decode(evidence->scratch, (struct cw_bytes){ units, size },
			       evidence->dump->big_endian);
}

/* A QByteArray: its header's address, that of the text just after the header, and the length. */
static const char *read_copy(struct cw_evidence *evidence, uint64_t slot, uint64_t header,
			     const char *pattern)
{
	uint64_t start = cw_evidence_word(evidence, slot, 1),
		 length = cw_evidence_word(evidence, slot, 2);
	const char *text = start - header - 8 - evidence->dump->word <= 4
				   ? cw_evidence_string(evidence, start)
				   : NULL;

	return text && strlen(text) == length && fnmatch(pattern, text, 0) == 0 ? text : NULL;
}

static const char *read_text(struct cw_evidence *evidence, uint64_t slot, uint64_t header,
			     const struct search *search)
{
	if (!slot || header % evidence->dump->word || !cw_evidence_is_data(evidence, header))
		return NULL;
	return search->pattern ? read_copy(evidence, slot, header, search->pattern)
			       : read_string(evidence, header);
}

static bool note_text(struct cw_evidence *evidence, uint64_t slot, uint64_t value, void *context)
{
	struct search *search = context;
	const char *text = read_text(evidence, slot, value, search);

	search->is_ambiguous |= text && search->text && strcmp(text, search->text) != 0;
	if (text)
		search->text = text;
	return false;
}

static bool is_noted_text(struct cw_evidence *evidence, uint64_t slot, uint64_t value,
			  void *context)
{
	const struct search *search = context;

	return cw_same_text(read_text(evidence, slot, value, search), search->text);
}

/* The only one in that part of the stack. */
static const char *find_text(struct cw_evidence *evidence, struct cw_range stack,
			     const char *pattern)
{
	struct search search = { pattern };

	cw_evidence_search(evidence, stack, note_text, &search);
	return search.text && !search.is_ambiguous &&
			       cw_evidence_search(evidence, stack, is_noted_text, &search)
		       ? search.text
		       : NULL;
}

/* Among the constant texts of the call, the only one or the only one with a conversion. */
static const char *find_format(struct cw_evidence *evidence, size_t caller)
{
	struct cw_constants constants = cw_constant_arguments(evidence, caller);
	const char *format = NULL;

	CW_EACH (address, constants) {
		const char *text = cw_evidence_string(evidence, *address);

		if (!text || (constants.count > 1 && !strchr(text, '%')))
			continue;
		if (format && strcmp(format, text) != 0)
			return NULL;
		format = text;
	}
	return format;
}

/* What the format can give, for fnmatch; NULL if that is nearly anything. */
static const char *pattern_of(struct cw_evidence *evidence, const char *format)
{
	char *pattern = cw_arena_alloc(evidence->scratch, strlen(format) + 1, 2), *end = pattern;
	size_t literal = 0;

	for (; pattern && *format; format++) {
		if (*format == '%') {
			*end++ = '*';
			format += strspn(format + 1, "-+ #0123456789.*hlLjzt");
			format += format[1] != '\0';
		} else {
			*end++ = '\\';
			*end++ = *format;
			literal++;
		}
	}
	return literal >= MIN_LITERAL ? pattern : NULL;
}

static const char *find_by_format(struct cw_evidence *evidence, size_t depth)
{
	const char *format = find_format(evidence, depth + 1);
	const char *pattern = format ? pattern_of(evidence, format) : NULL;
	const char *copy =
		pattern ? find_text(evidence, cw_evidence_recent_stack(evidence, depth), pattern)
			: NULL;

	if (copy)
		return copy;
	return pattern ? format : NULL;
}

static bool explain(struct cw_evidence *evidence)
{
	size_t depth, abort_depth;

	if (evidence->signal.signal != CW_SIGABRT ||
	    !cw_evidence_find(evidence, "QMessageLogger::fatal", &depth) ||
	    !cw_evidence_find_role(evidence, CW_ROLE_ABORT, &abort_depth) ||
	    depth - abort_depth > MAX_HELPERS)
		return false;

	const char *text = find_text(
		evidence, cw_evidence_stack(evidence, abort_depth + 1, depth - abort_depth), NULL);
	return cw_conclude_fatal_log(evidence, "Qt", text ? text : find_by_format(evidence, depth));
}

const struct cw_runtime cw_qt_runtime = {
	.name = "Qt",
	.explain = explain,
};
