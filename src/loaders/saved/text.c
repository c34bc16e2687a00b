#include "loaders/saved/text.h"

#include "base/text_file.h"
#include "base/text_scan.h"
#include "loaders/io/file_kind.h"
#include "loaders/saved/coredumpctl.h"
#include "loaders/saved/report_json.h"

/* Without what surrounds a report that was copied from an issue. */
static struct cw_bytes unfenced(struct cw_bytes text)
{
	struct cw_bytes rest = text = cw_trimmed(text), before, fenced;

	if (cw_take_prefix(&rest, "{") || !cw_take_until(&rest, "```", &before))
		return text;
	cw_take_line(&rest);
	fenced = rest;
	cw_take_until(&rest, "\n```", &fenced);
	fenced = cw_trimmed(fenced);
	return fenced.size && fenced.data[0] == '{' && cw_bytes_contain(fenced, "\"corewalk.")
		       ? fenced
		       : text;
}

/* No line of JSON begins with the no-break spaces of a web page, or the '>' of quoted mail. */
static struct cw_bytes unquoted(struct cw_bytes text, struct cw_arena *arena)
{
	uint8_t *plain = CW_NEW(arena, uint8_t, text.size + 1);
	size_t size = 0;

	while (plain && text.size) {
		struct cw_bytes line = cw_take_line(&text);

		while (cw_take_prefix(&line, ">") || cw_take_prefix(&line, "\xc2\xa0"))
			line = cw_trimmed(line);
		memcpy(plain + size, line.data, line.size);
		size += line.size;
		plain[size++] = '\n';
	}
	return (struct cw_bytes){ plain, size };
}

/* It spares a large report a copy. */
static bool may_be_quoted(struct cw_bytes text)
{
	return cw_bytes_contain(text, "\"corewalk.") &&
	       (text.data[0] != '{' || cw_bytes_contain(text, "\n>") ||
		cw_bytes_contain(text, "\xc2\xa0"));
}

bool cw_may_be_saved_text(struct cw_bytes head)
{
	return cw_bytes_contain(head, "\"corewalk.") ||
	       cw_bytes_contain(head, "Stack trace of thread") || cw_is_utf16(head);
}

static bool read_json(struct cw_bytes json, unsigned kinds, struct cw_input *input,
		      struct cw_error *error)
{
	if (!cw_bytes_contain(json, "corewalk.report") &&
	    !cw_bytes_contain(json, "corewalk.triage"))
		return cw_fail(error, CW_NOT_A_DUMP, "it is JSON, but not a report of corewalk");
	if (!(kinds & CW_SAVED_JSON))
		return cw_fail(error, CW_NOT_A_DUMP, "not a dump: it is a JSON report");
	input->kind = CW_SAVED_JSON;
	return cw_report_from_json_text(json, &input->report, error);
}

bool cw_read_saved_text(struct cw_bytes bytes, unsigned kinds, struct cw_input *input,
			struct cw_error *error)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_bytes text = bytes;

	/* Other text may hold NULs: a log does where the machine went down. */
	if (cw_is_utf16(bytes)) {
		const char *decoded = cw_decode_text(bytes, "it", &scratch, error);
		if (!decoded)
			return false;
		text = cw_bytes_of(decoded);
	}
	text = cw_skip_byte_order_mark(text);

	struct cw_bytes json = unfenced(may_be_quoted(text) ? unquoted(text, &scratch) : text);
	if (cw_out_of_memory())
		return cw_fail_memory(error);
	if (kinds & CW_SAVED_TRIAGE) {
		input->kind = CW_SAVED_TRIAGE;
		input->text = cw_arena_strndup(&input->arena, (const char *)json.data, json.size);
		return input->text || cw_fail_memory(error);
	}
	if (json.size && json.data[0] == '{')
		return read_json(json, kinds, input, error);

	struct cw_error problem = { CW_NOT_A_DUMP };
	input->kind = CW_SAVED_COREDUMPCTL;
	if ((kinds & CW_SAVED_COREDUMPCTL) &&
	    cw_report_from_coredumpctl(text, &input->report, &problem)) {
		input->report->dump.path = cw_arena_strdup(&input->report->arena, input->name);
		return true;
	}
	if (problem.code != CW_NOT_A_DUMP)
		return cw_fail(error, problem.code, "%s", problem.message);
	if (cw_bytes_contain(text, "\"corewalk.report/"))
		return cw_fail(error, CW_NOT_A_DUMP,
			       "it has other text before its JSON report: remove that");
	return cw_fail(error, CW_NOT_A_DUMP, "not a dump: it is %s", cw_describe_file(bytes));
}
