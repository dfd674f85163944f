// SPDX-License-Identifier: MIT
// What axpy lacks: a uniform buffer, a gap in the bindings, a constant, and no parameters.
#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const float OFFSET = 0;
layout(binding = 0) uniform Factor { float factor; };
layout(binding = 2) buffer Values { float values[]; };

void main()
{
	values[gl_GlobalInvocationID.x] = values[gl_GlobalInvocationID.x] * factor + OFFSET;
}
