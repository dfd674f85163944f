// SPDX-License-Identifier: MIT
// y = a * x + y, as many times over as the constant says: many make a slow kernel.
#version 450

layout(local_size_x = 64) in;
layout(constant_id = 3) const uint ROUNDS = 1;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Params { float a; uint count; };

void main()
{
	uint i = gl_GlobalInvocationID.x;

	for (uint round = 0; i < count && round < ROUNDS; round++)
		y[i] += a * x[i];
}
