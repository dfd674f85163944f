// SPDX-License-Identifier: MIT
/* Weights in several files, with an index. */
#include <sys/stat.h>

#include "tests/plan/plan-test.h"

#define TENSOR(name, offsets) \
	"'" name "': {'dtype': 'U8', 'shape': [4], 'data_offsets': " offsets "}"
#define GOOD_MAP "'a': 'one', 'c': 'one', 'b': 'two', 'unused': 'absent'"

/* The index and its shards are in a folder of their own. */
static const char *write_sharded(const char *index)
{
	/* The headers are as long as each other, so "b" lies where a neighbour of "a" would. */
	static const char one[] = "{" TENSOR("a", "[0, 4]") ", " TENSOR("c", "[512, 516]") "}";
	static const char two[] = "{" TENSOR("a", "[0, 4]") ", " TENSOR("b", "[256, 260]") "}";
	char data[516];

	mkdir(test_path("w"), 0700);
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (char)('a' + i / 256 * 4 + i % 4);
	assert_sys(rename(write_weights(BYTES(one), data, sizeof(data)), test_path("w/one")));
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] += 'A' - 'a';
	assert_sys(rename(write_weights(BYTES(two), data, sizeof(data)), test_path("w/two")));
	assert_sys(rename(write_plan("%s", index), test_path("w/model.safetensors.index.json")));
	return write_plan(
		"{'weir_plan': 2, 'weights': 'w/model.safetensors.index.json', 'kernels': {},"
		" 'buffers': {'a': {'tensor': 'a'}, 'b': {'tensor': 'b'}, 'c': {'tensor': 'c'},"
		"  'y': {'role': 'output', 'dtype': 'u8', 'shape': [12]}},"
		" 'entries': {'e': {'inputs': [], 'outputs': ['y'], 'steps': ["
		"  {'copy': 'a', 'to': {'buffer': 'y', 'bytes': 4}},"
		"  {'copy': 'b', 'to': {'buffer': 'y', 'offset': 4, 'bytes': 4}},"
		"  {'copy': 'c', 'to': {'buffer': 'y', 'offset': 8}}]}}}");
}

START_TEST(each_tensor_comes_from_the_shard_that_the_index_names)
{
	struct weir_plan *plan = open_plan(
		write_sharded("{'metadata': {'total_size': 12}, 'weight_map': {" GOOD_MAP "}}"));
	char y[12];

	run_plan(plan);
	read_output(plan, "y", y, sizeof(y));
	assert_bytes(y, "abcdEFGHijkl", sizeof(y));
	weir_plan_unref(plan);
}
END_TEST

START_TEST(a_bad_index_is_explained)
{
	static const struct refusal refusals[] = {
		{ LFS_POINTER, -EINVAL, "index.json: found a Git LFS pointer" },
		{ "{'metadata': {}}", -EINVAL, "\"weight_map\": found nothing" },
		{ "{'weight_map': {'a': 'one'}}", -ENOENT, "expected a tensor \"b\", found \"a\"" },
		{ "{'weight_map': {'a': 1}}", -EINVAL, "\"a\": found 1, expected a string" },
		{ "{'weight_map': {'a': 'absent'}}", -ENOENT, "shard \"absent\": No such file" },
		{ "{'weight_map': {'a': 'one', 'b': 'one'}}", -ENOENT,
		  "shard \"one\": expected a tensor \"b\"" },
	};
	const size_t fds = test_count_fds();

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		assert_refused(write_sharded(refusals[i].json), refusals[i].status,
			       refusals[i].words);
	ck_assert_uint_eq(test_count_fds(), fds);
}
END_TEST

void add_shard_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "shards");

	tcase_set_tags(tcase, "instances");
	tcase_add_test(tcase, each_tensor_comes_from_the_shard_that_the_index_names);
	tcase_add_test(cpu_case(suite, "bad shards"), a_bad_index_is_explained);
}
