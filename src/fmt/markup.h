/* Text inside HTML and XML. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/*
 * Writes `pattern`, with each "%s" replaced by the next argument, escaped to stand in an element
 * or a quoted attribute. There is no other conversion. The arguments must be printable lines.
 */
__attribute__((format(printf, 2, 3))) void cw_markup(FILE *out, const char *pattern, ...);
void cw_markup_text(FILE *out, const char *text, size_t length);
