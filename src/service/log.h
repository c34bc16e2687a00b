/* Messages on standard error, which is the journal or the kernel's log where the hook runs. */
#pragma once

#include <stdarg.h>

/* Writes "corewalk: ...", made printable. */
__attribute__((format(printf, 1, 2))) void cw_log(const char *format, ...);
__attribute__((format(printf, 1, 0))) void cw_vlog(const char *format, va_list arguments);
