// SPDX-License-Identifier: MIT
// Counts the workgroups that run, and sums a number that tells each from the others.
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) buffer Census { uint groups, sum; };
layout(push_constant) uniform Params { uint weight; };

void main()
{
	atomicAdd(groups, 1);
	atomicAdd(sum, weight * (gl_WorkGroupID.x + 100 * gl_WorkGroupID.y +
				 10000 * gl_WorkGroupID.z + gl_NumWorkGroups.x));
}
