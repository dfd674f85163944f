// SPDX-License-Identifier: MIT
/* Opening, listing and querying devices; sized structs; the last error. */
#include <dlfcn.h>
#include <stdio.h>

#include "tests/conformance/conformance.h"

START_TEST(the_version_is_the_release)
{
	ck_assert_str_eq(weir_version(), PACKAGE_VERSION);
	ck_assert_uint_eq(weir_version_number(), WEIR_VERSION);
}
END_TEST

START_TEST(limits_make_sense)
{
	ck_assert_str_eq(weir_device_name(device), info.name);
	ck_assert(info.model[0] && info.driver[0]);
	ck_assert_uint_le(info.type, WEIR_DEVICE_TYPE_HOST);
	ck_assert_uint_ge(info.n_queues, 1);
	ck_assert_uint_ge(info.memory_size, LARGE);
	ck_assert_uint_ge(info.max_buffer_size, LARGE);
	ck_assert_int_eq(has(WEIR_FEATURE_KERNELS), info.type != WEIR_DEVICE_TYPE_HOST);
	assert_ok(weir_device_status(device));
	if (!has(WEIR_FEATURE_KERNELS))
		return;

	/* The least that Vulkan 1.1 allows. */
	ck_assert_uint_ge(info.max_storage_size, min_u64(128 * MiB, info.max_buffer_size));
	ck_assert_uint_ge(info.max_uniform_size, 16 * KiB);
	ck_assert_uint_ge(info.max_storage_bindings, 4);
	ck_assert_uint_ge(info.max_uniform_bindings, 12);
	ck_assert_uint_ge(info.max_params_size, 128);
	ck_assert_uint_ge(info.max_shared_size, 16 * KiB);
	ck_assert_uint_ge(info.max_group_invocations, 128);
	ck_assert_uint_ge(info.spirv_version, 0x10300);
	ck_assert(info.subgroup_operations & 1);
	for (int i = 0; i < 3; i++) {
		ck_assert_uint_ge(info.max_groups[i], 65535);
		ck_assert_uint_ge(info.max_group_size[i], 64);
	}
	ck_assert_int_eq(__builtin_popcount(info.storage_alignment), 1);
	ck_assert_int_eq(__builtin_popcount(info.uniform_alignment), 1);
	ck_assert_int_eq(__builtin_popcount(info.subgroup_size), 1);
	ck_assert_uint_le(info.min_subgroup_size, info.subgroup_size);
	ck_assert_uint_ge(info.max_subgroup_size, info.subgroup_size);
}
END_TEST

START_TEST(each_open_is_a_device_of_its_own)
{
	struct weir_device *twin = new_device(info.name);
	struct weir_buffer *foreign = new_buffer_on(twin, SMALL, 0);

	ck_assert_ptr_ne(twin, device);
	ck_assert_str_eq(test_device_info(twin).model, info.model);
	assert_status(weir_stream_fill(stream, foreign, 0, 0, SMALL), -EXDEV);
	weir_device_abort(twin);
	assert_status(weir_device_status(twin), -ECANCELED);
	assert_ok(weir_device_status(device));
	assert_works(stream);
}
END_TEST

/* Each of these takes a sized struct, and is given one from a caller of another age. */
static int query_device(void *sized)
{
	return weir_device_query(device, sized);
}

static int query_memory(void *sized)
{
	return weir_device_memory(device, sized);
}

static int query_stream(void *sized)
{
	return weir_stream_query(stream, sized);
}

/* Its first @steady bytes are the same at each call. */
static void check_sized_result(int (*fill)(void *sized), size_t size, size_t steady)
{
	size_t *newer = filled_bytes(0, size + 64), *older = filled_bytes(0xee, size);
	size_t older_size = size - sizeof(uint64_t);

	assert_status(fill(NULL), -EINVAL);
	assert_status(fill(newer), -EINVAL);

	*newer = size + 64;
	assert_ok(fill(newer));
	assert_filled((uint8_t *)newer + size, 0, 64);

	/* No release had a shorter struct yet, so it may be refused, but never overrun. */
	memset(older, 0, older_size);
	*older = older_size;
	if (fill(older) != -EINVAL)
		assert_bytes(older + 1, newer + 1, min_u64(older_size, steady) - sizeof(*older));
	assert_filled((uint8_t *)older + older_size, 0xee, size - older_size);
}

START_TEST(queries_fill_sized_structs)
{
	check_sized_result(query_device, sizeof(struct weir_device_info), SIZE_MAX);
	check_sized_result(query_memory, sizeof(struct weir_memory_info),
			   offsetof(struct weir_memory_info, available));
	check_sized_result(query_stream, sizeof(struct weir_stream_info), SIZE_MAX);
}
END_TEST

/* Other programs move the figure too, so only its bounds are certain. */
START_TEST(free_memory_is_reported)
{
	const uint64_t size = min_u64(32 * MiB, info.memory_size / 8);
	struct weir_memory_info memory;

	filled_buffer(1, size);
	memory = memory_info();
	ck_assert_uint_gt(memory.available, 0);
	ck_assert_uint_le(memory.available, info.memory_size - size);
	ck_assert_uint_eq(memory.flags & ~(uint64_t)WEIR_MEMORY_ESTIMATED, 0);
	if (info.type == WEIR_DEVICE_TYPE_HOST)
		ck_assert_uint_eq(memory.flags, WEIR_MEMORY_ESTIMATED);
}
END_TEST

START_TEST(memory_use_is_counted)
{
	struct weir_memory_info before = memory_info(), after;
	struct weir_buffer *buffer;
	struct weir_fence *gate;

	ck_assert_uint_eq(before.buffers, 0);
	ck_assert_uint_eq(before.used, 0);
	new_buffer(100);
	assert_ok(weir_buffer_create(device, LARGE, 0, &buffer));
	gate = hold(stream);
	assert_ok(weir_stream_fill(stream, buffer, 0, 1, LARGE));
	weir_buffer_unref(buffer);

	after = memory_info();
	ck_assert_uint_eq(after.buffers, 2);
	ck_assert_uint_eq(after.used, LARGE + 100);
	ck_assert_uint_ge(after.reserved, after.used);
	ck_assert_uint_gt(after.allocations, before.allocations);

	let_go(gate);
	assert_ok(weir_stream_sync(stream));
	assert_eventually(memory_info().buffers == 1);
	ck_assert_uint_eq(memory_info().used, 100);
}
END_TEST

START_TEST(the_name_defaults_to_the_variable)
{
	assert_sys(setenv("WEIR_DEVICE", "cpu", 1));
	open_device();
	ck_assert_str_eq(weir_device_name(device), "cpu");
	ck_assert_uint_eq(info.type, WEIR_DEVICE_TYPE_HOST);
	ck_assert(!has(WEIR_FEATURE_KERNELS));

	assert_sys(setenv("WEIR_DEVICE", "abacus", 1));
	assert_error(weir_device_open(NULL, &device), -ENOENT, "abacus");
	new_device("cpu");
}
END_TEST

/* An image that uses only remote devices or the cpu has no loader, and must be told that first. */
static const char *unless_no_loader(const char *words)
{
	return dlopen("libvulkan.so.1", RTLD_LAZY) ? words : "no Vulkan loader";
}

START_TEST(unknown_devices_are_refused)
{
	static const char *const names[] = { "abacus", "vulkan:99", "cpux" };
	const char *const words[] = { "abacus", unless_no_loader("vulkan:99"), "cpux" };
	struct weir_device *opened;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		opened = STALE;
		assert_error(weir_device_open(names[i], &opened), -ENOENT, words[i]);
		ck_assert_ptr_null(opened);
	}
	assert_status(weir_device_open("cpu", NULL), -EINVAL);
}
END_TEST

START_TEST(options_are_sized)
{
	struct {
		struct weir_device_opts known;
		uint64_t future;
	} opts = { .known.size = sizeof(opts) };
	struct weir_device *opened;

	test_log_capture();
	assert_ok(weir_device_open_with("cpu", NULL, &opened));
	weir_device_unref(opened);
	assert_ok(weir_device_open_with(NULL, &opts.known, &opened));
	weir_device_unref(opened);

	opts.future = 1;
	assert_status(weir_device_open_with(NULL, &opts.known, &opened), -EINVAL);
	ck_assert_ptr_null(opened);
	opts.known = (struct weir_device_opts){ .size = sizeof(opts.known), .flags = 1ULL << 40 };
	assert_status(weir_device_open_with(NULL, &opts.known, &opened), -EINVAL);
	opts.known = (struct weir_device_opts){ 0 };
	assert_status(weir_device_open_with(NULL, &opts.known, &opened), -EINVAL);
}
END_TEST

struct listing {
	struct weir_device_info usable[16];
	size_t n_usable;
	char vulkan_problem[1024];
};

static int note_device(void *user, const struct weir_device_info *listed, const char *problem)
{
	struct listing *listing = user;

	if (!problem && listing->n_usable < ARRAY_SIZE(listing->usable))
		listing->usable[listing->n_usable++] = *listed;
	if (problem && !strcmp(listed->name, "vulkan"))
		snprintf(listing->vulkan_problem, sizeof(listing->vulkan_problem), "%s", problem);
	return 0;
}

static int stop_listing(void *user, UNUSED const struct weir_device_info *listed,
			UNUSED const char *problem)
{
	++*(int *)user;
	return 42;
}

START_TEST(listed_devices_open_by_name)
{
	struct listing listing = { 0 };
	int calls = 0, hosts = 0;

	test_log_capture();
	assert_ok(weir_device_list(note_device, &listing));
	for (size_t i = 0; i < listing.n_usable; i++) {
		const struct weir_device_info *listed = &listing.usable[i];
		struct weir_device_info opened = test_device_info(new_device(listed->name));

		ck_assert_str_eq(opened.name, listed->name);
		ck_assert_str_eq(opened.model, listed->model);
		ck_assert_uint_eq(opened.type, listed->type);
		ck_assert_uint_eq(opened.max_buffer_size, listed->max_buffer_size);
		hosts += opened.type == WEIR_DEVICE_TYPE_HOST;
	}
	ck_assert_int_eq(hosts, 1);

	assert_status(weir_device_list(NULL, NULL), -EINVAL);
	ck_assert_int_eq(weir_device_list(stop_listing, &calls), 42);
	ck_assert_int_eq(calls, 1);
	assert_contains(weir_last_error(), "list devices");
}
END_TEST

START_TEST(a_missing_driver_is_named)
{
	struct listing listing = { 0 };
	struct weir_device *opened = STALE;

	assert_sys(setenv("VK_DRIVER_FILES", test_path("missing.json"), 1));
	assert_sys(unsetenv("WEIR_DEVICE"));
	assert_error(weir_device_open(NULL, &opened), -ENOENT, unless_no_loader("driver"));
	ck_assert_ptr_null(opened);
	assert_ok(weir_device_list(note_device, &listing));
	assert_contains(listing.vulkan_problem, unless_no_loader("driver"));
	ck_assert_uint_eq(listing.n_usable, 1);
	ck_assert_str_eq(listing.usable[0].name, "cpu");
}
END_TEST

static int fail_elsewhere(UNUSED void *argument)
{
	struct weir_device *opened;

	ck_assert_ptr_nonnull(weir_last_error());
	ck_assert_ptr_null(strstr(weir_last_error(), "abacus"));
	assert_error(weir_device_open("loom", &opened), -ENOENT, "loom");
	return 0;
}

START_TEST(the_last_error_is_per_thread_and_survives_success)
{
	struct weir_device *opened;

	test_log_capture();
	assert_error(weir_device_open("abacus", &opened), -ENOENT, "abacus");
	finish_task(start_task(fail_elsewhere, NULL));
	open_device();
	assert_works(stream);
	if (has(WEIR_FEATURE_KERNELS))
		affine_kernel();
	assert_contains(weir_last_error(), "abacus");
}
END_TEST

void add_device_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "device", NULL);

	tcase_add_test(tcase, the_version_is_the_release);
	tcase_add_test(tcase, limits_make_sense);
	tcase_add_test(tcase, each_open_is_a_device_of_its_own);
	tcase_add_test(tcase, queries_fill_sized_structs);
	tcase_add_test(tcase, memory_use_is_counted);
	tcase_add_test(tcase, free_memory_is_reported);

	tcase = bare_case(suite, "open", NULL);
	tcase_add_test(tcase, the_name_defaults_to_the_variable);
	tcase_add_test(tcase, unknown_devices_are_refused);
	tcase_add_test(tcase, options_are_sized);
	tcase_add_test(tcase, listed_devices_open_by_name);
	tcase_add_test(tcase, a_missing_driver_is_named);
	tcase_add_test(tcase, the_last_error_is_per_thread_and_survives_success);
}
