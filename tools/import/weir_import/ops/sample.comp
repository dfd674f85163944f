// SPDX-License-Identifier: MIT
// Interpolates an image of RANK dimensions at given coordinates, with TAPS pixels along each.
// One quad of channels for each invocation.

#define ZEROS 0
#define BORDER 1
#define REFLECT_AT_CENTRES 2
#define REFLECT_AT_EDGES 3

const float FAR = 1 << 29; // keeps a coordinate within an int

// The pixel that stands for @i, or -1 for a zero.
int padded(int i, int size)
{
#if PADDING == ZEROS
	return i < size ? max(i, -1) : -1;
#elif PADDING == BORDER
	return clamp(i, 0, size - 1);
#elif PADDING == REFLECT_AT_CENTRES
	i = rest(abs(i), max(2 * size - 2, 1));
	return i < size ? i : 2 * size - 2 - i;
#else
	i = rest(i < 0 ? -1 - i : i, 2 * size);
	return i < size ? i : 2 * size - 1 - i;
#endif
}

// Of a pixel that is @d away.  The cubic is Keys's, with a = -0.75.
float weight(float d)
{
	d = abs(d);
#if TAPS == 4
	return d <= 1.0 ? (1.25 * d - 2.25) * d * d + 1.0 : ((3.75 - 0.75 * d) * d - 6.0) * d + 3.0;
#else
	return TAPS == 2 ? 1.0 - d : 1.0;
#endif
}

void main()
{
	int image = invocation;
	int channel = 4 * take(image, quads);
	int point = take(image, points);

	if (image >= images)
		return;
	vec3 at = clamp(vec3(coordinate_x(image, point).x, coordinate_y(image, point).x,
			     coordinate_z(image, point).x), -FAR, FAR);
	vec3 whole = TAPS == 1 ? roundEven(at) : floor(at);
	ivec3 first = ivec3(whole) - int(TAPS == 4);
	vec3 past = at - whole + float(TAPS == 4);
	vec4 sum = vec4(0);

	[[dont_unroll]] for (int k = 0; k < (RANK > 2 ? TAPS : 1); k++) {
		int z = RANK > 2 ? padded(first.z + k, size_z) : 0;
		float of_plane = RANK > 2 ? weight(past.z - k) : 1.0;

		[[dont_unroll]] for (int j = 0; j < (RANK > 1 ? TAPS : 1); j++) {
			int y = RANK > 1 ? padded(first.y + j, size_y) : 0;
			float of_row = RANK > 1 ? of_plane * weight(past.y - j) : 1.0;

			for (int i = 0; i < TAPS; i++) {
				int x = padded(first.x + i, size_x);
				float share = of_row * weight(past.x - i);

				if ((x | y | z) >= 0)
					sum += share * x_load(x_at(image, z, y, x), channel);
			}
		}
	}
	result(image, point, channel, sum);
}
