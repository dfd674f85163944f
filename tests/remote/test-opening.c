// SPDX-License-Identifier: MIT
/* What it costs to open a plan: in round trips, and with the daemon's cache in bytes. */
#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/remote/remote.h"

#define NOBODY 65534

/* With a cache, the second open differs from the first. */
START_TEST(a_plan_of_any_size_opens_in_a_few_round_trips)
{
	struct test_plan plan = { .n_steps = 300, .n_modules = 7, .large = MiB };
	const char *proxy;

	count_validations();
	start_daemon(UNIX, _i ? "--cache" : NULL, "cache", NULL);
	plan_write(&plan);
	proxy = start_proxy(10 * MSEC);
	for (int open = 0; open <= _i; open++) {
		connect_to(proxy, "vulkan", NULL);
		plan_assert_right(&plan);
		ck_assert_uint_le(downstream.trips, 20);
		ck_assert_uint_eq(validations(), plan.n_modules);
	}
}
END_TEST

/* Like the daemon of the release, it is asked for one thing at a time. */
START_TEST(a_plan_opens_on_a_daemon_without_extensions)
{
	struct test_plan plan = { .n_steps = 20, .n_modules = 2, .large = MiB };

	start_daemon(UNIX, "--cache", "cache", NULL);
	plan_write(&plan);
	hidden_extensions = UINT64_MAX;
	connect_to(start_proxy(0), "vulkan", NULL);
	plan_assert_right(&plan);
}
END_TEST

START_TEST(the_daemon_refuses_each_of_many_for_its_own_reason)
{
	const uint32_t *invalid = invalid_module();
	struct weir_creation items[6];

	for (size_t i = 0; i < 3; i++) {
		items[i] = (struct weir_creation){ sizeof(*items), WEIR_CREATE_BUFFER,
						   .bytes = i == 1 ? 8 * MiB : SMALL };
		items[3 + i] = (struct weir_creation){ sizeof(*items), WEIR_CREATE_KERNEL,
						       .bytes = affine_spirv_size,
						       .spirv = i == 1 ? affine_spirv : invalid };
	}
	start_daemon(UNIX, "--max-memory", "4M", _i ? "--cache" : NULL, "cache", NULL);
	connect_to(daemon_address, "vulkan", NULL);
	/* A cache must not remember a module that was rejected. */
	for (int again = 0; again < 2; again++) {
		assert_error(weir_device_create_many(device, items, 6, NULL, NULL), -ENOMEM,
			     "--max-memory");
		for (size_t i = 0; i < 6; i++) {
			ck_assert_int_eq(items[i].status,
					 ((int[]){ 0, -ENOMEM, 0, -EINVAL, 0, -EINVAL })[i]);
			weir_buffer_unref(items[i].buffer);
			weir_kernel_unref(items[i].kernel);
		}
		assert_error(weir_device_create_many(device, items + 3, 1, NULL, NULL), -EINVAL,
			     "spirv-val rejects");
	}
	assert_works(stream);
}
END_TEST

static struct test_plan model = { .n_steps = 4, .n_modules = 2, .large = 4 * MiB };
static const char *proxy;

static void start_with_cache(const char *size)
{
	start_daemon(UNIX, "--cache", "a/cache", "--cache-size", size, NULL);
	if (proxy)
		return;
	plan_write(&model);
	proxy = start_proxy(0);
}

/* The percentage of the model's bytes that this sent. */
static uint64_t open_again(void)
{
	connect_to(proxy, "vulkan", NULL);
	plan_assert_right(&model);
	return 100 * upstream.arrived / model.large;
}

static glob_t list_entries(void)
{
	glob_t found;

	ck_assert_int_eq(glob("a/cache/client-user-*/*", 0, NULL, &found), 0);
	return found;
}

static uint64_t cache_bytes(void)
{
	glob_t found = list_entries();
	uint64_t sum = 0;
	struct stat st;

	for (size_t i = 0; i < found.gl_pathc; i++)
		sum += stat(found.gl_pathv[i], &st) == 0 ? st.st_size : 0;
	globfree(&found);
	return sum;
}

START_TEST(a_second_open_sends_next_to_nothing)
{
	start_with_cache("1G");
	ck_assert_uint_ge(open_again(), 100);
	stop_daemon(SIGKILL);
	start_with_cache("1G");
	ck_assert_uint_eq(open_again(), 0);

	/* The same files with other contents. */
	plan_write(&model);
	ck_assert_uint_ge(open_again(), 100);
}
END_TEST

/* The window holds three pieces, but an offer takes next to none of it. */
START_TEST(what_is_cached_costs_no_more_round_trips_for_its_size)
{
	model.large = 16 * MiB;
	start_daemon(UNIX, "--cache", "cache", "--max-queued", "1M", NULL);
	plan_write(&model);
	connect_to(daemon_address, "vulkan", NULL);
	plan_assert_right(&model);
	connect_to(start_proxy(10 * MSEC), "vulkan", NULL);
	weir_plan_unref(plan_open());
	ck_assert_uint_le(downstream.trips, 15);
}
END_TEST

START_TEST(a_folder_that_others_can_write_to_is_not_used)
{
	char folder[64];

	start_with_cache("1G");
	open_again();
	snprintf(folder, sizeof(folder), "a/cache/client-user-%u", getuid());
	assert_sys(chmod(folder, 0770));
	ck_assert_uint_ge(open_again(), 100);
	ck_assert(daemon_has_logged("another user can write"));
}
END_TEST

START_TEST(only_loads_that_ask_for_it_are_kept)
{
	const int fd = test_temp_file(random_bytes(LARGE), LARGE);
	glob_t found;

	start_daemon(UNIX, "--cache", "a/cache", NULL);
	connect_to(daemon_address, "cpu", NULL);
	assert_ok(weir_stream_load(stream, new_buffer(LARGE), 0, fd, 0, LARGE));
	assert_ok(weir_stream_sync(stream));
	ck_assert_int_eq(glob("a/cache/client-user-*/*", 0, NULL, &found), GLOB_NOMATCH);
	close(fd);
}
END_TEST

static void damage(const char *path, size_t how)
{
	size_t size;
	uint8_t *bytes = test_read_file(path, &size);

	bytes[size / 2] ^= 1;
	assert_sys(unlink(path));
	if (how == 4)
		assert_sys(mkfifo(path, 0600));
	else
		test_write_file(path, bytes, (size_t[]){ size, size / 2, 0, size + 1 }[how]);
	free(bytes);
}

/* A kill in mid-write leaves a short entry, and a power cut one with any contents. */
START_TEST(damaged_entries_are_sent_again)
{
	glob_t found;

	start_with_cache("1G");
	open_again();
	for (size_t round = 0; round < 3; round++) {
		found = list_entries();
		for (size_t i = 0; i < found.gl_pathc; i++)
			damage(found.gl_pathv[i], (i + 2 * round) % 5);
		globfree(&found);
		test_write_file("a/cache/weir-cache-size", "garbage, and more", 1 + 8 * round);
		ck_assert_uint_ge(open_again(), 100);
	}
	ck_assert(daemon_has_logged("it is damaged"));
	ck_assert_uint_eq(open_again(), 0);
}
END_TEST

START_TEST(the_cache_keeps_to_its_size_and_drops_the_oldest)
{
	start_with_cache("6M");
	assert_sys(mkdir("a/cache/client-mine", 0700));
	test_write_file("a/cache/client-mine/notes.txt", "mine", 4);
	for (int i = 0; i < 3; i++) {
		plan_write(&model);
		open_again();
		ck_assert_uint_le(cache_bytes(), 6 * MiB);
	}
	ck_assert_uint_eq(open_again(), 0);
	assert_sys(access("a/cache/client-mine/notes.txt", F_OK));

	ck_assert_int_eq(stop_daemon(SIGTERM), 0);
	start_with_cache("1M");
	plan_write(&model);
	for (int i = 0; i < 2; i++) {
		ck_assert_uint_ge(open_again(), 70);
		ck_assert_uint_le(cache_bytes(), MiB);
	}
}
END_TEST

/* The limit fails each write part of the way, as a full disk does. */
START_TEST(an_entry_that_cannot_be_written_costs_only_time)
{
	start_with_cache("1G");
	assert_sys(
		prlimit(daemon_pid, RLIMIT_FSIZE, &(struct rlimit){ 100 * KiB, 100 * KiB }, NULL));
	for (int i = 0; i < 2; i++)
		ck_assert_uint_ge(open_again(), 100);
	ck_assert(daemon_has_logged("cannot write an entry"));
	ck_assert_uint_lt(cache_bytes(), 100 * KiB);
}
END_TEST

START_TEST(each_user_has_a_cache_of_its_own)
{
	skip_unless(geteuid() == 0, "only root can be another user");
	start_with_cache("1G");
	open_again();
	assert_sys(chmod(test_dir(), 0755));
	assert_sys(chmod("socket", 0666));
	proxy_user = NOBODY;
	ck_assert_uint_ge(open_again(), 100);
	ck_assert_uint_eq(open_again(), 0);
}
END_TEST

void add_opening_tests(Suite *suite)
{
	TCase *tcase = remote_case(suite, "opening");
	const int n_kinds = HAVE_CACHE ? 2 : 1;

	tcase_add_loop_test(tcase, a_plan_of_any_size_opens_in_a_few_round_trips, 0, n_kinds);
	tcase_add_test(tcase, a_plan_opens_on_a_daemon_without_extensions);
	tcase_add_loop_test(tcase, the_daemon_refuses_each_of_many_for_its_own_reason, 0, n_kinds);
	if (!HAVE_CACHE)
		return;
	tcase = remote_case(suite, "cache");
	tcase_add_test(tcase, a_second_open_sends_next_to_nothing);
	tcase_add_test(tcase, what_is_cached_costs_no_more_round_trips_for_its_size);
	tcase_add_test(tcase, a_folder_that_others_can_write_to_is_not_used);
	tcase_add_test(tcase, only_loads_that_ask_for_it_are_kept);
	tcase_add_test(tcase, damaged_entries_are_sent_again);
	tcase_add_test(tcase, the_cache_keeps_to_its_size_and_drops_the_oldest);
	tcase_add_test(tcase, an_entry_that_cannot_be_written_costs_only_time);
	tcase_add_test(tcase, each_user_has_a_cache_of_its_own);
}
