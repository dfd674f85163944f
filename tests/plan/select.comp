// SPDX-License-Identifier: MIT
// Keeps the values over a threshold, as many as fit, and counts them all.  Sizes are the bindings'.
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Kept { float kept[]; };
layout(binding = 2) writeonly buffer Count { int count[2]; };
layout(push_constant) uniform Params { int threshold; };

void main()
{
	int n = 0;

	for (int i = 0; i < x.length(); i++) {
		if (x[i] <= float(threshold))
			continue;
		if (n < kept.length())
			kept[n] = x[i];
		n++;
	}
	count[0] = n;
	count[1] = 0;
}
