// SPDX-License-Identifier: MIT
/* Many objects from one call, and many loads in a row. */
#include "tests/conformance/conformance.h"

#define ITEM(...) ((struct weir_creation){ .size = sizeof(struct weir_creation), __VA_ARGS__ })
#define BUFFER(size) ITEM(.kind = WEIR_CREATE_BUFFER, .bytes = (size))
#define KERNEL(module, size) ITEM(.kind = WEIR_CREATE_KERNEL, .spirv = (module), .bytes = (size))
#define GRAPH(fn) ITEM(.kind = WEIR_CREATE_GRAPH, .capture = (fn), .stream = stream)

struct reports {
	int calls[8], statuses[8];
	char messages[8][256];
	bool stops;
	struct weir_buffer *target;
};

static int report(void *user, size_t index, int status)
{
	struct reports *reports = user;

	reports->calls[index]++;
	reports->statuses[index] = status;
	strncpy(reports->messages[index], weir_last_error(), sizeof(reports->messages[0]) - 1);
	return reports->stops && status;
}

static void release(struct weir_creation *items, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		ck_assert_int_eq(!items[i].status,
				 !!items[i].buffer + !!items[i].kernel + !!items[i].graph);
		weir_buffer_unref(items[i].buffer);
		weir_kernel_unref(items[i].kernel);
		weir_graph_unref(items[i].graph);
	}
}

static int fill_with_index(void *user, size_t index, struct weir_stream *on)
{
	return weir_stream_fill(on, ((struct reports *)user)->target, 0, index, SMALL);
}

static int overrun(void *user, size_t index, struct weir_stream *on)
{
	return weir_stream_fill(on, ((struct reports *)user)->target, 1, index, SMALL);
}

static int give_up(void *user, size_t index, struct weir_stream *on)
{
	return fill_with_index(user, index, on) ?: -EPERM;
}

START_TEST(each_of_many_reports_its_own_error)
{
	static const struct {
		int status;
		const char *words;
	} expected[] = { { 0, "" },
			 { -E2BIG, "max_buffer_size" },
			 { 0, "" },
			 { -ERANGE, "overrun" },
			 { -EPERM, "gave up" },
			 { -EINVAL, "unknown kind 9" },
			 { 0, "" },
			 { 0, "" } };
	struct reports reports = { .target = new_buffer(SMALL) };
	struct weir_creation items[] = {
		BUFFER(SMALL),
		BUFFER(UINT64_MAX),
		GRAPH(fill_with_index),
		GRAPH(overrun),
		GRAPH(give_up),
		ITEM(.kind = 9, .buffer = STALE),
		ITEM(.kind = WEIR_CREATE_BUFFER, .flags = WEIR_BUFFER_MAPPABLE, .bytes = LARGE),
		GRAPH(fill_with_index),
	};

	assert_error(weir_device_create_many(device, items, ARRAY_SIZE(items), report, &reports),
		     -ERANGE, "overrun");
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		ck_assert_int_eq(reports.calls[i], 1);
		ck_assert_int_eq(reports.statuses[i], expected[i].status);
		ck_assert_int_eq(items[i].status, expected[i].status);
		assert_contains(reports.messages[i], expected[i].words);
	}
	assert_ok(weir_stream_replay(stream, items[2].graph));
	assert_ok(weir_stream_copy(stream, items[0].buffer, 0, reports.target, 0, SMALL));
	assert_ok(weir_stream_replay(stream, items[7].graph));
	assert_ok(weir_stream_sync(stream));
	assert_buffer_filled(items[0].buffer, 2);
	assert_buffer_filled(reports.target, 7);
	release(items, ARRAY_SIZE(items));
	ck_assert_uint_eq(memory_info().buffers, 1);
}
END_TEST

START_TEST(many_kernels_may_share_a_module)
{
	const uint32_t src = 5;
	char *unaligned = (char *)filled_bytes(0, affine_spirv_size + 1) + 1;
	struct weir_creation items[] = {
		KERNEL(affine_spirv, affine_spirv_size),
		KERNEL(affine_spirv, 12),
		KERNEL(memcpy(unaligned, affine_spirv, affine_spirv_size), affine_spirv_size),
		KERNEL(affine_spirv, affine_spirv_size),
	};
	struct weir_buffer *in, *out;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	assert_status(weir_device_create_many(device, items, ARRAY_SIZE(items), NULL, NULL),
		      -EINVAL);
	in = buffer_of(&src, sizeof(src));
	out = new_buffer(sizeof(src));
	for (uint32_t i = 0; i < ARRAY_SIZE(items); i++) {
		ck_assert_int_eq(items[i].status, i == 1 ? -EINVAL : 0);
		if (i == 1)
			continue;
		assert_ok(affine_launch(stream, items[i].kernel, whole(out), whole(in),
					(struct affine_params){ 1, 3, i }));
		assert_ok(weir_stream_sync(stream));
		assert_buffer(out, &(uint32_t){ 15 + i });
	}
	release(items, ARRAY_SIZE(items));
}
END_TEST

START_TEST(the_caller_may_stop_many)
{
	struct weir_creation items[] = { BUFFER(1), BUFFER(UINT64_MAX), BUFFER(1) };
	struct reports reports = { .stops = true };

	assert_status(weir_device_create_many(device, items, 3, report, &reports), -E2BIG);
	ck_assert_int_eq(items[0].status, 0);
	ck_assert_int_eq(items[2].status, -ECANCELED);
	ck_assert_int_eq(reports.calls[2], 0);
	release(items, 3);

	assert_ok(weir_device_create_many(device, NULL, 0, NULL, NULL));
	assert_error(weir_device_create_many(device, NULL, 1, NULL, NULL), -EINVAL, "NULL");
	assert_error(weir_device_create_many(NULL, items, 1, NULL, NULL), -EINVAL, "NULL");
	items[2].size = 0;
	assert_error(weir_device_create_many(device, items, 3, NULL, NULL), -EINVAL, "item 2");
}
END_TEST

/* In odd rounds they overlap, and the later one must win.  Each round comes twice, for a cache. */
START_TEST(loads_in_a_row_land_in_order)
{
	struct test_random random = { test_seed() };
	uint8_t *data = random_bytes(LARGE), *expected = filled_bytes(0, LARGE);
	struct weir_buffer *buffer = new_buffer(LARGE);
	const int fd = test_temp_file(data, LARGE);

	for (int pass = 0; pass < 8; pass++) {
		struct test_random round = { random.state + pass / 2 };
		struct weir_fence *gate = hold(stream);

		assert_ok(weir_stream_fill(stream, buffer, 0, pass, LARGE));
		memset(expected, pass, LARGE);
		for (uint64_t at = 0, size; at < LARGE - MiB; at += pass & 2 ? size / 2 : size) {
			const uint64_t from = test_random_below(&round, LARGE - MiB);

			size = 2 + test_random_below(&round, 1U << test_random_below(&round, 20));
			assert_ok(weir_stream_load_with(stream, buffer, at, fd, from, size,
							test_random_below(&round, 2)));
			memcpy(expected + at, data + from, size);
		}
		let_go(gate);
		assert_ok(weir_stream_sync(stream));
		assert_buffer(buffer, expected);
	}
	ck_assert_uint_eq(query(stream).file_done, query(stream).file_bytes);
	assert_error(weir_stream_load_with(stream, buffer, 0, fd, 0, 1, 2), -EINVAL, "flags");
	close(fd);
}
END_TEST

START_TEST(a_load_that_fails_ends_its_row)
{
	uint8_t *data = random_bytes(SMALL), *found;
	struct weir_buffer *buffer = filled_buffer(9, 3 * SMALL);
	const int fd = test_temp_file(data, SMALL);
	struct weir_fence *gate = hold(stream);

	for (uint64_t i = 0; i < 3; i++)
		assert_ok(weir_stream_load_with(stream, buffer, i * SMALL, fd, i == 1 ? SMALL : 0,
						SMALL, WEIR_LOAD_KEEP));
	let_go(gate);
	assert_error(weir_stream_sync(stream), -ENODATA, "load into");
	assert_ok(weir_stream_reset(stream));
	found = contents(buffer);
	assert_bytes(found, data, SMALL);
	assert_filled(found + 2 * SMALL, 9, SMALL);
	ck_assert_uint_eq(query(stream).file_done, 3 * SMALL);
	close(fd);
}
END_TEST

void add_many_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "many", NULL);

	tcase_add_test(tcase, each_of_many_reports_its_own_error);
	tcase_add_test(tcase, many_kernels_may_share_a_module);
	tcase_add_test(tcase, the_caller_may_stop_many);
	tcase_add_test(tcase, loads_in_a_row_land_in_order);
	tcase_add_test(tcase, a_load_that_fails_ends_its_row);
}
