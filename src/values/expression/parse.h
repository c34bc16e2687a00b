/* The expressions of --print: names and literals, members, indexes, `*`, `&` and casts. */
#pragma once

#include "base/arena.h"

enum cw_expression_kind {
	CW_EXPRESSION_NAME,
	CW_EXPRESSION_NUMBER,
	CW_EXPRESSION_STRING,
	CW_EXPRESSION_MEMBER,
	CW_EXPRESSION_INDEX,
	CW_EXPRESSION_DEREFERENCE,
	CW_EXPRESSION_ADDRESS,
	CW_EXPRESSION_CAST,
};

struct cw_expression {
	enum cw_expression_kind kind;
	size_t at;        /* the offset in the source that an error points to */
	const char *text; /* a name, a string, a member, or a cast's type less its stars */
	uint64_t number;  /* or how many stars */
	bool is_negative;
	const struct cw_expression *operand, *index;
};

struct cw_expression_error {
	const char *message; /* NULL if there is none, or if memory ran out */
	size_t at;
};

const struct cw_expression *cw_parse_expression(const char *source, struct cw_arena *arena,
						struct cw_expression_error *error);
/* The leftmost; NULL if it has none. */
const struct cw_expression *cw_first_name(const struct cw_expression *expression);
