/* What chain.c and the runtime under it (libc.c or freestanding.c) offer each other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Every call in the source stays a frame, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/*
 * The program lists its live frames in its own memory, outermost first, as "<NAME RETURN-ADDRESS>".
 * The address is 0 where it cannot be had. Some names stand for code that is not ours: "library"
 * for one frame or more, "trampoline" for a signal's, "helper" for one of the compiler's, and
 * "null" for address 0.
 */
void note(const char *name, void *return_address);
void forget_frames(void);
#define NOTE_THIS_FRAME() note(__func__, __builtin_extract_return_addr(__builtin_return_address(0)))

typedef int compare_fn(const void *, const void *);

int run_ending(const char *name);
int run_chain(void);
void on_signal(int number);

__attribute__((noreturn)) void runtime_abort(void);
void runtime_sort(int *items, size_t count, compare_fn *compare);
/* Has on_signal handle SIGSEGV. Some targets lay out the frame differently with a siginfo. */
void runtime_catch_faults(bool with_siginfo);
/* Has a second thread call run_chain, and waits for it. */
void runtime_run_thread(void);
