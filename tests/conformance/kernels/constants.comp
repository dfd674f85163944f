// SPDX-License-Identifier: MIT
// Writes out its specialization constants.
#version 450

layout(local_size_x = 1, local_size_x_id = 0) in;
layout(constant_id = 1) const uint SHARED_WORDS = 1;
layout(constant_id = 5) const int NUMBER = -7;
layout(constant_id = 6) const float REAL = 0.5;
layout(constant_id = 7) const bool FLAG = false;

layout(binding = 0) buffer Result { uint invocations; int number; float real; uint flag; };

shared uint scratch[SHARED_WORDS];

void main()
{
	atomicAdd(invocations, 1);
	if (gl_LocalInvocationIndex == 0)
		scratch[SHARED_WORDS - 1] = uint(FLAG);
	barrier();
	if (gl_LocalInvocationIndex == 0) {
		number = NUMBER;
		real = REAL;
		flag = scratch[SHARED_WORDS - 1];
	}
}
