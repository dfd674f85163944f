// SPDX-License-Identifier: MIT
// Has more shared memory than a Pi allows.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint tile[17 * 256];

void main()
{
	tile[data[0]] = gl_LocalInvocationIndex;
	barrier();
	data[1] = tile[data[2]];
}
