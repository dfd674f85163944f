// SPDX-License-Identifier: MIT
// A convolution as a matrix product whose left side is never stored: a row is an output pixel, and
// its inputs are gathered tap by tap.  The batch of the product is the convolution's group.

#include "tile.glsl"

void main()
{
	int image = tile_row(0);
	int first_x = take(image, out_width);
	int first_y = take(image, out_height);

	start_tile();
	for (int tap = 0; tap < taps; tap++) {
		int tap_y = quotient(tap, window_width) * dilation_y - pad_y;
		int tap_x = rest(tap, window_width) * dilation_x - pad_x;
		ivec3 pixel = ivec3(first_x, first_y, image);
		int at[TILE_ROWS]; // negative in the padding

		[[unroll]] for (int r = 0; r < TILE_ROWS; r++) {
			int y = pixel.y * stride_y + tap_y, x = pixel.x * stride_x + tap_x;
			bool inside = all(lessThan(uvec3(x, y, pixel.z), uvec3(width, height, images)));

			at[r] = inside ? x_at(batch, pixel.z, y, x) : -1;
			pixel = pixel.x + 1 < out_width ? pixel + ivec3(1, 0, 0) : ivec3(0, pixel.y + 1, pixel.z);
			pixel = pixel.y < out_height ? pixel : ivec3(0, 0, pixel.z + 1);
		}
		for (int k = 0; k < depth; k += 4) {
			INPUT inputs[TILE_ROWS];

			[[unroll]] for (int r = 0; r < TILE_ROWS; r++) {
				INPUT value = decode(x_load(at[r] < 0 ? x_at(0, 0, 0, 0) : at[r], k));

				inputs[r] = select(bvec4(at[r] < 0), padding(), value);
			}
			accumulate(inputs, tap, k);
		}
	}
	store_tile();
}
