// SPDX-License-Identifier: MIT
// Makes a model's input of a video frame: converts, resizes and normalises it, a pixel for each
// invocation.  frame.py puts this kernel in plans, and the GStreamer element launches it too.
//
// A frame has three components of 8 bits, Y, U and V or R, G and B.  Each has a binding, an offset
// and a stride of its own, so the kernel knows no format by name.

layout(local_size_x = 8, local_size_y = 8) in;

const uint F32 = 0, F16 = 1, U8 = 2, I8 = 3;

layout(constant_id = 0) const int LUMA_STEP = 1; // bytes between samples of the first component
layout(constant_id = 1) const int CHROMA_STEP = 1; // and of the other two
layout(constant_id = 2) const int CHROMA_WIDTH = 1; // the pixels that share a sample of those
layout(constant_id = 3) const int CHROMA_HEIGHT = 1;
layout(constant_id = 4) const uint TYPE = F32; // of the input
layout(constant_id = 5) const int CHANNELS = 3; // or 1, for grey
layout(constant_id = 6) const bool CHANNELS_FIRST = true;
layout(constant_id = 7) const bool BGR = false;

layout(binding = 0) readonly buffer First { uint first_words[]; };
layout(binding = 1) readonly buffer Second { uint second_words[]; };
layout(binding = 2) readonly buffer Third { uint third_words[]; };
layout(binding = 3) buffer Input { uint input_words[]; };

layout(push_constant) uniform Parameters {
	ivec2 frame_size;
	ivec2 input_size;
	ivec2 corner, extent; // where the frame lies in the input; it may reach past the edges
	vec2 chroma_site; // of the first chroma sample, in pixels from the first luma sample
	float kr, kb; // the weights of red and blue in luma, or zeros if the frame is RGB
	int offsets[3], strides[3]; // in bytes
	float scales[3], biases[3]; // take each of the input's channels from the range 0 to 1
	float pad; // the grey around the frame, from 0 to 1
	int full_range;
	int first_row; // of this launch
};

vec4 bytes_at(int component, int word)
{
	if (component == 0)
		return unpackUnorm4x8(first_words[word]);
	return unpackUnorm4x8(component == 1 ? second_words[word] : third_words[word]);
}

// A triangle filter, which is bilinear, and widens as it shrinks so that every sample counts.
// @centre and @shrink are in samples.  The loops are equally long in all invocations.
float resample(int component, int step, ivec2 size, vec2 centre, vec2 shrink)
{
	vec2 radius = max(shrink, 1.0), slope = 1.0 / radius;
	ivec2 first = max(ivec2(floor(centre - radius)) + 1, 0), taps = ivec2(ceil(2.0 * radius));
	int words = ((taps.x - 1) * step + 3) / 4 + 1, last_byte = (size.x - 1) * step;
	vec4 sum = vec4(0), total = vec4(0);

	for (int y = 0; y < taps.y; y++) {
		int row = first.y + y;
		int start = offsets[component] + min(row, size.y - 1) * strides[component];
		int first_word = (start + first.x * step) >> 2;
		int last_word = (start + last_byte) >> 2;
		float down = row < size.y ? max(1.0 - abs(row - centre.y) * slope.y, 0.0) : 0.0;

		for (int x = 0; x < words; x++) {
			// Bytes of other components, or outside the row, weigh nothing.
			ivec4 at = 4 * (first_word + x) - start + ivec4(0, 1, 2, 3);
			uvec4 outside = uvec4(greaterThan(uvec4(at), uvec4(last_byte)));
			bvec4 ours = equal(uvec4(at) % uint(step) | outside, uvec4(0));
			vec4 across = 1.0 - abs(vec4(at) * (1.0 / step) - centre.x) * slope.x;
			vec4 weights = mix(vec4(0), max(across, 0.0) * down, ours);

			sum += weights * bytes_at(component, min(first_word + x, last_word));
			total += weights;
		}
	}
	return dot(sum, vec4(1)) / dot(total, vec4(1));
}

vec3 to_rgb(vec3 samples)
{
	vec3 levels = full_range != 0 ? samples : (samples * 255.0 - 16.0) / 219.0;

	if (kr == 0.0)
		return levels;

	vec2 chroma = (samples.yz * 255.0 - 128.0) / (full_range != 0 ? 255.0 : 224.0);
	float red = levels.x + 2.0 * (1.0 - kr) * chroma.y;
	float blue = levels.x + 2.0 * (1.0 - kb) * chroma.x;

	return vec3(red, (levels.x - kr * red - kb * blue) / (1.0 - kr - kb), blue);
}

// @pixel counts from the frame's corner in the input.
vec3 colour_at(ivec2 pixel)
{
	ivec2 shared_by = ivec2(CHROMA_WIDTH, CHROMA_HEIGHT);
	ivec2 skipped = ivec2(lessThan(chroma_site, vec2(0))); // by a crop within a chroma sample
	ivec2 chroma_size = (skipped + frame_size + shared_by - 1) / shared_by;
	vec2 shrink = vec2(frame_size) / vec2(extent), centre = (pixel + 0.5) * shrink - 0.5;
	vec2 chroma_centre = (centre - chroma_site) / shared_by, chroma_shrink = shrink / shared_by;
	vec3 samples = vec3(resample(0, LUMA_STEP, frame_size, centre, shrink),
			    resample(1, CHROMA_STEP, chroma_size, chroma_centre, chroma_shrink),
			    resample(2, CHROMA_STEP, chroma_size, chroma_centre, chroma_shrink));

	return clamp(to_rgb(samples), 0.0, 1.0);
}

// Narrow types share their words with other invocations, and not every device can store them.
void store_bits(int index, int width, uint bits)
{
	int per_word = 32 / width, shift = index % per_word * width;
	uint mask = ((1u << width) - 1u) << shift;

	atomicAnd(input_words[index / per_word], ~mask);
	atomicOr(input_words[index / per_word], bits << shift & mask);
}

void store(ivec2 pixel, int channel, float level)
{
	int place = pixel.y * input_size.x + pixel.x;
	int index = CHANNELS_FIRST ? channel * input_size.x * input_size.y + place :
				     place * CHANNELS + channel;
	float value = level * scales[channel] + biases[channel];

	if (TYPE == F32)
		input_words[index] = floatBitsToUint(value);
	else if (TYPE == F16)
		store_bits(index, 16, packHalf2x16(vec2(value, 0)));
	else if (TYPE == U8)
		store_bits(index, 8, uint(clamp(floor(value + 0.5), 0.0, 255.0)));
	else
		store_bits(index, 8, uint(int(clamp(floor(value + 0.5), -128.0, 127.0))));
}

void main()
{
	ivec2 pixel = ivec2(gl_GlobalInvocationID.xy) + ivec2(0, first_row), inner = pixel - corner;
	vec3 rgb = vec3(pad);

	if (any(greaterThanEqual(pixel, input_size)))
		return;
	if (all(lessThan(uvec2(inner), uvec2(extent))))
		rgb = colour_at(inner);

	if (CHANNELS == 1) {
		store(pixel, 0, dot(rgb, vec3(0.299, 0.587, 0.114)));
	} else {
		store(pixel, 0, BGR ? rgb.b : rgb.r);
		store(pixel, 1, rgb.g);
		store(pixel, 2, BGR ? rgb.r : rgb.b);
	}
}
