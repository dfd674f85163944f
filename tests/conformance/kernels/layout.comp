// SPDX-License-Identifier: MIT
// Has one of each thing that a query reports, and a binding that it does not use.
#version 450

layout(local_size_x_id = 0, local_size_y = 2, local_size_z = 3) in;
layout(binding = 6) writeonly buffer Output { float result[]; };
layout(binding = 1) uniform Scale { float scale; };
layout(binding = 3) readonly buffer Input { float values[]; };
layout(binding = 9) buffer Unused { float unused[]; };
layout(push_constant) uniform Params { uint first; layout(offset = 16) vec2 bias; };
shared float tile[gl_WorkGroupSize.x * 5];

void main()
{
	tile[gl_LocalInvocationID.x] = values[first] * scale;
	barrier();
	result[gl_LocalInvocationIndex] = tile[0] + bias.y;
}
