// SPDX-License-Identifier: MIT
// The copy kernel: copies or fills the rows of many regions in one dispatch.  The workgroups
// at each y share one region's words.  No region writes what another reads or writes.
//
// It stores no byte outside a region, not even to put back what was there, since the host
// may be writing that byte.  Without BYTE_STORES its targets must therefore be whole words.

layout(local_size_x = 64) in;

// These and Region are as in copy.h.
const uint FROM_SOURCE = 0, FROM_ARENA = 1, FROM_VALUE = 2;

struct Region {
	uint from;
	uint value; // a byte, four times over
	uint dst, dst_pitch; // in bytes, within their bindings
	uint src, src_pitch;
	uint width, height;
};

layout(binding = 0) writeonly buffer TargetWords { uint target_words[]; };
#ifdef BYTE_STORES
layout(binding = 0) writeonly buffer TargetBytes { uint8_t target_bytes[]; };
#endif
layout(binding = 1) readonly buffer Source { uint source_words[]; };
layout(binding = 2) readonly buffer Arena { uint arena_words[]; };
layout(binding = 2) readonly buffer Regions { Region regions[]; };
layout(push_constant) uniform Params { uint first_region; };

uint load_word(uint from, uint index)
{
	if (from == FROM_ARENA)
		return arena_words[index];
	return source_words[index];
}

// Up to four bytes at any offset, as the low bytes of a word.
uint load(uint from, uint offset, uint size)
{
	uint skipped = offset % 4;
	uint bytes = load_word(from, offset / 4) >> (8 * skipped);

	if (skipped + size > 4)
		bytes |= load_word(from, offset / 4 + 1) << (8 * (4 - skipped));
	return bytes;
}

// The low bytes of a word, to an offset at which they lie within one word.
void store(uint offset, uint size, uint bytes)
{
#ifdef BYTE_STORES
	if (size < 4) {
		for (uint i = 0; i < size; i++)
			target_bytes[offset + i] = uint8_t(bytes >> (8 * i));
		return;
	}
#endif
	target_words[offset / 4] = bytes;
}

void main()
{
	Region region = regions[first_region + gl_WorkGroupID.y];
	// The most that a row can touch: it may start three bytes into a word.
	uint row_words = (3 + region.width + 3) / 4;
	uint invocations = gl_NumWorkGroups.x * gl_WorkGroupSize.x;

	for (uint i = gl_GlobalInvocationID.x; i < row_words * region.height; i += invocations) {
		uint row = i / row_words;
		uint row_start = region.dst + row * region.dst_pitch;
		uint word_start = (row_start / 4 + i % row_words) * 4;
		uint start = max(word_start, row_start);
		uint end = min(word_start + 4, row_start + region.width);
		uint src = region.src + row * region.src_pitch + (start - row_start);

		if (start >= end)
			continue;
		if (region.from == FROM_VALUE)
			store(start, end - start, region.value);
		else
			store(start, end - start, load(region.from, src, end - start));
	}
}
