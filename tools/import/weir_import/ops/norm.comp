// SPDX-License-Identifier: MIT
// Scales each row to a mean square of 1, after taking off its mean if it is CENTRED.

#include "rows.glsl"

void main()
{
	vec4 mean = vec4(0), squares = vec4(0);

#if CENTRED
	FOR_EACH_QUAD(k)
		mean += within_row(k, term(AT(k)), vec4(0));
	COMBINE_ROW(add, mean)
	mean /= float(row_length);
#endif
	FOR_EACH_QUAD(k) {
		vec4 deviation = within_row(k, term(AT(k)) - mean, vec4(0));

		squares += deviation * deviation;
	}
	COMBINE_ROW(add, squares)
	if (spare)
		return;
	vec4 scale = inversesqrt(squares / float(row_length) + epsilon(0));

	FOR_EACH_QUAD(k)
		result(AT(k), (term(AT(k)) - mean) * scale);
}
