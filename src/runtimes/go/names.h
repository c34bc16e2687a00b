/* How Go's compiler names closures. */
#pragma once

#include <stddef.h>

/* As far as "main.serve.func" in "main.serve.func2.1". */
size_t cw_go_unnumbered_length(const char *function);
