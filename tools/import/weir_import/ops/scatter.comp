// SPDX-License-Identifier: MIT
// Applies updates in place.  order() lists them by their places, so those that share a place are
// neighbours, and one invocation serves them all.  One quad of columns for each invocation.

#define REPLACE 0	// the last update of a place wins
#define ADD_EACH 1	// the first one's invocation folds them all into x
#define SUBTOTAL 2	// it folds only those in its own block, and stores that at its own rank
#define ADD_SUBTOTALS 3 // it folds those into x

int place_at(int row, int rank)
{
	return rank >= 0 && rank < count ? place_of(row, order(row, rank).x).x : -1;
}

VALUE update_at(int row, int rank, int column)
{
	return updates_load(updates_at(row, MODE == ADD_SUBTOTALS ? rank : order(row, rank).x), column);
}

int next_block(int rank) { return rank - rest(rank, block) + block; }

void main()
{
	int row = invocation;
	int column = 4 * take(row, quads);
	int rank = take(row, count);

	if (row >= rows)
		return;
	int place = place_at(row, rank);

	if (place < 0 || place >= places)
		return;
#if MODE == REPLACE
	if (place_at(row, rank + 1) != place)
		y_store(y_at(row, place), column, update_at(row, rank, column));
#elif MODE == SUBTOTAL
	if (place_at(row, rank - 1) == place && rest(rank, block) != 0)
		return;
	VALUE total = update_at(row, rank, column);
	int end = next_block(rank);

	for (int i = rank + 1; i < end && place_at(row, i) == place; i++)
		total = COMBINE(total, update_at(row, i, column));
	result(row, rank, column, total);
#else
	if (place_at(row, rank - 1) == place)
		return;
	VALUE total = x_load(x_at(row, place), column);

	for (int i = rank; place_at(row, i) == place; i = MODE == ADD_EACH ? i + 1 : next_block(i))
		total = COMBINE(total, update_at(row, i, column));
	y_store(y_at(row, place), column, total);
#endif
}
