// SPDX-License-Identifier: MIT
// Packs rows of whole words.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Padded { uint padded[]; };
layout(binding = 1) writeonly buffer Packed { uint dense[]; };
layout(push_constant) uniform Params { uint width, pitch; };

void main()
{
	uvec2 at = gl_GlobalInvocationID.xy;

	if (at.x < width)
		dense[at.y * width + at.x] = padded[at.y * pitch + at.x];
}
