// SPDX-License-Identifier: MIT
// Needs subgroup operations.
#version 450
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x = 128) in;
layout(binding = 0) buffer Result { uint size; };

void main()
{
	if (gl_LocalInvocationIndex == 0)
		size = gl_SubgroupSize;
}
