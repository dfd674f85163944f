// Counts the totals of a rising row that do not exceed a target.  One target for each invocation.

void main()
{
	int row = invocation;
	int column = take(row, columns);

	if (row >= rows)
		return;
	VALUE wanted = target(row, column);
	int at = totals_at(row);
	int passed = 0;

	for (int step = row_length > 0 ? 1 << findMSB(row_length) : 0; step > 0; step /= 2) {
		int next = min(passed + step, row_length);

		passed = less(wanted, totals_load(at, next - 1)).x ? passed : next;
	}
	result(row, column, ivec4(passed));
}
