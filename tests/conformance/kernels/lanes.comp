// SPDX-License-Identifier: MIT
// Counts a workgroup's subgroups, and the invocations that they have room for.
#version 450
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Result { uint subgroups, lanes; };

void main()
{
	if (subgroupElect()) {
		atomicAdd(subgroups, 1);
		atomicAdd(lanes, gl_SubgroupSize);
	}
}
