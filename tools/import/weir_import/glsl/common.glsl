// SPDX-License-Identifier: MIT
// What every kernel starts with.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#include "types.glsl"
#include "functions.glsl"

layout(local_size_x = GROUP_SIZE) in;

// A long launch is cut into several, so groups are numbered from first_group.
int group = first_group + int(gl_WorkGroupID.x);
int local = int(gl_LocalInvocationID.x);
int invocation = group * GROUP_SIZE + local;

// For indices, which are never negative.  Unsigned division is the cheaper one.
int quotient(int i, int size) { return int(uint(i) / uint(size)); }
int rest(int i, int size) { return i - quotient(i, size) * size; }
int divide_up(int size, int step) { return quotient(size + step - 1, step); }

// Splits off the fastest part of a flat index.
int take(inout int index, int size)
{
	int part = rest(index, size);

	index = quotient(index, size);
	return part;
}
