// SPDX-License-Identifier: MIT
// Ways to use a binding that has neither "readonly" nor "writeonly".
#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint habit = 0;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Params { int first; uint stride; };

void main()
{
	const int i = first + int(gl_GlobalInvocationID.x * stride);

	if (habit == 0) {
		data[i] = 1;
	} else if (habit == 1) {
		data[i] = 1;
		data[i] += 1;
	} else {
		data[i] += 1;
	}
}
