// SPDX-License-Identifier: MIT
// A tile's arithmetic in integer dot products.  Each element of either side is a word of four
// bytes, and the depth counts words.  Signed products are the ones that every such device speeds
// up, so UNSIGNED inputs and their zero point are moved down by 128.

#define INPUT uvec4
#define BLOCK uvec4[4]
#define SUM ivec4

// OpSDot on packed bytes, for which glslang 12 has no function.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int dot_bytes(uint a, uint b, spirv_literal int format);

int input_zero = zero_point(0).x - 128 * UNSIGNED;

uvec4 decode(uvec4 words) { return UNSIGNED != 0 ? words ^ 0x80808080u : words; }
uvec4 padding() { return uvec4((uint(input_zero) & 0xffu) * 0x01010101u); }

// The zero point's share of the products, given the sum of each column's weights.
ivec4 start(int column) { return -input_zero * bias_load(bias_at(batch), column); }

uvec4 load_weights(int tap, int k, int i) { return tile_words(tap, k + (i & 3), i >> 2); }

ivec4 add_product(ivec4 sum, uvec4 inputs, uvec4 block[4])
{
	[[unroll]] for (int d = 0; d < DEPTH_LANES; d++) {
		[[unroll]] for (int c = 0; c < 4; c++)
			sum[c] += dot_bytes(inputs[d], block[d][c], 0);
	}
	return sum;
}
