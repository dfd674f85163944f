// SPDX-License-Identifier: MIT
// A tile's arithmetic in f32.  PACKED weights may be integers, which are SCALED.
// The inputs may be bytes too: f32 is exact for their sums up to 2^24, and if those can be LARGE
// they move to integers at each step.

#define INPUT vec4
#define BLOCK mat4

#if LARGE
#define SUM ivec4
#else
#define SUM vec4
#endif

#if BYTES
vec4 input_zero = vec4(zero_point(0));
#define decode(value) (vec4(value) - input_zero)
#else
#define decode(value) (value)
#endif

vec4 padding() { return vec4(0); }

SUM start(int column)
{
#if BIAS
	return bias_load(bias_at(batch), column);
#else
	return SUM(0);
#endif
}

#if WHOLE_BLOCKS

mat4 load_block(int tap, int k, int q)
{
	uvec4 words = tile_words(tap, quotient(k, PER_WORD), q) >> (k & (PER_WORD - 1)) * WEIGHT_BITS;
	mat4 block;

#if SCALED
	vec4 scale = scale_load(scale_at(batch, quotient(k, block_depth)), tile_column(q));
#endif
#if SHIFTED
	vec4 zero = vec4(shift_load(shift_at(batch, quotient(k, block_depth)), tile_column(q)));
#endif
	[[unroll]] for (int d = 0; d < 4; d++) {
		if (d == PER_WORD)
			words = tile_words(tap, quotient(k, PER_WORD) + 1, q);
		block[d] = unpack(words, d % PER_WORD);
#if SHIFTED
		block[d] -= zero;
#endif
#if SCALED
		block[d] *= scale;
#endif
	}
	return block;
}

#else

// Quads 4 q to 4 q + 3 make the block for the tile's quad q.
vec4 load_weights(int tap, int k, int i)
{
#if PACKED
	return unpack(tile_words(tap, k + (i & 3), i >> 2), 0);
#elif TRANSPOSED
	return w_load(w_at(batch, tap, min(first_column + i, columns - 1)), k);
#else
	int at = w_at(batch, tap, min(k + (i & 3), depth - 1));

	return select(bvec4(k + (i & 3) < depth), w_load(at, tile_column(i >> 2)), vec4(0));
#endif
}

#endif

SUM add_product(SUM sum, vec4 inputs, mat4 block)
{
#if TRANSPOSED
	block = transpose(block);
#endif
#if LARGE
	return sum + ivec4(block * inputs);
#else
	[[unroll]] for (int d = 0; d < DEPTH_LANES; d++)
		sum += inputs[d] * block[d];
	return sum;
#endif
}
