// SPDX-License-Identifier: MIT
// Running totals along the first axis.  Each invocation walks one BLOCK of one quad of columns.

#define INCLUSIVE 0
#define EXCLUSIVE 1
#define TOTAL 2 // only that of the whole block

// log(exp(a) + exp(b))
vec4 add_exponentials(vec4 a, vec4 b)
{
	vec4 larger = maximum(a, b);

	return select(isinf(larger), larger, larger + log_one_plus(exp(-abs(a - b))));
}

void main()
{
	int block = invocation;
	int column = 4 * take(block, quads);

	if (block >= blocks)
		return;
	int end = min(block * BLOCK + BLOCK, steps);
	VALUE total = start(block, column);

	for (int i = block * BLOCK; i < end; i++) {
#if MODE == EXCLUSIVE
		result(i, column, total);
#endif
		total = COMBINE(total, x_load(x_at(i), column));
#if MODE == INCLUSIVE
		result(i, column, total);
#endif
	}
#if MODE == TOTAL
	result(block, column, total);
#endif
}
