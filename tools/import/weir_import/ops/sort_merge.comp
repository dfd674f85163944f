// SPDX-License-Identifier: MIT
// Merges pairs of sorted runs.  Each invocation finds the element of one rank, by a binary search
// for how many of those before it come from the left run.

#include "sort.glsl"

int place_in(int row, int run, int rank) { return halves_load(halves_at(row, run), rank).x; }

void main()
{
	int row = invocation;
	int rank = take(row, kept);
	int run = take(row, runs);
	int remaining = row_length - run * span;
	int lefts = min(min(remaining, span / 2), kept);
	int rights = min(clamp(remaining - span / 2, 0, span / 2), kept);

	if (row >= rows || rank >= lefts + rights)
		return;
	int low = max(rank - rights, 0), high = min(rank, lefts);

	while (low < high) {
		int middle = (low + high) / 2;
		VALUE left = key(row, place_in(row, 2 * run, middle));
		VALUE right = key(row, place_in(row, 2 * run + 1, rank - middle - 1));

		if (stays_ahead(left, right))
			low = middle + 1;
		else
			high = middle;
	}

	// A run that is used up gives way to the other.
	int left = low < lefts ? place_in(row, 2 * run, low) : -1;
	int right = rank - low < rights ? place_in(row, 2 * run + 1, rank - low) : left;

	left = left < 0 ? right : left;
	result(row, run, rank, ivec4(stays_ahead(key(row, left), key(row, right)) ? left : right));
}
