// SPDX-License-Identifier: MIT
// Uses an image, which weir refuses.
#version 450

layout(local_size_x = 1) in;
layout(binding = 0, r32f) uniform writeonly image2D picture;

void main()
{
	imageStore(picture, ivec2(0), vec4(1));
}
