// SPDX-License-Identifier: MIT
// Uses what mix.comp does not: three dimensions, workgroup memory and a barrier, a uniform buffer,
// a specialization constant and an atomic.  Each workgroup reverses its words.
#version 450

layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;
layout(constant_id = 3) const uint SCALE = 1;
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) buffer To { uint total; uint to[]; };
layout(binding = 3) uniform Key { uvec4 key; };

shared uint words[64];

void main()
{
	uvec3 id = gl_WorkGroupID, n = gl_NumWorkGroups;
	uint first = ((id.z * n.y + id.y) * n.x + id.x) * 64, i = gl_LocalInvocationIndex;

	words[i] = from[first + i] * SCALE;
	barrier();
	uint word = words[63 - i] ^ key[i % 4];
	to[first + i] = word;
	atomicAdd(total, word);
}
