// SPDX-License-Identifier: MIT
// Keeps COUNT vectors alive across a loop, so that a large COUNT leaves any compiler short of registers.
#version 450
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint COUNT = 1;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(push_constant) uniform Params { uint rounds; };

void main()
{
	uint base = gl_GlobalInvocationID.x * COUNT;
	vec4 sums[COUNT];

	[[unroll]] for (uint i = 0; i < COUNT; i++)
		sums[i] = data[base + i];
	[[dont_unroll]] for (uint n = 0; n < rounds; n++) {
		vec4 factor = data[base + n];

		[[unroll]] for (uint i = 0; i < COUNT; i++)
			sums[i] *= factor;
	}
	[[unroll]] for (uint i = 0; i < COUNT; i++)
		data[base + i] = sums[i];
}
