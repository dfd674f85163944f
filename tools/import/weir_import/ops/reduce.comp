// SPDX-License-Identifier: MIT
// Folds the terms of each row with COMBINE.

#include "rows.glsl"

void main()
{
	VALUE total = neutral(0), recent = neutral(0);
	int turn = 0;

	// Like terms would all round the same way against a large total, so they come in blocks.
	FOR_EACH_QUAD(k) {
		recent = COMBINE(recent, within_row(k, term(AT(k)), neutral(0)));
		if ((++turn & 31) == 0) {
			total = COMBINE(total, recent);
			recent = neutral(0);
		}
	}
	total = COMBINE(total, recent);
	COMBINE_ROW(COMBINE, total)
	if (member == 0 && !spare)
		result(outer_part, inner, total);
}
