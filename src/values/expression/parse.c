#include "values/expression/parse.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum {
	MAX_OPERATIONS = 128
};

struct parser {
	const char *source, *next;
	struct cw_arena *arena;
	struct cw_expression_error *error;
	int budget;
};

static const struct cw_expression *parse_unary(struct parser *parser);

static void *fail(struct parser *parser, const char *message)
{
	*parser->error =
		(struct cw_expression_error){ message, (size_t)(parser->next - parser->source) };
	return NULL;
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->next))
		parser->next++;
	return *parser->next;
}

static bool take(struct parser *parser, const char *token)
{
	if (!peek(parser) || !cw_starts_with(parser->next, token))
		return false;
	parser->next += strlen(token);
	return true;
}

static struct cw_expression *begin(struct parser *parser, enum cw_expression_kind kind,
				   const struct cw_expression *operand)
{
	struct cw_expression *node = CW_NEW(parser->arena, struct cw_expression, 1);

	peek(parser);
	if (node)
		*node = (struct cw_expression){ kind, (size_t)(parser->next - parser->source),
						.operand = operand };
	return node;
}

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter == '$' || (letter & 0x80);
}

/* With its scopes and their template arguments; NULL if none begins here. */
static const char *take_name(struct parser *parser)
{
	const char *start = peek(parser) ? parser->next : "", *end = start;

	for (int depth = 0; *end; end++) {
		if (*end == '<' && end > start)
			depth++;
		else if (depth)
			depth -= *end == '>';
		else if (cw_starts_with(end, "::") && is_in_word(end[2]))
			end++;
		else if (!is_in_word(*end))
			break;
	}
	if (end == start)
		return NULL;
	parser->next = end;
	return cw_arena_strndup(parser->arena, start, (size_t)(end - start));
}

static const struct cw_expression *parse_number(struct parser *parser, struct cw_expression *node)
{
	char *end;

	node->kind = CW_EXPRESSION_NUMBER;
	node->is_negative = take(parser, "-");
	if (!isdigit((unsigned char)peek(parser)))
		return fail(parser, "a number must follow the minus sign");
	errno = 0;
	node->number = strtoull(parser->next, &end, 0);
	end += strspn(end, "uUlL");
	if (errno || is_in_word(*end))
		return fail(parser,
			    errno ? "this number needs more than 64 bits" : "this is not a number");
	node->number = node->is_negative ? -node->number : node->number;
	parser->next = end;
	return node;
}

static const struct cw_expression *parse_quoted(struct parser *parser, struct cw_expression *node)
{
	static const char letters[] = "abfnrtv\\\"'", escaped[] = "\a\b\f\n\r\t\v\\\"'";
	char quote = *parser->next, *text = cw_arena_strdup(parser->arena, parser->next);
	size_t length = 0;

	if (!text)
		return NULL;
	for (parser->next++; *parser->next != quote; parser->next++) {
		bool is_escape = *parser->next == '\\';
		const char *letter =
			is_escape && parser->next[1] ? strchr(letters, parser->next[1]) : NULL;

		if (!*parser->next || (is_escape && !letter))
			return fail(parser, is_escape ? "this escape is unknown"
						      : "a closing quote is missing");
		text[length++] = *(letter ? &escaped[letter - letters] : parser->next);
		parser->next += is_escape;
	}
	if (quote == '\'' && length != 1)
		return fail(parser, "single quotes hold one character");
	parser->next++;
	text[length] = '\0';
	node->kind = quote == '"' ? CW_EXPRESSION_STRING : CW_EXPRESSION_NUMBER;
	node->text = text;
	node->number = (unsigned char)*text;
	return node;
}

static const struct cw_expression *parse_primary(struct parser *parser)
{
	struct cw_expression *node = begin(parser, CW_EXPRESSION_NAME, NULL);
	char first = peek(parser);

	if (!node)
		return NULL;
	if (take(parser, "(")) {
		const struct cw_expression *inner = parse_unary(parser);

		return !inner || take(parser, ")") ? inner : fail(parser, "expected ')'");
	}
	if (first == '-' || isdigit((unsigned char)first))
		return parse_number(parser, node);
	if (first == '"' || first == '\'')
		return parse_quoted(parser, node);
	node->text = take_name(parser);
	return node->text ? node : fail(parser, "expected a name");
}

static const struct cw_expression *parse_member(struct parser *parser,
						const struct cw_expression *whole)
{
	struct cw_expression *node = begin(parser, CW_EXPRESSION_MEMBER, whole);

	if (!node)
		return NULL;
	node->text = take_name(parser);
	return node->text ? node : fail(parser, "expected the name of a member");
}

static const struct cw_expression *parse_index(struct parser *parser,
					       const struct cw_expression *whole)
{
	struct cw_expression *node = begin(parser, CW_EXPRESSION_INDEX, whole);

	if (!node)
		return NULL;
	node->index = parse_unary(parser);
	if (!node->index)
		return NULL;
	return take(parser, "]") ? node : fail(parser, "expected ']'");
}

static const struct cw_expression *parse_postfix(struct parser *parser)
{
	const struct cw_expression *node = parse_primary(parser);

	while (node) {
		if (--parser->budget < 0)
			return fail(parser, "the expression is too long");
		if (take(parser, ".") || take(parser, "->"))
			node = parse_member(parser, node);
		else if (take(parser, "["))
			node = parse_index(parser, node);
		else if (peek(parser) == '(')
			return fail(parser, "functions cannot be called");
		else
			break;
	}
	return node;
}

/* No operator has two operands, so words and stars in parentheses are a type if a value follows. */
static bool take_cast(struct parser *parser, struct cw_expression *node)
{
	struct parser ahead = *parser;
	const char *type = "";

	if (!take(&ahead, "(") || isdigit((unsigned char)peek(&ahead)))
		return false;
	node->at = (size_t)(ahead.next - ahead.source);
	node->number = 0;
	for (; type && ahead.budget > 0; ahead.budget--) {
		const char *word = take_name(&ahead);

		if (word && (!strcmp(word, "const") || !strcmp(word, "volatile")))
			continue;
		if (word && !node->number)
			type = cw_arena_printf(ahead.arena, "%s%s%s", type, *type ? " " : "", word);
		else if (word)
			return false;
		else if (take(&ahead, "*"))
			node->number++;
		else
			break;
	}
	if (!type || !*type || !take(&ahead, ")"))
		return false;

	char first = peek(&ahead);
	bool has_operand = first && !cw_starts_with(ahead.next, "->") &&
			   (is_in_word(first) || strchr("(*&-:'\"", first));
	if (!has_operand && !node->number)
		return false;
	node->text = type;
	*parser = ahead;
	return true;
}

static const struct cw_expression *parse_unary(struct parser *parser)
{
	struct cw_expression *node = begin(parser, CW_EXPRESSION_CAST, NULL);

	if (!node || --parser->budget < 0)
		return node ? fail(parser, "the expression is too long") : NULL;
	if (take(parser, "*"))
		node->kind = CW_EXPRESSION_DEREFERENCE;
	else if (take(parser, "&"))
		node->kind = CW_EXPRESSION_ADDRESS;
	else if (!take_cast(parser, node))
		return parse_postfix(parser);
	node->operand = parse_unary(parser);
	return node->operand ? node : NULL;
}

const struct cw_expression *cw_parse_expression(const char *source, struct cw_arena *arena,
						struct cw_expression_error *error)
{
	struct parser parser = { source, source, arena, error, MAX_OPERATIONS };

	*error = (struct cw_expression_error){ 0 };

	const struct cw_expression *expression = parse_unary(&parser);
	if (expression && peek(&parser))
		return fail(&parser, "only '.', '->' or '[' may follow a value");
	return expression;
}

const struct cw_expression *cw_first_name(const struct cw_expression *expression)
{
	if (!expression || expression->kind == CW_EXPRESSION_NAME)
		return expression;
	return cw_first_name(expression->operand) ?: cw_first_name(expression->index);
}
