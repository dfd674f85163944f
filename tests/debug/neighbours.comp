// SPDX-License-Identifier: MIT
// Reads what another invocation wrote, and counts with atomics.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Scratch { uint scratch[]; };
layout(binding = 3) buffer Total { uint total; };

void main()
{
	const uint i = gl_LocalInvocationID.x;

	scratch[i] = i;
	memoryBarrierBuffer();
	barrier();
	atomicAdd(total, scratch[63 - i]);
}
