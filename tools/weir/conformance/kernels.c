// SPDX-License-Identifier: MIT
/* What a kernel may use beyond storage buffers and parameters, by way of grid.comp. */
#include "tools/weir/conformance/mirror.h"

#define GROUP_SIZE 64
#define SCALE_ID 3
#define SCALE 2654435761u
#define KEY_WORDS 4

static const uint32_t spirv[] = {
#include "tools/weir/conformance/grid.spv.h"
};

static const uint32_t groups[3] = { 7, 5, 3 };

static void grid_on_host(const uint32_t *from, uint32_t *total, const uint32_t *key)
{
	uint32_t *to = total + 1;

	for (uint32_t group = 0; group < groups[0] * groups[1] * groups[2]; group++) {
		for (size_t i = 0; i < GROUP_SIZE; i++) {
			to[i] = (from[GROUP_SIZE - 1 - i] * SCALE) ^ key[i % KEY_WORDS];
			*total += to[i];
		}
		from += GROUP_SIZE;
		to += GROUP_SIZE;
	}
}

static int run_grid(struct mirror *mirror)
{
	const struct target *target = mirror->trial->target;
	/* The least offsets other than 0 that the device allows. */
	const uint64_t storage = max_u64(target->info.storage_alignment, sizeof(uint32_t));
	const uint64_t uniform = max_u64(target->info.uniform_alignment, sizeof(uint32_t));
	const struct weir_slice slices[] = {
		[0] = { mirror->buffers[PLACE_A], storage, WEIR_WHOLE },
		[1] = { mirror->buffers[PLACE_B], storage, WEIR_WHOLE },
		[3] = { mirror->buffers[PLACE_MAPPABLE], uniform, KEY_WORDS * sizeof(uint32_t) },
	};
	const struct weir_constant scale = { SCALE_ID, sizeof(uint32_t), SCALE };
	const struct weir_kernel_opts opts = {
		.size = sizeof(opts),
		.label = "grid",
		.constants = &scale,
		.n_constants = 1,
	};
	struct weir_kernel *kernel;
	int r = weir_kernel_create(target->device, spirv, sizeof(spirv), &opts, &kernel);

	if (r == 0)
		r = weir_stream_launch(mirror->streams[0], kernel, groups, slices,
				       ARRAY_SIZE(slices), NULL, 0);
	weir_kernel_unref(kernel);
	if (r < 0)
		return from_library(r);
	grid_on_host((void *)(mirror->expected[PLACE_A] + storage),
		     (void *)(mirror->expected[PLACE_B] + storage),
		     (void *)(mirror->expected[PLACE_MAPPABLE] + uniform));
	r = mirror_compare(mirror);
	if (r < 0)
		return r;
	return trial_pass(mirror->trial,
			  "a 3D grid, workgroup memory, a uniform buffer, a constant, atomics");
}

int conform_kernels(struct trial *trial)
{
	if (!trial_has(trial, WEIR_FEATURE_KERNELS))
		return trial_skip(trial, "this device runs no kernels");
	return mirror_check(trial, 64 * KiB, -1, run_grid);
}
