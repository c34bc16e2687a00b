/* What the bugs share. Nothing here keeps the compiler from inlining or from making tail calls. */
#pragma once

#include <stdint.h>

// clang-format off
#define BUGS(X) \
	X(null_write) X(wild_read) X(read_only_write) X(strlen_user) X(strlen_host) \
	X(helper_rename) X(helper_import) X(huge_image) X(huge_sound) X(abort_tag) X(abort_state) \
	X(assert_width) X(assert_height) X(assert_page) X(double_free_session) \
	X(double_free_entry) X(free_in_tail_call) X(divide_speed) X(divide_slot) X(null_call) \
	X(overflow_tree) X(overflow_parser) X(fault_under_recursion) X(fault_in_recursion) \
	X(fault_in_callback) X(fault_in_printf) X(fault_in_memcpy) X(smashed_stack) \
	X(shortened_file) X(compiler_trap)
// clang-format on
#define DECLARE(name) void name(void);
BUGS(DECLARE)

extern volatile long sink;
extern long variant;

/* A value that the compiler cannot know. */
static inline void *opaque(const void *pointer)
{
	static void *volatile copy;

	copy = (void *)pointer;
	return copy;
}

/* Null, unmapped or non-canonical, by variant. */
static inline void *wild(void)
{
	static const uint64_t addresses[] = { 0, 0x12340000, 0x4141414141414140, 0x40 };

	return opaque((void *)(uintptr_t)addresses[variant % 4]);
}

struct row {
	long key, value;
	struct row *left, *right;
	const char *name;
	int (*notify)(long);
};
