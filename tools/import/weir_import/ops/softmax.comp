// SPDX-License-Identifier: MIT
// Softmax of each row.

#include "rows.glsl"

void main()
{
	vec4 largest = vec4(-INFINITY), sum = vec4(0);

	FOR_EACH_QUAD(k)
		largest = max(largest, within_row(k, term(AT(k)), largest));
	COMBINE_ROW(max, largest)
	FOR_EACH_QUAD(k)
		sum += within_row(k, exp(term(AT(k)) - largest), vec4(0));
	COMBINE_ROW(add, sum)
	if (spare)
		return;
	FOR_EACH_QUAD(k) {
		vec4 shifted = term(AT(k)) - largest;

		result(AT(k), exp(shifted) / sum);
	}
}
