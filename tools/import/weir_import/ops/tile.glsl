// SPDX-License-Identifier: MIT
// The heart of matmul.comp and conv.comp: each invocation sums one tile of a matrix product, of
// TILE_ROWS rows and TILE_QUADS quads of columns.  A group holds GROUP_COLUMNS tiles side by side.
//
// With SHARERS above 1, that many invocations make a subgroup and have the same columns.  Each
// then loads a share of the weights, and gets the rest from the others.
//
// The arithmetic is in another file, which defines these:
//
//   INPUT, decode(), padding()  a quad of the left side: its type, its value, and that outside it
//   SUM, start()                a quad of sums: its type and its first value
//   BLOCK, load_weights()       the weights from depths k to k + 3 to one quad of columns
//   add_product()

const int GROUP_ROWS = GROUP_SIZE / GROUP_COLUMNS;

int row_block = rest(group, row_blocks);
int column_block = rest(quotient(group, row_blocks), column_blocks);
int batch = quotient(quotient(group, row_blocks), column_blocks);
int first_row = (row_block * GROUP_ROWS + quotient(local, GROUP_COLUMNS)) * TILE_ROWS;
int first_column = (column_block * GROUP_COLUMNS + rest(local, GROUP_COLUMNS)) * TILE_QUADS * 4;

// A tile that overhangs the edge works on the last row and quad again, and stores none of that.
int tile_row(int r) { return min(first_row + r, rows - 1); }
int tile_column(int q) { return min(first_column + 4 * q, (columns - 1) & ~3); }

#if PACKED
#include "packed.glsl"

// Word @word of the tile's quad @q.  A tile lies within a panel, unless that is one quad.
uvec4 tile_words(int tap, int word, int q)
{
#if PANEL == 1
	return load_words(column_place(tile_column(q) >> 2, tap), word);
#else
	int first = min(first_column >> 2, (columns - 1) >> 2 & -TILE_QUADS);

	return load_words(column_place(first, tap) + q, word);
#endif
}
#endif

// Whether the weights of four depths come from fewer than four loads.
#define WHOLE_BLOCKS (PACKED && !DOT && WEIGHT_BITS < 32)

#if DOT
#include "tile_dot.glsl"
#else
#include "tile_float.glsl"
#endif

SUM sums[TILE_ROWS][TILE_QUADS];

void start_tile()
{
	[[unroll]] for (int q = 0; q < TILE_QUADS; q++) {
		SUM first = start(tile_column(q));

		[[unroll]] for (int r = 0; r < TILE_ROWS; r++)
			sums[r][q] = first;
	}
}

// @inputs holds depths k to k + 3 of each row.
void accumulate(INPUT inputs[TILE_ROWS], int tap, int k)
{
#if SHARERS > 1 && WHOLE_BLOCKS
	BLOCK share = load_block(tap, k, min(int(gl_SubgroupInvocationID), TILE_QUADS - 1));
#elif SHARERS > 1
	INPUT share[4 * TILE_QUADS / SHARERS];

	[[unroll]] for (int n = 0; n < 4 * TILE_QUADS / SHARERS; n++)
		share[n] = load_weights(tap, k, n * SHARERS + int(gl_SubgroupInvocationID));
#endif
	[[unroll]] for (int q = 0; q < TILE_QUADS; q++) {
		BLOCK block;

#if SHARERS == 1 && WHOLE_BLOCKS
		block = load_block(tap, k, q);
#else
		[[unroll]] for (int d = 0; d < 4; d++) {
			int i = 4 * q + d;

#if SHARERS == 1
			block[d] = load_weights(tap, k, i);
#elif WHOLE_BLOCKS
			block[d] = subgroupShuffle(share[d], q);
#else
			block[d] = subgroupShuffle(share[i / SHARERS], i % SHARERS);
#endif
		}
#endif
		[[unroll]] for (int r = 0; r < TILE_ROWS; r++)
			sums[r][q] = add_product(sums[r][q], inputs[r], block);
	}
}

// The sums move past one copy of the fused code, which keeps the kernel short.
void store_tile()
{
	[[dont_unroll]] for (int row = first_row; row < min(first_row + TILE_ROWS, rows); row++) {
		SUM quads[TILE_QUADS] = sums[0];
		int end = min(first_column + 4 * TILE_QUADS, columns);

		[[dont_unroll]] for (int column = first_column; column < end; column += 4) {
			result(batch, row, column, RESULT(quads[0]));
			[[unroll]] for (int q = 0; q < TILE_QUADS; q++)
				quads[q] = quads[q + 1 < TILE_QUADS ? q + 1 : q];
		}
		[[unroll]] for (int r = 0; r < TILE_ROWS; r++)
			sums[r] = sums[r + 1 < TILE_ROWS ? r + 1 : r];
	}
}
