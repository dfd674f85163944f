// SPDX-License-Identifier: MIT
// Writes new tokens into a cache, where each text of the batch has its own end.  A token that falls
// outside the cache is dropped.  One quad for each invocation.

void main()
{
	int head = invocation;
	int column = 4 * take(head, quads);
	int token = take(head, tokens);

	if (head >= heads)
		return;
	int place = first(head).x + token;

	if (place >= 0 && place < places)
		y_store(y_at(head, place), column, x_load(x_at(head, token), column));
}
