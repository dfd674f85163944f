// SPDX-License-Identifier: MIT
// Needs 64-bit floats.
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) buffer Value { double value; };

void main()
{
	value += 1.0lf;
}
