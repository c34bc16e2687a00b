/* Writes values as the source would, to a bounded length. */
#pragma once

#include "values/value.h"

#include <stdio.h>

struct cw_item_visit;

/* One value's text, as it is being written. */
struct cw_printing {
	FILE *out;
	const struct cw_print_limits *limits;
	unsigned nesting;
	unsigned levels; /* of structs that may still be opened */
};

/*
 * How some of a runtime's types read. One without a prefix ends a list. Each function is optional,
 * and declines by doing nothing: that leaves the value to the next, or to its plain form.
 */
struct cw_printer {
	const char *prefix; /* of the names of the types that it is asked about */
	bool (*print)(struct cw_printing *printing, struct cw_typed_value value);
	/* For a container: sets the visit's `count` and `is_map`, and yields the items. */
	bool (*visit)(struct cw_typed_value container, struct cw_item_visit *visit);
	/* What a smart pointer leads to, or a wrapper holds; at address 0 if it is empty. */
	bool (*dereference)(struct cw_typed_value pointer, struct cw_typed_value *ret);
};

/* Short enough for a list of variables. */
const char *cw_value_text(struct cw_typed_value value, struct cw_arena *arena);
/* For a value that was asked for. */
const char *cw_long_value_text(struct cw_typed_value value, struct cw_arena *arena);
/* False unless a printer knows the value as a smart pointer or a wrapper. */
bool cw_dereference_smart(struct cw_typed_value pointer, struct cw_typed_value *ret);

/* The rest is for printers. */
void cw_print(struct cw_printing *printing, struct cw_typed_value value);
/* The same for what a container holds, which may always open a struct. */
void cw_print_item(struct cw_printing *printing, struct cw_typed_value item);
/* Begins a member or an element; false, after an ellipsis, if there is no room for it. */
bool cw_begin_item(struct cw_printing *printing, size_t *count, size_t limit);
/* In braces, `count` values that lie one after another. */
void cw_print_elements(struct cw_printing *printing, struct cw_typed_value first, uint64_t count);
/* Its address and, if that can be shown, its value. */
void cw_print_pointee(struct cw_printing *printing, struct cw_typed_value target);
/* These are false, with nothing written, if the text cannot be read. */
bool cw_print_string(struct cw_printing *printing, struct cw_typed_value first, uint64_t count);
bool cw_print_container_as_string(struct cw_printing *printing, struct cw_typed_value container);
bool cw_print_counted_string(struct cw_printing *printing, struct cw_typed_value pointer,
			     struct cw_typed_value length);
