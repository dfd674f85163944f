// SPDX-License-Identifier: MIT
// Squares each number in place.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) buffer Numbers { uint numbers[]; };

void main()
{
	uint i = gl_GlobalInvocationID.x;

	numbers[i] *= numbers[i];
}
