// SPDX-License-Identifier: MIT
// Attention for a decoder's one token.  Its rows are the heads that share their keys.  The teams
// have the same rows and share out the keys, and the first one then adds up what all have found.

#include "attention.glsl"

shared vec2 team_totals[ROWS][TEAMS]; // each with its peak
shared vec4 team_sums[ROWS][QUADS][GROUP_SIZE];

void main()
{
	start_rows(rest(group, row_blocks) * ROWS);
	for (int first = 0; first < keys; first += 4 * GROUP_SIZE)
		add_keys(first + 4 * leader, keys - first);

	[[unroll]] for (int r = 0; r < ROWS; r++) {
		if (member == 0)
			team_totals[r][team] = vec2(total[r], peak[r]);
		[[unroll]] for (int n = 0; n < QUADS; n++)
			team_sums[r][n][local] = sums[r][n];
	}
	barrier();
	if (team > 0)
		return;

	[[dont_unroll]] for (int other = 1; other < TEAMS; other++) {
		[[unroll]] for (int r = 0; r < ROWS; r++) {
			vec2 found = team_totals[r][other];
			float share = exp(found.y - raise_peak(r, found.y));

			total[r] += share * found.x;
			[[unroll]] for (int n = 0; n < QUADS; n++)
				sums[r][n] += share * team_sums[r][n][other * TEAM + member];
		}
	}
	store_rows();
}
