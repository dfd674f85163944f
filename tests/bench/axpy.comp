// SPDX-License-Identifier: MIT
// y[i] += a * x[i], the benchmark's small kernel.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Params { float a; };

void main()
{
	uint i = gl_GlobalInvocationID.x;

	y[i] += a * x[i];
}
