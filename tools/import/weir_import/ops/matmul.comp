// SPDX-License-Identifier: MIT
// A batch of matrix products, x times w.  It is also the convolution with a 1x1 window.

#include "tile.glsl"

void main()
{
	int at[TILE_ROWS];

	[[unroll]] for (int r = 0; r < TILE_ROWS; r++)
		at[r] = x_at(batch, tile_row(r));
	start_tile();
	for (int k = 0; k < depth; k += 4) {
		INPUT inputs[TILE_ROWS];

		[[unroll]] for (int r = 0; r < TILE_ROWS; r++)
			inputs[r] = decode(x_load(at[r], k));
		accumulate(inputs, 0, k);
	}
	store_tile();
}
