// SPDX-License-Identifier: MIT
// Adds up each row of a matrix.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Frame { uint pixels[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };
layout(push_constant) uniform Params { uint width; };

void main()
{
	uint row = gl_GlobalInvocationID.x, sum = 0;

	for (uint x = 0; x < width; x++)
		sum += pixels[row * width + x];
	sums[row] = sum;
}
