/* Writes a target's numbers and text as C literals. */
#pragma once

#include "dump/dump.h"

#include <stdio.h>

/* Of 1 to 16 bytes, in decimal. */
void cw_write_integer(FILE *out, struct cw_bytes bytes, bool big_endian, bool is_signed);
/*
 * With the fewest digits that tell it from its neighbours. `is_long_double` picks the target's own
 * format for one of more than 8 bytes. False, with nothing written, for an unknown format.
 */
bool cw_write_float(FILE *out, const struct cw_dump *dump, struct cw_bytes bytes,
		    bool is_long_double);
/* Between two `quote`s. UTF-8 stays as it is in a string. */
void cw_write_quoted(FILE *out, struct cw_bytes text, char quote);
/* A string of characters of 2 or 4 bytes each. All but ASCII are universal character names. */
void cw_write_wide_string(FILE *out, struct cw_bytes text, size_t width, bool big_endian);
