// SPDX-License-Identifier: MIT
// dst[i] = src[i] * factor + addend.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { uint src[]; };
layout(binding = 1) writeonly buffer Destination { uint dst[]; };
layout(push_constant) uniform Params { uint count, factor, addend; };

void main()
{
	for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * 64)
		dst[i] = src[i] * factor + addend;
}
