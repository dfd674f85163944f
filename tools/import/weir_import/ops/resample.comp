// SPDX-License-Identifier: MIT
// Resamples two axes by tables that give, for each output along an axis, its taps: their places
// in the input and, if they are WEIGHTED, their weights.  One quad for each invocation.

void main()
{
	int outer = invocation;
	int inner = 4 * take(outer, quads);
	int x = take(outer, out_width);
	int y = take(outer, out_height);

	if (outer >= outers)
		return;
#if WEIGHTED
	vec4 sum = vec4(0);

	for (int i = 0; i < taps_y; i++) {
		int from_y = place_y_load(place_y_at(y), i).x;
		vec4 row = vec4(0);

		for (int j = 0; j < taps_x; j++) {
			int from_x = place_x_load(place_x_at(x), j).x;

			row += weight_x_load(weight_x_at(x), j) * x_load(x_at(outer, from_y, from_x), inner);
		}
		sum += weight_y_load(weight_y_at(y), i) * row;
	}
	result(outer, y, x, inner, sum);
#else
	int from_y = place_y_load(place_y_at(y), 0).x;
	int from_x = place_x_load(place_x_at(x), 0).x;

	result(outer, y, x, inner, x_load(x_at(outer, from_y, from_x), inner));
#endif
}
