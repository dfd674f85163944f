// SPDX-License-Identifier: MIT
// A product for one row at a time, whose cost is that of reading the weights.  Each invocation
// sums a quad of columns, TURN depths in a turn, which have one scale.  SPLIT invocations share out
// the turns of a quad, since a layer has too few columns to keep a GPU busy.
//
// With SHARERS above 1, that many invocations make a subgroup.  Each then loads a quad of the
// turn's inputs, and gets the rest from the others.

const int ACROSS = GROUP_SIZE / SPLIT, taps = 1;

int row = rest(group, rows);
int column_block = rest(quotient(group, rows), column_blocks);
int batch = quotient(quotient(group, rows), column_blocks);
int part = quotient(local, ACROSS);
int own_column = 4 * (column_block * ACROSS + rest(local, ACROSS));
int column = min(own_column, (columns - 1) & ~3);

#include "packed.glsl"

#if SPLIT > 1
shared vec4 parts[GROUP_SIZE];
#endif

// The weights may be padded by a quad more than the row is.
vec4 load_inputs(int at, int k)
{
#if PADDED
	return select(bvec4(k < depth), x_load(at, min(k, (depth - 1) & ~3)), vec4(0));
#else
	return x_load(at, k);
#endif
}

vec4 sum_turn(int at, int place, int first)
{
	vec4 sum = vec4(0), inputs, total = vec4(0);
	uvec4 words;

#if SHARERS > 1
	vec4 share = load_inputs(at, first + min(4 * int(gl_SubgroupInvocationID), TURN - 4));

	[[unroll]]
#else
	[[dont_unroll]]
#endif
	for (int k = 0; k < TURN; k += STEP) {
		[[unroll]] for (int d = 0; d < STEP; d++) {
			if (d % 4 == 0) {
#if SHARERS > 1
				inputs = subgroupShuffle(share, (k + d) / 4);
#else
				inputs = load_inputs(at, first + k + d);
#endif
				total += inputs;
			}
			if (d % PER_WORD == 0)
				words = load_words(place, quotient(first + k, PER_WORD) + d / PER_WORD);
			sum += inputs[d % 4] * unpack(words, d % PER_WORD);
		}
	}
#if SHIFTED
	sum -= dot(total, vec4(1)) * vec4(shift_load(shift_at(batch, quotient(first, block_depth)), column));
#endif
#if SCALED
	sum *= scale_load(scale_at(batch, quotient(first, block_depth)), column);
#endif
	return sum;
}

void main()
{
	int at = x_at(batch, row), place = column_place(column >> 2, 0);
	vec4 sum = vec4(0);

	for (int first = 0; first < depth; first += SPLIT * TURN) {
		if (SPLIT == 1 || first + part * TURN < depth)
			sum += sum_turn(at, place, first + part * TURN);
	}
#if SPLIT > 1
	parts[local] = sum;
	barrier();
	if (part > 0)
		return;
	[[dont_unroll]] for (int other = 1; other < SPLIT; other++)
		sum += parts[local + other * ACROSS];
#endif
#if BIAS
	sum += bias_load(bias_at(batch), column);
#endif
	if (own_column < columns)
		result(batch, row, column, sum);
}
