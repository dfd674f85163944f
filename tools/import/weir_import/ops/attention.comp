// SPDX-License-Identifier: MIT
// Attention for many queries.  Each team has queries of its own, and goes through all the keys.

#include "attention.glsl"

void main()
{
	start_rows((rest(group, row_blocks) * TEAMS + team) * ROWS);
	for (int first = 0; first < keys; first += 4 * TEAM)
		add_keys(first, keys - first);
	store_rows();
}
