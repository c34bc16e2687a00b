/* Writes values as the source would, to a bounded length. */
#pragma once

#include "values/value.h"

#include <stdio.h>

enum {
	CW_MAX_PRINTED_ELEMENTS = 16
};

/* One value's text, as it is being written. */
struct cw_printing {
	FILE *out;
	unsigned nesting;
	bool in_struct;
};

/* How some of a runtime's types read. One without `print` ends a list. */
struct cw_printer {
	const char *prefix; /* of the names of the types that it is asked about */
	/* False, with nothing written, leaves the value to the next printer or to its plain form.
	 */
	bool (*print)(struct cw_printing *printing, struct cw_typed_value value);
};

const char *cw_value_text(struct cw_typed_value value, struct cw_arena *arena);

/* The rest is for printers. */
void cw_print(struct cw_printing *printing, struct cw_typed_value value);
/* Begins a member or an element; false, after an ellipsis, if there is no room for it. */
bool cw_begin_item(struct cw_printing *printing, size_t *count, size_t limit);
/* In braces, `count` values that lie one after another. */
void cw_print_elements(struct cw_printing *printing, struct cw_typed_value first, uint64_t count);
/* False, with nothing written, if the text cannot be read. */
bool cw_print_counted_string(struct cw_printing *printing, struct cw_typed_value pointer,
			     struct cw_typed_value length);
