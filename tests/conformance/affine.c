// SPDX-License-Identifier: MIT
/* A kernel whose launches give another result in another order, and its host model. */
#include "tests/conformance/affine.h"

const uint32_t affine_spirv[] = {
#include "tests/conformance/kernels/affine.spv.h"
};
const size_t affine_spirv_size = sizeof(affine_spirv);

struct weir_kernel *affine_create(struct weir_device *device)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "affine" };
	struct weir_kernel *kernel;

	assert_ok(weir_kernel_create(device, affine_spirv, affine_spirv_size, &opts, &kernel));
	return kernel;
}

int affine_launch(struct weir_stream *stream, struct weir_kernel *kernel, struct weir_slice dst,
		  struct weir_slice src, struct affine_params params)
{
	const uint32_t groups[3] = { min_u64(params.count / 64 + 1, 128), 1, 1 };
	const struct weir_slice slices[] = { src, dst };

	return weir_stream_launch(stream, kernel, groups, slices, 2, &params, sizeof(params));
}

void affine_on_host(void *dst, const void *src, struct affine_params params)
{
	const uint32_t *from = src;
	uint32_t *to = dst;

	for (uint32_t i = 0; i < params.count; i++)
		to[i] = from[i] * params.factor + params.addend;
}
