/* Runs every test, or those whose file or name contains the argument. */
#include "unit.h"

#include <CUnit/Basic.h>
#include <stdio.h>
#include <string.h>

static struct unit_test *first, **end = &first;

void unit_register(struct unit_test *test)
{
	*end = test;
	end = &test->next;
}

int main(int argc, char **argv)
{
	const char *filter = argc > 1 ? argv[1] : "";
	CU_pSuite suite = NULL;

	if (CU_initialize_registry() != CUE_SUCCESS)
		return 2;
	for (const struct unit_test *test = first; test; test = test->next) {
		if (!strstr(test->file, filter) && !strstr(test->name, filter))
			continue;
		if (!suite || strcmp(suite->pName, test->file) != 0)
			suite = CU_add_suite(test->file, NULL, NULL);
		if (!CU_add_test(suite, test->name, test->run))
			return 2;
	}
	CU_basic_run_tests();

	unsigned run = CU_get_number_of_tests_run(), failed = CU_get_number_of_tests_failed();

	if (!run)
		printf("No test matches '%s'. Is its file in its folder's meson.build?\n", filter);
	printf("%u passed, %u failed\n", run - failed, failed);
	CU_cleanup_registry();
	return !run || failed;
}
