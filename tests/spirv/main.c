// SPDX-License-Identifier: MIT
/* Runs the tests of SPIR-V modules, and compiles and launches their kernels. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/spirv/modules.h"

#define MAX_BINDINGS 32
#define BUFFER_WORDS 64

struct weir_device *device;

/* clang-format off */
static const char annotations[] =
	"OpDecorate %words ArrayStride 4 "
	"OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 "
	BIND("%out", 0);

static const char declarations[] =
	"%void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool "
	"%u32 = OpTypeInt 32 0 %i32 = OpTypeInt 32 1 %f32 = OpTypeFloat 32 "
	"%c0 = OpConstant %u32 0 %c1 = OpConstant %u32 1 %c2 = OpConstant %u32 2 "
	"%c7 = OpConstant %u32 7 "
	"%words = OpTypeRuntimeArray %u32 %block = OpTypeStruct %words "
	"%buffer = OpTypePointer StorageBuffer %block %word = OpTypePointer StorageBuffer %u32 "
	"%out = OpVariable %buffer StorageBuffer";

static const char main_begin[] = "%main = OpFunction %void None %fn %top = OpLabel";

static const char main_end[] =
	"%first = OpAccessChain %word %out %c0 %c0 OpStore %first %result OpReturn OpFunctionEnd";
/* clang-format on */

static void write_source(const char *path, const struct source *source)
{
	const char *const parts[] = {
		"OpCapability Shader",
		source->capabilities,
		source->memory_model ?: "OpMemoryModel Logical GLSL450",
		source->entries ?: ENTRY("%main", "main") ONE_INVOCATION("%main"),
		annotations,
		source->annotations,
		declarations,
		source->declarations,
		main_begin,
		source->body,
		source->body && strstr(source->body, "%result =") ?
			NULL :
			"%result = OpCopyObject %u32 %c7",
		main_end,
		source->functions,
	};
	FILE *file = fopen(path, "we");

	ck_assert_ptr_nonnull(file);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		fprintf(file, "%s\n", parts[i] ?: "");
	assert_sys(fclose(file));
}

struct module assemble(const struct source *source)
{
	const char *text = test_path("module.spvasm"), *binary = test_path("module.spv");
	const char *argv[] = {
		"spirv-as",	"--preserve-numeric-ids",
		"--target-env", source->target ?: "vulkan1.1",
		"-o",		binary,
		text,		NULL,
	};
	struct module module;
	pid_t child;
	int status;

	write_source(text, source);
	status = posix_spawnp(&child, argv[0], NULL, NULL, (char **)argv, environ);
	ck_assert_msg(!status, "cannot run spirv-as (Debian: spirv-tools): %s", strerror(status));
	assert_sys(waitpid(child, &status, 0));
	ck_assert_msg(!status, "spirv-as failed");
	module.words = test_read_file(binary, &module.size);
	return module;
}

struct module from_glslang(void)
{
	static const uint32_t words[] = {
#include "tests/spirv/glslang.spv.h"
	};
	struct module module = { malloc(sizeof(words)), sizeof(words) };

	ck_assert_ptr_nonnull(module.words);
	memcpy(module.words, words, sizeof(words));
	return module;
}

static int try_create(struct module module, const struct weir_kernel_opts *opts,
		      struct weir_kernel **out)
{
	struct weir_kernel_opts sized = opts ? *opts : (struct weir_kernel_opts){ 0 };
	int r;

	sized.size = sizeof(sized);
	r = weir_kernel_create(device, module.words, module.size, &sized, out);
	free(module.words);
	return r;
}

struct weir_kernel *create_kernel(struct module module, const struct weir_kernel_opts *opts)
{
	struct weir_kernel *kernel;

	assert_ok(try_create(module, opts, &kernel));
	return kernel;
}

void assert_refused(struct module module, const struct weir_kernel_opts *opts, int status,
		    const char *words)
{
	struct weir_kernel *kernel;

	assert_error(try_create(module, opts, &kernel), status, words);
	ck_assert_ptr_null(kernel);
}

static struct weir_slice create_slice(uint32_t binding)
{
	struct weir_slice slice = { .size = WEIR_WHOLE };
	uint32_t words[BUFFER_WORDS];

	for (uint32_t i = 0; i < BUFFER_WORDS; i++)
		words[i] = 100 * binding + i;
	assert_ok(weir_buffer_create(device, sizeof(words), 0, &slice.buffer));
	assert_ok(weir_buffer_write(slice.buffer, 0, words, sizeof(words)));
	return slice;
}

static int launch(struct weir_kernel *kernel, const struct weir_slice *slices, const void *params,
		  size_t params_size)
{
	return weir_stream_launch(weir_stream_current(device), kernel, (uint32_t[]){ 1, 1, 1 },
				  slices, MAX_BINDINGS, params, params_size);
}

uint32_t run(struct weir_kernel *kernel, uint32_t bindings, const void *params, size_t params_size)
{
	struct weir_slice slices[MAX_BINDINGS] = { 0 };
	uint32_t result;

	for (uint32_t i = 0; i < MAX_BINDINGS; i++)
		if (bindings >> i & 1)
			slices[i] = create_slice(i);
	for (uint32_t i = 0; i < MAX_BINDINGS; i++) {
		struct weir_buffer *needed = slices[i].buffer;

		slices[i].buffer = NULL;
		if (needed)
			assert_status(launch(kernel, slices, params, params_size), -EINVAL);
		slices[i].buffer = needed;
	}
	if (params_size)
		assert_status(launch(kernel, slices, params, params_size - 1), -EINVAL);

	assert_ok(launch(kernel, slices, params, params_size));
	assert_ok(weir_buffer_read(slices[0].buffer, 0, &result, sizeof(result)));
	for (uint32_t i = 0; i < MAX_BINDINGS; i++)
		weir_buffer_unref(slices[i].buffer);
	weir_kernel_unref(kernel);
	return result;
}

static void open_device(void)
{
	test_log_capture();
	device = test_device_open();
}

static void close_device(void)
{
	weir_device_unref(device);
}

TCase *device_case(Suite *suite, const char *name)
{
	TCase *tcase = test_case(suite, name, NULL);

	tcase_add_checked_fixture(tcase, open_device, close_device);
	return tcase;
}

int main(void)
{
	Suite *suite = suite_create("spirv");

	add_constant_tests(suite);
	add_habit_tests(suite);
	add_refusal_tests(suite);
	return test_main(suite);
}
