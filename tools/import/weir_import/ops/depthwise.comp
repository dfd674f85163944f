// SPDX-License-Identifier: MIT
// A convolution of each channel by itself.  An invocation computes one quad of channels for PIXELS
// neighbours in a row.  It takes TAPS taps of a row of the window at a time, and loads each input
// under them once.  For BYTES the sums are integers.

const int SPAN = (PIXELS - 1) * STRIDE + TAPS;

void main()
{
	int image = invocation;
	int channel = 4 * take(image, quads);
	int first_x = PIXELS * take(image, divide_up(out_width, PIXELS));
	int out_y = take(image, out_height);
	SUM sums[PIXELS];

	if (image >= images)
		return;
	SUM start = SUM(0);
	vec4 zero = vec4(0);

#if BYTES
	zero = vec4(zero_point(0));
#elif BIAS
	start = bias_load(bias_at(), channel);
#endif
	[[unroll]] for (int p = 0; p < PIXELS; p++)
		sums[p] = start;

	for (int run = 0; run < window_height * runs; run++) {
		int tap_y = quotient(run, runs), tap_x = rest(run, runs) * TAPS;
		int y = out_y * stride_y + tap_y * dilation_y - pad_y;
		int left = first_x * STRIDE + tap_x * dilation_x - pad_x;
		vec4 row[SPAN];

		[[unroll]] for (int i = 0; i < SPAN; i++) {
			bool inside = all(lessThan(uvec2(left + i, y), uvec2(width, height)));
			int at = inside ? x_at(image, y, left + i) : x_at(0, 0, 0);

			row[i] = select(bvec4(inside), vec4(x_load(at, channel)) - zero, vec4(0));
		}
		[[unroll]] for (int t = 0; t < TAPS; t++) {
			vec4 weight = vec4(w_load(w_at(tap_y, tap_x + t), channel));

			[[unroll]] for (int p = 0; p < PIXELS; p++)
				sums[p] += SUM(row[p * STRIDE + t] * weight);
		}
	}

	[[dont_unroll]] for (int x = first_x; x < min(first_x + PIXELS, out_width); x++) {
		result(image, out_y, x, channel, sums[0]);
		[[unroll]] for (int p = 0; p < PIXELS; p++)
			sums[p] = sums[p + 1 < PIXELS ? p + 1 : p];
	}
}
