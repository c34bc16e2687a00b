#include "loaders/saved/json_pieces.h"

#include "base/text_scan.h"

#include <limits.h>

struct parser {
	struct cw_bytes rest;
	json_error_t *problem;
	cw_json_item_fn *visit;
	void *context;
};

static void skip(struct parser *parser, size_t size)
{
	parser->rest = (struct cw_bytes){ parser->rest.data + size, parser->rest.size - size };
}

static bool take(struct parser *parser, const char *mark)
{
	while (parser->rest.size && *parser->rest.data && strchr(" \t\r\n", *parser->rest.data))
		skip(parser, 1);
	return cw_take_prefix(&parser->rest, mark);
}

static bool expect(struct parser *parser, const char *mark)
{
	snprintf(parser->problem->text, sizeof(parser->problem->text), "'%s' expected", mark);
	return take(parser, mark);
}

static json_t *take_value(struct parser *parser)
{
	json_t *value =
		json_loadb((const char *)parser->rest.data, CW_MIN(parser->rest.size, INT_MAX),
			   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, parser->problem);

	skip(parser, (size_t)parser->problem->position);
	return value;
}

static json_t *take_items(struct parser *parser)
{
	if (take(parser, "]"))
		return json_array();
	do {
		json_t *item = take_value(parser);

		if (!item)
			return NULL;
		parser->visit(parser->context, item);
		json_decref(item);
	} while (take(parser, ","));
	return expect(parser, "]") ? json_array() : NULL;
}

static bool take_member(struct parser *parser, const char *long_key, json_t *object)
{
	json_t *key = take_value(parser), *value = NULL;
	const char *name = json_string_value(key);

	if (key && expect(parser, name ? ":" : "\"") && name)
		value = !strcmp(name, long_key) && take(parser, "[") ? take_items(parser)
								     : take_value(parser);

	bool ok = value && json_object_set_new(object, name, value) == 0;
	json_decref(key);
	return ok;
}

static bool take_members(struct parser *parser, const char *long_key, json_t *object)
{
	if (take(parser, "}"))
		return true;
	do {
		if (!take_member(parser, long_key, object))
			return false;
	} while (take(parser, ","));
	return expect(parser, "}");
}

json_t *cw_load_json_in_pieces(struct cw_bytes text, const char *key, cw_json_item_fn *visit,
			       void *context, json_error_t *problem)
{
	struct parser parser = { text, problem, visit, context };

	if (!take(&parser, "{"))
		return json_loadb(text.size ? (const char *)text.data : "", text.size, 0, problem);

	json_t *object = json_object();
	if (take_members(&parser, key, object)) {
		take(&parser, "");
		if (!parser.rest.size)
			return object;
		snprintf(problem->text, sizeof(problem->text), "end of file expected");
	}
	json_decref(object);
	problem->line = 1;
	for (const uint8_t *at = text.data; at < parser.rest.data; at++)
		problem->line += *at == '\n';
	return NULL;
}
