// SPDX-License-Identifier: MIT
/* Creates and launches the xorshift kernel, and computes the same on the host. */
#include "tools/weir/common/xorshift.h"

static const uint32_t spirv[] = {
#include "tools/weir/common/xorshift.spv.h"
};

int xorshift_init(struct xorshift *xorshift, struct weir_device *device)
{
	const struct weir_kernel_opts opts = { .size = sizeof(opts), .label = "xorshift" };
	int r;

	*xorshift = (struct xorshift){};
	r = weir_kernel_create(device, spirv, sizeof(spirv), &opts, &xorshift->kernel);
	if (r < 0)
		return r;
	return weir_buffer_create(device, sizeof(uint32_t), 0, &xorshift->state);
}

void xorshift_fini(struct xorshift *xorshift)
{
	weir_buffer_unref(xorshift->state);
	weir_kernel_unref(xorshift->kernel);
}

int xorshift_launch(const struct xorshift *xorshift, struct weir_stream *stream, uint32_t rounds)
{
	static const uint32_t groups[3] = { 1, 1, 1 };
	const struct weir_slice slice = { xorshift->state, 0, WEIR_WHOLE };

	return weir_stream_launch(stream, xorshift->kernel, groups, &slice, 1, &rounds,
				  sizeof(rounds));
}

uint32_t xorshift_on_host(uint32_t state, uint32_t rounds)
{
	while (rounds--) {
		state ^= state << 13;
		state ^= state >> 17;
		state ^= state << 5;
	}
	return state;
}
