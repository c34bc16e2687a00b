/* Go's slices, interfaces and maps, which its DWARF describes as the runtime's structs. */
#pragma once

#include "values/printer.h"

enum {
	CW_AT_GO_KIND = 0x2900,
	CW_AT_GO_RUNTIME_TYPE = 0x2904,
	CW_GO_KIND_STRING = 24,
};

/* Each is false, and prints nothing, for a value of another sort or one that it cannot read. */
bool cw_print_go_value(struct cw_printer *printer, struct cw_part part);
bool cw_print_go_map(struct cw_printer *printer, struct cw_part part);
bool cw_is_go_map(Dwarf_Die *type);

/* Flags which of the first `size` bytes of a variable no member has. Returns how many. */
size_t cw_mark_go_padding(Dwarf_Die *variable, size_t size, bool ret[CW_MAX_ASSEMBLED]);

bool cw_member_of(struct cw_part whole, const char *name, struct cw_part *ret);
/* A pointer or an unsigned integer. */
bool cw_part_number(struct cw_printer *printer, struct cw_part part, uint64_t *ret);
bool cw_member_number(struct cw_printer *printer, struct cw_part whole, const char *name,
		      uint64_t *ret);
/* What a pointer leads to. Its offset is its address, which may be 0. */
bool cw_part_target(struct cw_printer *printer, struct cw_part pointer, struct cw_part *ret);
