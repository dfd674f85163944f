// SPDX-License-Identifier: MIT
// Adds a number to each word.
#version 450

layout(local_size_x = 64, local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Source { uint src[]; };
layout(binding = 1) writeonly buffer Target { uint dst[]; };
layout(push_constant) uniform Params { uint addend; };

void main()
{
	dst[gl_GlobalInvocationID.x] = src[gl_GlobalInvocationID.x] + addend;
}
