// SPDX-License-Identifier: MIT
// Makes the copy that a later launch updates in place.  One quad for each invocation.

void main()
{
	int row = invocation;
	int column = 4 * take(row, quads);

	if (row < rows)
		y_store(y_at(row), column, x_load(x_at(row), column));
}
