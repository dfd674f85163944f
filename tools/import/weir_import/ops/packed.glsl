// SPDX-License-Identifier: MIT
// Reads the weights that packing.py laid out.  A word holds several depths of one column: floats
// of 32 or 16 WEIGHT_BITS, or signed integers of 8 or 4.  The columns come in panels of PANEL
// quads, which lie word by word, so that neighbours read neighbouring memory.

const int PER_WORD = 32 / WEIGHT_BITS;
const int STEP = DOT != 0 || PER_WORD < 4 ? 4 : PER_WORD; // the depth is padded to this

// For a quad of columns.  With DOT, the depth counts words already.
int column_place(int quad, int tap)
{
	int words = quotient(divide_up(depth, STEP) * STEP, DOT != 0 ? 1 : PER_WORD);

	return (quotient(quad, PANEL) * taps + tap) * words * PANEL + rest(quad, PANEL);
}

uvec4 load_words(int place, int word)
{
	return w_load(w_at(batch), 4 * (place + word * PANEL));
}

// The weights of depth @d within their words.
vec4 unpack(uvec4 words, int d)
{
#if WEIGHT_BITS == 32
	return decode_f32(words);
#elif WEIGHT_BITS == 16
	return vec4(unpackHalf2x16(words.x)[d], unpackHalf2x16(words.y)[d],
		    unpackHalf2x16(words.z)[d], unpackHalf2x16(words.w)[d]);
#else
	return vec4(ivec4(words) << (32 - (d + 1) * WEIGHT_BITS) >> (32 - WEIGHT_BITS));
#endif
}
