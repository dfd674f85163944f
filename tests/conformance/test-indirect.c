// SPDX-License-Identifier: MIT
/* Launches that take their group counts from a buffer. */
#include "tests/conformance/conformance.h"

#define COUNTS_SIZE (3 * sizeof(uint32_t))

struct census {
	uint32_t groups, sum;
};

static const uint32_t census_spirv[] = {
#include "tests/conformance/kernels/census.spv.h"
};

static struct weir_kernel *census_kernel;
static struct weir_buffer *results;
static struct census expected;

static void prepare(void)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "census" };

	ck_assert(has(WEIR_FEATURE_INDIRECT_LAUNCH));
	census_kernel = new_kernel(census_spirv, sizeof(census_spirv), &opts);
	results = filled_buffer(0, sizeof(expected));
	expected = (struct census){ 0 };
}

static int launch_from(struct weir_stream *on, struct weir_buffer *counts, uint64_t offset,
		       uint32_t weight)
{
	const struct weir_slice slice = whole(results);

	return weir_stream_launch_indirect(on, census_kernel, counts, offset, &slice, 1, &weight,
					   sizeof(weight));
}

static void expect(const uint32_t counts[3], uint32_t weight)
{
	for (uint32_t z = 0; z < counts[2]; z++) {
		for (uint32_t y = 0; y < counts[1]; y++) {
			for (uint32_t x = 0; x < counts[0]; x++) {
				expected.groups++;
				expected.sum += weight * (x + 100 * y + 10000 * z + counts[0]);
			}
		}
	}
}

/* Small ones, with zeros that fall on every axis. */
static void fill_with_counts(uint32_t *words, size_t count)
{
	const uint8_t *bytes = random_bytes(count);

	for (size_t i = 0; i < count; i++)
		words[i] = i % 7 == 0 ? 0 : bytes[i] % 5 + 1;
}

START_TEST(counts_are_read_at_any_word)
{
	struct weir_buffer *counts;
	uint32_t words[80];

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	prepare();
	fill_with_counts(words, ARRAY_SIZE(words));
	counts = buffer_of(words, sizeof(words));
	for (uint32_t i = 0; i + 3 <= ARRAY_SIZE(words); i++) {
		assert_ok(launch_from(stream, counts, i * sizeof(*words), i + 1));
		expect(&words[i], i + 1);
	}
	assert_ok(weir_stream_sync(stream));
	assert_buffer(results, &expected);
}
END_TEST

/* Each step overwrites the counts that the launch before it reads, by a kernel or by a copy. */
START_TEST(counts_follow_the_order_of_the_stream)
{
	const struct affine_params plus_one = { 3, 1, 1 };
	struct weir_buffer *source, *counts;
	uint32_t words[60], grown[3];

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	prepare();
	fill_with_counts(words, ARRAY_SIZE(words));
	source = buffer_of(words, sizeof(words));
	counts = new_buffer(COUNTS_SIZE);
	for (uint32_t i = 0; i + 3 <= ARRAY_SIZE(words); i++) {
		assert_ok(weir_stream_copy(stream, counts, 0, source, i * sizeof(*words),
					   COUNTS_SIZE));
		assert_ok(launch_from(stream, counts, 0, 3));
		expect(&words[i], 3);
		assert_ok(affine_launch(stream, affine_kernel(), whole(counts), whole(counts),
					plus_one));
		assert_ok(launch_from(stream, counts, 0, 5));
		affine_on_host(grown, &words[i], plus_one);
		expect(grown, 5);
	}
	assert_ok(weir_stream_sync(stream));
	assert_buffer(results, &expected);
}
END_TEST

START_TEST(a_kernel_may_overwrite_its_own_counts)
{
	uint32_t counts[3] = { 2, 3, 1 };

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	prepare();
	results = buffer_of(counts, sizeof(counts));
	assert_ok(launch_from(stream, results, 0, 0));
	assert_ok(launch_from(stream, results, 0, 0));
	assert_ok(weir_stream_sync(stream));
	counts[0] = 2 + 2 * 3 + 8 * 3;
	assert_buffer(results, counts);
}
END_TEST

START_TEST(each_replay_reads_the_counts_anew)
{
	const struct affine_params plus_one = { 3, 1, 1 };
	uint32_t words[3] = { 0, 1, 2 };
	struct weir_buffer *counts;
	struct weir_graph *graph;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	prepare();
	counts = buffer_of(words, sizeof(words));
	assert_ok(weir_stream_capture_begin(stream));
	for (uint32_t i = 0; i < 20; i++)
		assert_ok(launch_from(stream, counts, 0, i));
	assert_ok(affine_launch(stream, affine_kernel(), whole(counts), whole(counts), plus_one));
	graph = end_capture(stream);
	for (int replay = 0; replay < 4; replay++) {
		assert_ok(weir_stream_replay(stream, graph));
		for (uint32_t i = 0; i < 20; i++)
			expect(words, i);
		affine_on_host(words, words, plus_one);
	}
	assert_ok(weir_stream_sync(stream));
	assert_buffer(results, &expected);
}
END_TEST

START_TEST(a_replay_may_supply_the_counts_and_the_parameters)
{
	const uint32_t words[] = { 2, 3, 1, 4, 0 }, weight = 7;
	struct weir_launch_args args = { .params = &weight, .params_size = sizeof(weight) };
	struct weir_slice supplied;
	const struct weir_replay_opts opts = {
		.size = sizeof(opts),
		.slices = &supplied,
		.n_slices = 1,
		.launches = &args,
		.n_launches = 1,
	};
	struct weir_buffer *slot;
	struct weir_graph *graph;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	prepare();
	supplied = whole(buffer_of(words, sizeof(words)));
	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_slot(stream, &slot));
	assert_ok(weir_stream_capture_open_launch(stream));
	assert_ok(launch_from(stream, slot, 0, 1));
	weir_buffer_unref(slot);
	graph = end_capture(stream);
	for (size_t i = 0; i < 3; i++) {
		supplied.offset = i * sizeof(*words);
		assert_ok(weir_stream_replay_with(stream, graph, &opts));
		expect(&words[i], weight);
	}
	supplied.offset = 3 * sizeof(*words);
	assert_status(weir_stream_replay_with(stream, graph, &opts), -ERANGE);
	supplied.offset = 2;
	assert_error(weir_stream_replay_with(stream, graph, &opts), -EINVAL, "aligned");
	supplied.offset = 0;
	args.groups = words;
	assert_error(weir_stream_replay_with(stream, graph, &opts), -EINVAL, "indirect");
	assert_ok(weir_stream_sync(stream));
	assert_buffer(results, &expected);
}
END_TEST

/* Long enough for its commands to be kept. */
START_TEST(a_long_graph_reads_and_checks_its_counts_at_each_replay)
{
	const uint32_t launches = 20;
	uint32_t words[3] = { 1, 2, 1 };
	struct weir_slice supplied;
	const struct weir_replay_opts opts = { sizeof(opts), &supplied, 1, NULL, 0 };
	struct weir_buffer *slot;
	struct weir_graph *graph;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	prepare();
	supplied = whole(new_buffer(COUNTS_SIZE));
	assert_ok(weir_stream_capture_begin(stream));
	assert_ok(weir_stream_capture_slot(stream, &slot));
	for (uint32_t i = 0; i < launches; i++)
		assert_ok(launch_from(stream, slot, 0, i));
	weir_buffer_unref(slot);
	graph = end_capture(stream);

	for (words[0] = 0; words[0] < 8; words[0]++) {
		assert_ok(weir_buffer_write(supplied.buffer, 0, words, sizeof(words)));
		assert_ok(weir_stream_replay_with(stream, graph, &opts));
		assert_ok(weir_stream_sync(stream));
		for (uint32_t i = 0; i < launches; i++)
			expect(words, i);
	}
	assert_buffer(results, &expected);

	if (info.max_groups[1] == UINT32_MAX)
		return;
	words[1] = info.max_groups[1] + 1;
	assert_ok(weir_buffer_write(supplied.buffer, 0, words, sizeof(words)));
	assert_ok(weir_stream_replay_with(stream, graph, &opts));
	assert_error(weir_stream_sync(stream), -E2BIG, "census");
}
END_TEST

START_TEST(a_count_over_the_limit_fails_the_stream)
{
	const int axis = _i;
	uint32_t words[3] = { 1, 1, 1 };
	struct weir_stream *follower;
	struct weir_buffer *counts;
	struct probe *later;

	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	skip_unless(info.max_groups[axis] < UINT32_MAX, "every count is within the limit");
	prepare();
	words[axis] = info.max_groups[axis] + 1;
	counts = buffer_of(words, sizeof(words));
	follower = new_stream();
	assert_ok(launch_from(stream, counts, 0, 1));
	assert_ok(weir_stream_wait(follower, record(stream)));
	later = probe(stream, 0);
	assert_error(weir_stream_sync(stream), -E2BIG, "census");
	assert_contains(weir_last_error(), "max_groups");
	assert_called(later, -E2BIG);
	assert_status(weir_stream_sync(follower), -E2BIG);
	assert_ok(weir_stream_reset(stream));
	assert_buffer(results, &expected);

	/* The limit itself is allowed.  A zero beside it keeps the test short. */
	words[axis]--;
	words[(axis + 1) % 3] = 0;
	assert_ok(launch_from(stream, buffer_of(words, sizeof(words)), 0, 1));
	assert_works(stream);
}
END_TEST

START_TEST(bad_indirect_launches_are_refused)
{
	struct weir_buffer *counts = filled_buffer(0, 16);

	assert_status(weir_stream_launch_indirect(stream, NULL, counts, 0, NULL, 0, NULL, 0),
		      -EINVAL);
	skip_unless(has(WEIR_FEATURE_KERNELS), "the device runs no kernels");
	prepare();
	assert_error(launch_from(stream, NULL, 0, 1), -EINVAL, "group counts");
	assert_error(launch_from(stream, counts, 2, 1), -EINVAL, "aligned");
	assert_status(launch_from(stream, counts, 8, 1), -ERANGE);
	assert_status(launch_from(stream, counts, UINT64_MAX - 3, 1), -ERANGE);
	assert_status(launch_from(stream, new_buffer_on(new_device("cpu"), 16, 0), 0, 1), -EXDEV);
	assert_error(
		weir_stream_launch_indirect(stream, census_kernel, counts, 0, NULL, 0, &info, 4),
		-EINVAL, "binding 0");
	ck_assert_uint_eq(query(stream).pending, 0);
	assert_works(stream);
}
END_TEST

void add_indirect_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "indirect", NULL);

	tcase_add_test(tcase, counts_are_read_at_any_word);
	tcase_add_test(tcase, counts_follow_the_order_of_the_stream);
	tcase_add_test(tcase, a_kernel_may_overwrite_its_own_counts);
	tcase_add_test(tcase, each_replay_reads_the_counts_anew);
	tcase_add_test(tcase, a_replay_may_supply_the_counts_and_the_parameters);
	tcase_add_test(tcase, a_long_graph_reads_and_checks_its_counts_at_each_replay);
	tcase_add_loop_test(tcase, a_count_over_the_limit_fails_the_stream, 0, 3);
	tcase_add_test(tcase, bad_indirect_launches_are_refused);
}
