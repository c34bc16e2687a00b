#include "symbols/breakpad/prototype.h"

#include "base/text_scan.h"

static struct cw_bytes without_qualifiers(struct cw_bytes text)
{
	static const char clone[] = " [clone ";
	const uint8_t *suffix = memmem(text.data, text.size, clone, strlen(clone));

	if (suffix)
		text.size = (size_t)(suffix - text.data);
	while (cw_take_suffix(&text, " const") || cw_take_suffix(&text, " volatile") ||
	       cw_take_suffix(&text, " &&") || cw_take_suffix(&text, " &"))
		continue;
	return text;
}

/* False if the text does not end in a list of parameters. */
static bool drop_parameters(struct cw_bytes *text)
{
	struct cw_bytes name = *text;
	size_t depth = 1;

	if (!cw_take_suffix(&name, ")"))
		return false;
	while (depth && name.size) {
		uint8_t byte = name.data[--name.size];
		depth += (size_t)((byte == ')') - (byte == '('));
	}

	struct cw_bytes stem = name;
	if (!name.size || cw_take_suffix(&stem, "::operator") || cw_bytes_are(name, "operator"))
		return false;
	*text = name;
	return true;
}

/* The name follows the last space that is outside all brackets and before any operator. */
static struct cw_bytes without_return_type(struct cw_bytes text)
{
	struct cw_bytes name = text;
	int depth = 0;

	for (size_t i = 0; i < text.size; i++) {
		struct cw_bytes rest = { text.data + i, text.size - i };
		uint8_t byte = text.data[i];

		if (!depth && (!i || strchr(": ", text.data[i - 1])) &&
		    cw_take_prefix(&rest, "operator"))
			break;
		depth += (byte == '<' || byte == '(' || byte == '{') -
			 (byte == '>' || byte == ')' || byte == '}');
		if (!depth && !cw_take_prefix(&rest, " const::") && cw_take_prefix(&rest, " "))
			name = rest;
	}
	return name;
}

struct cw_bytes cw_name_in_prototype(struct cw_bytes text)
{
	if (!text.size)
		return text;

	struct cw_bytes name = without_qualifiers(text);
	if (!drop_parameters(&name))
		return name;
	/* Only a template's symbol has its return type. */
	return name.data[name.size - 1] == '>' ? without_return_type(name) : name;
}
