/*
 * Each case crashes through one null pointer. The comment after it lists the names that are right,
 * or says "nothing" where every name would be wrong. The program runs the case that it is given.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

/* Hides a value from the optimiser. The conditional makes an array a pointer. */
#define HIDDEN(value)                                             \
	({                                                        \
		__typeof__(1 ? (value) : 0) hidden = (value);     \
		__asm__ volatile("" : "+r"(hidden) : : "memory"); \
		hidden;                                           \
	})

static volatile long sink;

#define RUN(function, ...)               \
	if (!strcmp(argv[1], #function)) \
	sink = (long)function(__VA_ARGS__)
