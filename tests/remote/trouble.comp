// SPDX-License-Identifier: MIT
// Makes trouble for the daemon that runs it.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) buffer Result { uint result; };
layout(push_constant) uniform Params { uint rounds, index; };

shared uint scratch[64];

void main()
{
	uint value = result;

	for (uint i = 0; i < rounds; i++)
		value = value * value + i;
	scratch[index + gl_LocalInvocationID.x] = value;
	barrier();
	if (scratch[0] == 1)
		result = value;
}
