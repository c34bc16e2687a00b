/* Libraries that serve only some runs are loaded on demand, to keep start-up near a millisecond. */
#pragma once

#include "base/error.h"
#include "base/util.h"

/*
 * List the functions once, as `#define FUNCTIONS(X) X(first) X(second)`, then:
 *
 *     struct api { FUNCTIONS(CW_LIBRARY_POINTER) };
 *     static const char *const names[] = { FUNCTIONS(CW_LIBRARY_NAME) NULL };
 *     cw_library_load("libexample.so.1", names, &api, error);
 */
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name
#define CW_LIBRARY_POINTER(function) __typeof__(function) *function;
#define CW_LIBRARY_NAME(function) #function,

/* Fills `pointers` with one address for each name. The library stays loaded. */
bool cw_library_load(const char *soname, const char *const *names, void *pointers,
		     struct cw_error *error);
