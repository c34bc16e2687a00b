/* The kinds of crash. To add one, add a line here and a row to docs/causes.md. */
#pragma once

#include "base/util.h"

enum cw_crash_trait {
	/* Which of these a bad pointer causes depends on its value, the libraries and the flags. */
	CW_IS_MEMORY_ERROR = 1,
	CW_IS_BARE_SIGNAL = 2,  /* the signal is all that is known: no fault or check led to it */
	CW_ENDS_IN_RUNTIME = 4, /* a language's or a tool's runtime reports it, and then aborts */
};

// clang-format off
#define CW_CRASH_KINDS(X) \
	X(NULL_POINTER, "null-pointer", CW_IS_MEMORY_ERROR) \
	X(UNMAPPED_ADDRESS, "unmapped-address", CW_IS_MEMORY_ERROR) \
	X(NON_CANONICAL_ADDRESS, "non-canonical-address", CW_IS_MEMORY_ERROR) \
	X(READ_ONLY_WRITE, "read-only-write", CW_IS_MEMORY_ERROR) \
	X(PROTECTED_MEMORY, "protected-memory", CW_IS_MEMORY_ERROR) \
	X(MISALIGNED_ACCESS, "misaligned-access", CW_IS_MEMORY_ERROR) \
	X(TRUNCATED_FILE, "truncated-file", 0) \
	X(STACK_OVERFLOW, "stack-overflow", 0) \
	X(BAD_STACK_POINTER, "bad-stack-pointer", CW_IS_MEMORY_ERROR) \
	X(HARDWARE_ERROR, "hardware-error", 0) \
	X(SEGMENTATION_FAULT, "segmentation-fault", CW_IS_MEMORY_ERROR) \
	X(BUS_ERROR, "bus-error", CW_IS_MEMORY_ERROR) \
	X(NULL_CALL, "null-call", CW_IS_MEMORY_ERROR) \
	X(BAD_JUMP, "bad-jump", CW_IS_MEMORY_ERROR) \
	X(BAD_RETURN, "bad-return", 0) \
	X(UNLOADED_CODE, "unloaded-code", CW_IS_MEMORY_ERROR) \
	X(DIVISION_BY_ZERO, "division-by-zero", 0) \
	X(ARITHMETIC_ERROR, "arithmetic-error", 0) \
	X(ILLEGAL_INSTRUCTION, "illegal-instruction", 0) \
	X(TRAP, "trap", 0) \
	X(BAD_SYSTEM_CALL, "bad-system-call", 0) \
	X(RESOURCE_LIMIT, "resource-limit", CW_IS_BARE_SIGNAL) \
	X(EXTERNAL_SIGNAL, "external-signal", CW_IS_BARE_SIGNAL) \
	X(RAISED_SIGNAL, "raised-signal", CW_IS_BARE_SIGNAL) \
	X(SIGNAL, "signal", CW_IS_BARE_SIGNAL) \
	X(ABORT, "abort", 0) \
	X(ASSERTION, "assertion", 0) \
	X(HEAP_CORRUPTION, "heap-corruption", CW_IS_MEMORY_ERROR) \
	X(BUFFER_OVERFLOW, "buffer-overflow", CW_IS_MEMORY_ERROR) \
	X(STACK_SMASHING, "stack-smashing", 0) \
	X(LIBC_ERROR, "libc-error", 0) \
	X(UNCAUGHT_EXCEPTION, "uncaught-exception", CW_ENDS_IN_RUNTIME) \
	X(TERMINATE, "terminate", 0) \
	X(PURE_VIRTUAL_CALL, "pure-virtual-call", 0) \
	X(RUST_PANIC, "rust-panic", CW_ENDS_IN_RUNTIME) \
	X(GO_PANIC, "go-panic", 0) \
	X(GO_FATAL_ERROR, "go-fatal-error", 0) \
	X(KERNEL_BUG, "kernel-bug", 0) \
	X(KERNEL_LOCKUP, "kernel-lockup", 0) \
	X(KERNEL_PANIC, "kernel-panic", 0) \
	X(OUT_OF_MEMORY, "out-of-memory", 0) \
	X(SANITIZER, "sanitizer", CW_ENDS_IN_RUNTIME)
// clang-format on

#define CW_CRASH_ENUMERATOR(id, name, traits) CW_CRASH_##id,
enum cw_crash_kind {
	CW_CRASH_UNKNOWN, /* none was found, or a later version saved it */
	CW_CRASH_KINDS(CW_CRASH_ENUMERATOR) CW_CRASH_KIND_COUNT,
};

/* NULL for CW_CRASH_UNKNOWN. */
const char *cw_crash_kind_name(enum cw_crash_kind kind);
/* CW_CRASH_UNKNOWN for NULL, and for a name that is not in the table. */
enum cw_crash_kind cw_crash_kind_named(const char *name);
bool cw_crash_kind_has(enum cw_crash_kind kind, enum cw_crash_trait trait);
