// SPDX-License-Identifier: MIT
// Winograd's transforms: M X M' of each square tile X of one quad of channels.  M has RESULT rows
// and SOURCE columns.  The way there reads overlapping tiles of an image, and the way back, with
// TO_IMAGE, writes adjacent ones.  An invocation makes ROWS rows of a tile.

// Its elements are small integers, packed in five bits each.  V3D would put an array in memory.
float M(int row, int column)
{
	int bits = row < 3 ? ivec3(UPPER_ROWS)[min(row, 2)] : ivec3(LOWER_ROWS)[max(row - 3, 0)];

	return float(bitfieldExtract(bits, 5 * column, 5));
}

void main()
{
	int tile = invocation;
	int channel = 4 * take(tile, quads);
	int first_row = ROWS * take(tile, RESULT / ROWS);
	int image = tile;
	int left = STEP * take(image, tiles_x) - pad_x;
	int top = STEP * take(image, tiles_y) - pad_y;
	vec4 sums[ROWS][RESULT];

	if (image >= images)
		return;
#if BIAS
	vec4 start = bias_load(bias_at(), channel);
#else
	vec4 start = vec4(0);
#endif
	[[unroll]] for (int r = 0; r < ROWS; r++) {
		[[unroll]] for (int c = 0; c < RESULT; c++)
			sums[r][c] = start;
	}

	[[dont_unroll]] for (int i = 0; i < SOURCE; i++) {
		float factors[ROWS];

		[[unroll]] for (int r = 0; r < ROWS; r++)
			factors[r] = M(first_row + r, i);
		// A device that has registers for one row only has none for six loads at once.
#if ROWS > 1
		[[unroll]]
#else
		[[dont_unroll]]
#endif
		for (int j = 0; j < SOURCE; j++) {
#if TO_IMAGE
			vec4 value = x_load(x_at(i * SOURCE + j, tile), channel);
#else
			bool inside = all(lessThan(uvec2(left + j, top + i), uvec2(width, height)));
			int at = inside ? x_at(image, top + i, left + j) : x_at(0, 0, 0);
			vec4 value = select(bvec4(inside), x_load(at, channel), vec4(0));
#endif
			[[unroll]] for (int c = 0; c < RESULT; c++) {
				[[unroll]] for (int r = 0; r < ROWS; r++)
					sums[r][c] += factors[r] * (M(c, j) * value);
			}
		}
	}

	[[dont_unroll]] for (int row = first_row; row < first_row + ROWS; row++) {
		[[unroll]] for (int c = 0; c < RESULT; c++) {
#if TO_IMAGE
			if (top + row < height && left + c < width)
				result(image, top + row, left + c, channel, sums[0][c]);
#else
			result(row * RESULT + c, tile, channel, sums[0][c]);
#endif
		}
		[[unroll]] for (int r = 0; r < ROWS; r++)
			sums[r] = sums[r + 1 < ROWS ? r + 1 : r];
	}
}
