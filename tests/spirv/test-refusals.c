// SPDX-License-Identifier: MIT
/* Modules that must never reach a driver. */
#include <stdlib.h>

#include "tests/spirv/modules.h"

#define BOUND 3 /* the header's word */

/* clang-format off */
#define RESOURCE(class, type) \
	"%t = " type " %p = OpTypePointer " class " %t %in = OpVariable %p " class " "
#define IMAGE "OpTypeImage %f32 2D 0 0 0 2 R32f"
#define USE "%copy = OpCopyObject %p %in"

static const struct {
	int status;
	const char *words;
	struct source source;
} refusals[] = {
	{ -EOPNOTSUPP, "set 1",
	  { .annotations = "OpDecorate %in DescriptorSet 1 OpDecorate %in Binding 0",
	    .declarations = "%in = OpVariable %buffer StorageBuffer",
	    .body = "%n = OpArrayLength %u32 %in 0" } },
	{ -EOPNOTSUPP, "binding 1 is an image",
	  { .annotations = BIND("%in", 1), .declarations = RESOURCE("UniformConstant", IMAGE),
	    .body = USE } },
	{ -EOPNOTSUPP, "binding 1 is a sampler",
	  { .annotations = BIND("%in", 1),
	    .declarations = RESOURCE("UniformConstant", "OpTypeSampler"), .body = USE } },
	{ -EOPNOTSUPP, "array of descriptors",
	  { .annotations = BIND("%in", 1),
	    .declarations = RESOURCE("StorageBuffer", "OpTypeArray %block %c2"), .body = USE } },
	{ -EOPNOTSUPP, "device addresses",
	  { .capabilities = "OpCapability PhysicalStorageBufferAddresses",
	    .memory_model = "OpMemoryModel PhysicalStorageBuffer64 GLSL450" } },
	{ -EOPNOTSUPP, "ShaderClockKHR (5055), which weir does not enable",
	  { .capabilities = "OpCapability ShaderClockKHR" } },
	{ -EOPNOTSUPP, "(50), which weir does not enable",
	  { .capabilities = "OpCapability ImageQuery" } },
	{ -EOPNOTSUPP, "SPV_AMD_gcn_shader, which weir does not enable",
	  { .capabilities = "OpExtension \"SPV_AMD_gcn_shader\"" } },
	{ -EOPNOTSUPP, "OpenCL",
	  { .capabilities = "OpCapability Kernel",
	    .memory_model = "OpMemoryModel Physical64 OpenCL" } },

	{ -E2BIG, "binding 4000000000",
	  { .annotations = BIND("%in", 4000000000),
	    .declarations = "%in = OpVariable %buffer StorageBuffer",
	    .body = "%n = OpArrayLength %u32 %in 0" } },
	{ -E2BIG, "100004",
	  { .annotations = "OpDecorate %t Block OpMemberDecorate %t 0 Offset 100000",
	    .declarations = RESOURCE("PushConstant", "OpTypeStruct %u32"), .body = USE } },

	{ -EINVAL, "it has 'paint' (not compute)",
	  { .entries = "OpEntryPoint Fragment %main \"paint\"" } },
	{ -EINVAL, "no compute entry point", { .entries = "" } },
	{ -EINVAL, "no workgroup size", { .entries = ENTRY("%main", "main") } },
	{ -EINVAL, "0 memory models", { .memory_model = "" } },
	{ -EINVAL, "without a binding",
	  { .declarations = RESOURCE("StorageBuffer", "OpTypeStruct %u32"), .body = USE } },
	{ -EINVAL, "not a block",
	  { .annotations = BIND("%in", 1),
	    .declarations = RESOURCE("StorageBuffer", "OpTypeStruct %u32"), .body = USE } },
	{ -EINVAL, "both a uniform and a storage buffer",
	  { .annotations = BIND("%in", 0) "OpDecorate %t Block",
	    .declarations = RESOURCE("Uniform", "OpTypeStruct %u32"), .body = USE } },
	{ -EINVAL, "recursive",
	  { .body = "%call = OpFunctionCall %void %f",
	    .functions = FUNCTION("%f", "%back = OpFunctionCall %void %main") } },
	{ -EINVAL, "undefined operand", { .body = "%result = OpIAdd %u32 %c1 %nowhere" } },
	{ -EINVAL, "undefined operand", { .body = "%call = OpFunctionCall %void %c1" } },
	{ -EINVAL, "undefined operand", { .body = "OpBranch %c1 %next = OpLabel" } },
	{ -EINVAL, "result type", { .body = "%result = OpIAdd %c1 %c1 %c1" } },
	{ -EINVAL, "second time", { .body = "%c7 = OpIAdd %u32 %c1 %c1" } },
	{ -EINVAL, "out of place", { .body = "%next = OpLabel" } },
	{ -EINVAL, "out of place", { .body = "%late = OpTypeInt 8 0" } },
	{ -EINVAL, "no type", { .declarations = "%self = OpTypeStruct %self" } },
	{ -EINVAL, "no valid array", { .declarations = "%self = OpTypeArray %self %c2" } },
	{ -EINVAL, "lacks a member", { .annotations = "OpMemberDecorate %block 1 Offset 4" } },
};
/* clang-format on */

START_TEST(bad_modules_are_refused_by_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		assert_refused(assemble(&refusals[i].source), NULL, refusals[i].status,
			       refusals[i].words);
}
END_TEST

START_TEST(other_files_are_recognised)
{
	static const char *const files[][2] = {
		{ "", "empty" },
		{ "// A comment\n#version 450\nvoid main() {}\n", "GLSL text" },
		{ "\xef\xbb\xbf#version 450\r\n", "GLSL text" },
		{ "; SPIR-V\n; Version: 1.3\nOpCapability Shader\n", "spirv-as" },
		{ "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS" },
		{ "\177ELF\2\1\1", "magic number" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_refused((struct module){ (void *)strdup(files[i][0]), strlen(files[i][0]) },
			       NULL, -EINVAL, files[i][1]);
}
END_TEST

START_TEST(truncation_is_noticed_at_every_length)
{
	struct module whole = from_glslang();

	/* Exact copies, so that a sanitizer sees any read beyond the end. */
	for (size_t size = 1; size < whole.size; size++) {
		struct module cut = { malloc(size), size };

		ck_assert_ptr_nonnull(cut.words);
		memcpy(cut.words, whole.words, size);
		assert_refused(cut, NULL, -EINVAL, size < 4 ? "SPIR-V" : "truncated");
	}
	free(whole.words);
}
END_TEST

START_TEST(a_damaged_header_is_refused)
{
	static const struct {
		uint32_t word, value;
		int status;
		const char *words;
	} damages[] = {
		{ 1, 0x00020000, -EINVAL, "bad header" }, { BOUND, 0, -EINVAL, "bad header" },
		{ BOUND, 20, -EINVAL, "bound" },	  { BOUND, UINT32_MAX, -E2BIG, "4194303" },
		{ 5, 0, -EINVAL, "length of 0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(damages); i++) {
		struct module module = from_glslang();

		module.words[damages[i].word] = damages[i].value;
		assert_refused(module, NULL, damages[i].status, damages[i].words);
	}
}
END_TEST

START_TEST(an_oversized_module_is_refused)
{
	struct module module = { calloc(64 * MiB + 4, 1), 64 * MiB + 4 };

	ck_assert_ptr_nonnull(module.words);
	module.words[0] = 0x07230203;
	assert_refused(module, NULL, -E2BIG, "67108864");
}
END_TEST

/* Reflection is no validator, so a subgroup size that no device has keeps these from the driver. */
START_TEST(random_damage_is_survived)
{
	const struct weir_kernel_opts opts = { sizeof(opts), .subgroup_size = 1 << 20 };
	struct test_random random = { test_seed() };

	for (int i = 0; i < 5000; i++) {
		struct module module = from_glslang();
		struct weir_kernel *kernel;
		uint32_t bound = module.words[BOUND];
		int r;

		for (int hits = i % 3; hits >= 0; hits--) {
			uint32_t *word = module.words + test_random_below(&random, module.size / 4);

			if (test_random_below(&random, 3))
				*word = (*word & 0xffff0000) | test_random_below(&random, bound);
			else
				*word ^= 1U << test_random_below(&random, 32);
		}
		r = weir_kernel_create(device, module.words, module.size, &opts, &kernel);
		ck_assert_msg(r == -EINVAL || r == -EOPNOTSUPP || r == -E2BIG, "turn %d: %d", i, r);
		free(module.words);
	}
}
END_TEST

void add_refusal_tests(Suite *suite)
{
	TCase *tcase = device_case(suite, "refusals");

	tcase_add_test(tcase, bad_modules_are_refused_by_name);
	tcase_add_test(tcase, other_files_are_recognised);
	tcase_add_test(tcase, truncation_is_noticed_at_every_length);
	tcase_add_test(tcase, a_damaged_header_is_refused);
	tcase_add_test(tcase, an_oversized_module_is_refused);
	tcase_add_test(tcase, random_damage_is_survived);
}
