// SPDX-License-Identifier: MIT
// Mixes one buffer into another.  A launch that is lost, repeated or out of order changes the result.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) buffer To { uint to[]; };
layout(push_constant) uniform Params { uint count, salt; };

void main()
{
	uint i = gl_GlobalInvocationID.x;

	if (i < count)
		to[i] = to[i] * 31 + (from[i] ^ salt);
}
