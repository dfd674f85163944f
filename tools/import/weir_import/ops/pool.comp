// SPDX-License-Identifier: MIT
// Pooling in three dimensions, of which any may have the size 1.  An invocation computes one quad
// of channels of one pixel: the largest value under the window, its PLACE, the SUM or the MEAN.

#define LARGEST 0
#define PLACE 1
#define SUM 2
#define MEAN 3

void main()
{
	int pixel = invocation;
	int channel = 4 * take(pixel, quads);
	int image = pixel;
	ivec3 size = ivec3(size_x, size_y, size_z);
	ivec3 origin, tap = ivec3(0);
	VALUE value = start(0);
	ivec4 best = ivec4(-1);
	int counted = 0;

	origin.x = take(image, outputs_x) * stride_x - pad_x;
	origin.y = take(image, outputs_y) * stride_y - pad_y;
	origin.z = take(image, outputs_z) * stride_z - pad_z;
	if (image >= images)
		return;

	while (tap.z < taps_z) {
		ivec3 at = origin + tap * ivec3(dilation_x, dilation_y, dilation_z);
		bool inside = all(lessThan(uvec3(at), uvec3(size)));

		if (inside) {
			VALUE next = x_load(x_at(image, at.z, at.y, at.x), channel);
#if MODE == PLACE
			bvec4 better = bit_or(less(value, next), less(best, ivec4(0)));

			best = select(better, place(image, at.z, at.y, at.x, channel), best);
#endif
			value = MODE >= SUM ? add(value, next) : maximum(value, next);
		}
#if COUNT_PADDING
		inside = all(lessThan(at, ivec3(end_x, end_y, end_z)));
#endif
		counted += int(inside);
		tap = tap.x + 1 < taps_x ? tap + ivec3(1, 0, 0) : ivec3(0, tap.y + 1, tap.z);
		tap = tap.y < taps_y ? tap : ivec3(0, 0, tap.z + 1);
	}
#if MODE == PLACE
	result(pixel, channel, to_long4(best));
#elif MODE == MEAN
	result(pixel, channel, value / float(max(counted, 1)));
#else
	result(pixel, channel, value);
#endif
}
