/* Writing a value as text: scalars and pointers, arrays, and structs have a file each. */
#pragma once

#include "values/locals.h"

#include <stdio.h>

enum {
	CW_MAX_VALUE_STRING = 200,
	CW_MAX_VALUE_TEXT = 600, /* no further member or element is begun beyond this */
	CW_MAX_VALUE_NESTING = 8,
	CW_MAX_VALUE_ELEMENTS = 16,
};

struct cw_printer {
	const struct cw_activation *frame;
	struct cw_space *space;
	FILE *out;
	unsigned nesting;
	bool in_struct;
};

/* A part of an object, and its type without typedefs and qualifiers. */
struct cw_part {
	const struct cw_object *object;
	uint64_t offset;
	Dwarf_Die type;
};

bool cw_plain_type_of(Dwarf_Die *typed, Dwarf_Die *ret);
uint64_t cw_size_of(Dwarf_Die *type);
bool cw_is_signed(Dwarf_Die *type);
bool cw_is_char(Dwarf_Die *type);
bool cw_is_aggregate(Dwarf_Die *type);
/* False for a virtual base, whose place only the vtable knows. */
bool cw_member_offset(Dwarf_Die *member, uint64_t *ret);

/* Prints why, if it fails. */
bool cw_fetch(struct cw_printer *printer, struct cw_part part, uint8_t *ret, size_t size);
/* Begins a member or an element; false, after an ellipsis, if there is no room for it. */
bool cw_begin_item(struct cw_printer *printer, size_t *count, size_t limit);
void cw_print(struct cw_printer *printer, struct cw_part part);
void cw_print_scalar(struct cw_printer *printer, Dwarf_Die *type, struct cw_bytes bytes);
void cw_print_text(struct cw_printer *printer, const uint8_t *text, size_t length, bool is_cut);
void cw_print_characters(struct cw_printer *printer, struct cw_part part, uint64_t count);
void cw_print_array(struct cw_printer *printer, struct cw_part part);
void cw_print_fortran_string(struct cw_printer *printer, struct cw_part part);
void cw_print_struct(struct cw_printer *printer, struct cw_part part);
