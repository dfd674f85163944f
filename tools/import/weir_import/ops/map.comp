// SPDX-License-Identifier: MIT
// Element-wise operators and copies that had no producer to join.  One quad for each invocation.

void main()
{
	int row = invocation;
	int quad = take(row, quads);

	if (row < rows)
		result(row, 4 * quad);
}
