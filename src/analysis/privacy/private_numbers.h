/* An address far from everything is a piece of the program's data, taken for a pointer. */
#pragma once

#include "dump/dump.h"
#include "report/report.h"

enum {
	/* How far from a mapping a number still counts as an address. */
	CW_ADDRESS_SLACK = 16 << 20
};

/* Adds the addresses that are really data. `dump` may be NULL; more addresses then seem so. */
void cw_find_private_numbers(struct cw_report *report, const struct cw_dump *dump);
/* The next number like 0x1f in a text, and its value; empty if there is none. */
struct cw_bytes cw_find_hex_number(const char *from, uint64_t *ret);
