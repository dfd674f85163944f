// SPDX-License-Identifier: MIT
/* Opening devices that lack something, and creating kernels on them. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/boards/rig.h"

/* Among them are null Vulkan 1.2 entry points and every missing extension. */
START_TEST(a_whole_program_runs_on_every_board)
{
	char message[256];

	test_log_capture();
	board_select(board_profile(_i));
	ck_assert_msg(run_program(message) == 0, "%s", message);
}
END_TEST

static int note_problem(void *user, const struct weir_device_info *info, const char *problem)
{
	if (strstr(info->model, "simulated") && problem && strstr(problem, "timeline"))
		++*(int *)user;
	return 0;
}

START_TEST(a_missing_requirement_is_named)
{
	struct weir_device *device;
	int problems = 0;

	test_log_capture();
	board_select(_i ? "old-mali,no-timelines=1" : "mali,no-timelines=1");
	assert_error(weir_device_open("vulkan:0", &device), -EOPNOTSUPP, "timeline");
	assert_error(weir_device_open("abacus", &device), -ENOENT, "abacus");
	assert_ok(weir_device_list(note_problem, &problems));
	assert_contains(weir_last_error(), "abacus");
	ck_assert_int_eq(problems, 1);
}
END_TEST

static const struct {
	const char *board, *reason;
} broken_gpus[] = {
	{ "mali,broken-gpu=1", "vkCreateDevice" },
	{ "mali,broken-gpu=1,no-timelines=1", "timeline" },
};

START_TEST(a_broken_gpu_is_never_passed_over_in_silence)
{
	struct weir_device *device;

	test_log_capture();
	board_select(broken_gpus[_i].board);
	assert_error(weir_device_open("abacus", &device), -ENOENT, "abacus");
	device = test_device_open();
	assert_contains(weir_last_error(), "abacus");
	ck_assert_int_eq(test_device_info(device).type, WEIR_DEVICE_TYPE_SOFTWARE);
	ck_assert_ptr_nonnull(weir_device_fallback(device, WEIR_FALLBACK_SOFTWARE));
	ck_assert_uint_ge(test_log_count(WEIR_LOG_WARN, broken_gpus[_i].reason), 1);
	weir_device_unref(device);

	ck_assert_int_lt(weir_device_open("vulkan:1", &device), 0);
	assert_contains(weir_last_error(), broken_gpus[_i].reason);
}
END_TEST

START_TEST(weak_bounds_are_a_fallback_for_those_who_want_bounds)
{
	const struct weir_device_opts opts = { .size = sizeof(opts),
					       .flags = _i ? WEIR_DEVICE_ROBUST : 0 };
	struct weir_device *device;

	test_log_capture();
	board_select("minimal");
	assert_ok(weir_device_open_with(NULL, &opts, &device));
	ck_assert_int_eq(weir_device_fallback(device, WEIR_FALLBACK_WEAK_BOUNDS) != NULL, _i);
	ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "robustness2"), _i);
	weir_device_unref(device);
}
END_TEST

static void assert_too_big(int status, const char *limit, const char *needed, const char *allowed)
{
	assert_error(status, -E2BIG, limit);
	assert_contains(weir_last_error(), needed);
	assert_contains(weir_last_error(), allowed);
}

START_TEST(a_kernel_too_big_for_a_pi_is_refused_with_both_numbers)
{
	static const uint32_t shared_17k[] = {
#include "tests/boards/shared-17k.spv.h"
	};
	static const uint32_t nine_buffers[] = {
#include "tests/boards/nine-buffers.spv.h"
	};
	const struct weir_kernel_opts wide = {
		.size = sizeof(wide),
		.constants = &(struct weir_constant){ .id = 0, .size = 4, .bits = 512 },
		.n_constants = 1,
	};
	struct rig rig = rig_open("pi");
	struct weir_kernel *kernel;

	assert_too_big(create_add(rig.device, &wide, &kernel), "workgroup", "512", "256");
	assert_too_big(
		weir_kernel_create(rig.device, shared_17k, sizeof(shared_17k), NULL, &kernel),
		"shared", "17408", "16384");
	assert_too_big(
		weir_kernel_create(rig.device, nine_buffers, sizeof(nine_buffers), NULL, &kernel),
		"storage", "9", "8");
	rig_close(&rig);
}
END_TEST

#define CACHE_UUID_OFFSET 24 /* in the file, where the checksum does not reach */

enum damage {
	EMPTY,
	TRUNCATED,
	BIT_FLIPPED,
	NOISE,
	FOREIGN,
	READ_ONLY,
	UNWRITABLE,
	N_DAMAGES
};

static void damage_cache(const char *path, enum damage damage)
{
	size_t size;
	uint8_t *data = test_read_file(path, &size);

	switch (damage) {
	case EMPTY:
	case TRUNCATED:
		assert_sys(truncate(path, damage == EMPTY ? 0 : size - 1));
		break;
	case BIT_FLIPPED:
		data[size - 1] ^= 1;
		assert_sys(rename(test_write_file("flipped", data, size), path));
		break;
	case NOISE:
		test_random_fill(&(struct test_random){ 1 }, data, size);
		assert_sys(rename(test_write_file("noise", data, size), path));
		break;
	case FOREIGN:
		data[CACHE_UUID_OFFSET] ^= 1;
		assert_sys(rename(test_write_file("foreign", data, size), path));
		break;
	case READ_ONLY:
		assert_sys(chmod(path, 0400));
		assert_sys(chmod(test_path("weir"), 0500));
		break;
	default:
		/* Permissions do not stop root, and this does. */
		assert_sys(unlink(path));
		assert_sys(mkdir(path, 0700));
	}
	free(data);
}

START_TEST(a_bad_pipeline_cache_is_ignored)
{
	char message[256];
	glob_t files;

	test_log_capture();
	board_select("pi");
	assert_sys(setenv("XDG_CACHE_HOME", test_dir(), 1));
	assert_ok(run_program(message));
	assert_ok(glob(test_path("weir/*"), 0, NULL, &files));
	ck_assert_uint_eq(files.gl_pathc, 1);
	damage_cache(files.gl_pathv[0], _i);
	globfree(&files);

	ck_assert_msg(run_program(message) == 0, "%s", message);
	/* Lavapipe would forgive bad data, and a board's driver may not. */
	ck_assert_int_eq(board_count().cache_bytes > 0, _i == READ_ONLY);
	assert_sys(chmod(test_path("weir"), 0700));
	assert_ok(glob(test_path("weir/*"), GLOB_PERIOD, NULL, &files));
	ck_assert_msg(files.gl_pathc == 3, "a temporary file was left beside the cache");
	globfree(&files);
}
END_TEST

void add_open_tests(Suite *suite)
{
	TCase *tcase = test_case(suite, "open", NULL);

	tcase_add_loop_test(tcase, a_whole_program_runs_on_every_board, 0, count_profiles());
	tcase_add_loop_test(tcase, a_missing_requirement_is_named, 0, 2);
	tcase_add_loop_test(tcase, a_broken_gpu_is_never_passed_over_in_silence, 0,
			    ARRAY_SIZE(broken_gpus));
	tcase_add_loop_test(tcase, weak_bounds_are_a_fallback_for_those_who_want_bounds, 0, 2);
	tcase_add_test(tcase, a_kernel_too_big_for_a_pi_is_refused_with_both_numbers);
	tcase_add_loop_test(tcase, a_bad_pipeline_cache_is_ignored, 0, N_DAMAGES);
}
