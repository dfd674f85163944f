// SPDX-License-Identifier: MIT
// Pools bilinear samples from each bin of each region.  One quad of channels for each invocation.

// ONNX takes the LARGEST of the weighted corners, and not of the samples that they add up to.
vec4 combine(vec4 a, vec4 b) { return LARGEST != 0 ? max(a, b) : a + b; }

vec4 sample_at(int image, vec2 at, int channel)
{
	ivec2 size = ivec2(width, height);

	if (!all(greaterThanEqual(at, vec2(-1))) || !all(lessThanEqual(at, vec2(size))))
		return vec4(0);
	at = clamp(at, vec2(0), vec2(size - 1));
	ivec2 low = ivec2(at), high = min(low + 1, size - 1);
	vec2 far = at - vec2(low), near = 1.0 - far;
	vec4 value = near.y * near.x * x_load(x_at(image, low.y, low.x), channel);

	value = combine(value, near.y * far.x * x_load(x_at(image, low.y, high.x), channel));
	value = combine(value, far.y * near.x * x_load(x_at(image, high.y, low.x), channel));
	return combine(value, far.y * far.x * x_load(x_at(image, high.y, high.x), channel));
}

void main()
{
	int region = invocation;
	int channel = 4 * take(region, quads);
	int x = take(region, bins_x);
	int y = take(region, bins_y);

	if (region >= regions)
		return;
	int image = clamp(image_of(region).x, 0, images - 1);
	vec4 box = corners(region, 0) - 0.5 * SHIFTED;
	vec2 extent = SHIFTED != 0 ? box.zw - box.xy : max(box.zw - box.xy, 1.0);
	vec2 bins = vec2(bins_x, bins_y), bin = extent / bins;
	vec2 start = box.xy + vec2(x, y) * bin;

	// This is ceil(extent / bins), even where the division is a little off.
	vec2 whole = roundEven(bin);
	vec2 needed = whole + vec2(lessThan(whole * bins, extent));
	ivec2 samples = ratio > 0 ? ivec2(ratio) : clamp(ivec2(min(needed, MOST)), 0, MOST);
	vec2 spacing = bin / vec2(samples);
	int count = samples.x * samples.y;
	vec4 total = vec4(LARGEST != 0 && count > 0 ? -INFINITY : 0.0);

	for (int j = 0; j < samples.y; j++) {
		for (int i = 0; i < samples.x; i++) {
			vec2 at = start + (vec2(i, j) + 0.5) * spacing;

			total = combine(total, sample_at(image, at, channel));
		}
	}
	result(region, y, x, channel, LARGEST != 0 ? total : total / float(max(count, 1)));
}
