// SPDX-License-Identifier: MIT
/* Inspecting kernels, on a board whose driver gives statistics. */
#include "tests/boards/rig.h"

static const uint32_t add_spirv[] = {
#include "tests/boards/add.spv.h"
};

static int stop_at_the_second(void *seen, UNUSED const struct weir_statistic *statistic)
{
	return ++*(int *)seen == 2 ? 77 : 0;
}

static int inspect(const struct rig *rig, int *seen)
{
	*seen = 0;
	return weir_kernel_inspect(rig->device, add_spirv, sizeof(add_spirv), NULL,
				   stop_at_the_second, seen);
}

START_TEST(only_an_inspection_asks_for_statistics)
{
	const uint64_t before = board_count().inspected;
	struct rig rig = rig_open("pi,statistics=1");
	const uint64_t submissions = total_submissions();
	int seen;

	ck_assert_uint_eq(board_count().inspected, before);
	ck_assert_int_eq(inspect(&rig, &seen), 77);
	ck_assert_int_eq(seen, 2);
	ck_assert_uint_eq(board_count().inspected, before + 1);
	ck_assert_uint_eq(total_submissions(), submissions);
	rig_close(&rig);
}
END_TEST

START_TEST(a_failed_inspection_gives_nothing_and_leaks_nothing)
{
	struct rig rig = rig_open("pi,statistics=1");
	uint64_t call = 0;
	int seen, r;

	do {
		board_set("fail-call", ++call);
		r = inspect(&rig, &seen);
		ck_assert(r == 77 || (r == -ENOMEM && !seen));
	} while (r < 0);
	board_set("fail-call", 0);
	ck_assert_str_eq(board_count().failed_call, "vkGetPipelineExecutableStatisticsKHR");
	rig_close(&rig);
}
END_TEST

void add_statistics_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "statistics", NULL);

	tcase_add_test(tcase, only_an_inspection_asks_for_statistics);
	tcase_add_test(tcase, a_failed_inspection_gives_nothing_and_leaks_nothing);
}
