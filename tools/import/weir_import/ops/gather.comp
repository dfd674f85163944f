// SPDX-License-Identifier: MIT
// Picks each output from a place along one axis of x.  One quad for each invocation.

void main()
{
	int row = invocation;
	int column = 4 * take(row, quads);

	if (row >= rows)
		return;
	ivec4 from = clamp(place(row, column), 0, places - 1);
	VALUE value = x_load(x_at(row, from.x), column);

#if !WHOLE_QUADS
	[[unroll]] for (int i = 1; i < 4; i++) {
		int at = x_at(row, from[i]);

		value = select(equal(LANES, ivec4(i)), x_load(at, min(column + i, columns - 1)), value);
	}
#endif
	result(row, column, value);
}
