// SPDX-License-Identifier: MIT
// Steps a random number generator: work of any length, whose result the host can check.
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) buffer State { uint state; };
layout(push_constant) uniform Params { uint rounds; };

void main()
{
	uint x = state;

	for (uint i = 0; i < rounds; i++) {
		x ^= x << 13;
		x ^= x >> 17;
		x ^= x << 5;
	}
	state = x;
}
