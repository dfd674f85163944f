// SPDX-License-Identifier: MIT
// Uses a second descriptor set, which weir refuses.
#version 450

layout(local_size_x = 1) in;
layout(set = 1, binding = 0) buffer Value { uint value; };

void main()
{
	value = 1;
}
