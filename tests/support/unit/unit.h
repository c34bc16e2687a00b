/* CUnit tests that register themselves: `TEST(name) { ... }`. Each file is one suite. */
#pragma once

#include <CUnit/CUnit.h>
#include <stdbool.h>

struct unit_test {
	const char *file, *name;
	void (*run)(void);
	struct unit_test *next;
};

void unit_register(struct unit_test *test);

#define TEST(name)                                                              \
	static void name(void);                                                 \
	__attribute__((constructor)) static void register_##name(void)          \
	{                                                                       \
		static struct unit_test test = { __FILE__, #name, name, NULL }; \
		unit_register(&test);                                           \
	}                                                                       \
	static void name(void)

/* Like CU_ASSERT_FATAL, but so that static analysis sees that the test ends. */
#define REQUIRE(condition)                         \
	do {                                       \
		if (!(condition)) {                \
			CU_FAIL_FATAL(#condition); \
			__builtin_unreachable();   \
		}                                  \
	} while (0)
