// SPDX-License-Identifier: MIT
// Sorts short runs: an element's rank is the number of those that come before it.  One element for
// each invocation.

#include "sort.glsl"

void main()
{
	int row = invocation;
	int place = take(row, row_length);

	if (row >= rows)
		return;
	int run = quotient(place, span);
	int end = min(run * span + span, row_length);
	int rank = 0;
	VALUE own = key(row, place);

	for (int i = run * span; i < end; i++) {
		VALUE other = key(row, i);

		rank += int(i < place ? stays_ahead(other, own) : !stays_ahead(own, other));
	}
	if (rank < kept)
		places_store(places_at(row, run), rank, ivec4(place));
}
