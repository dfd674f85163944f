// SPDX-License-Identifier: MIT
/* Runs a Check suite. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support.h"
#include "tests/support/scratch.h"

TCase *test_case(Suite *suite, const char *name, const char *tags)
{
	TCase *tcase = tcase_create(name);

	tcase_set_timeout(tcase, 2.0 * TEST_PATIENCE / SEC);
	tcase_set_tags(tcase, tags);
	suite_add_tcase(suite, tcase);
	return tcase;
}

/* tests/support/driver looks for this line. */
void test_report_skip(const char *format, ...)
{
	char reason[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	fprintf(stderr, "SKIP: %s: %s\n", tcase_name(), reason);
}

int test_main(Suite *suite)
{
	SRunner *runner = srunner_create(suite);
	bool passed;

	if (!scratch_create()) {
		srunner_free(runner);
		return EXIT_FAILURE;
	}
	srunner_run_all(runner, CK_ENV);
	/* A misspelt $CK_RUN_CASE must not look like success. */
	passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
	srunner_free(runner);
	scratch_remove();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
