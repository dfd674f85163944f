// SPDX-License-Identifier: MIT
// For kernels that reduce rows.  A team of TEAM invocations walks one row, a quad at a time; with
// ACROSS it walks four neighbouring rows, which the lanes hold one each.  A long row is cut into
// parts of @span elements, each with a team of its own.

const int TEAMS = GROUP_SIZE / TEAM;

#if ACROSS
#define AT(k) outer, k, inner
const int STEP = 1, MEMBER_DISTANCE = TEAMS;
int member = quotient(local, TEAMS);
int team = group * TEAMS + rest(local, TEAMS);
#else
#define AT(k) outer, k
const int STEP = 4, MEMBER_DISTANCE = 1;
int member = rest(local, TEAM);
int team = group * TEAMS + quotient(local, TEAM);
#endif

// Spare teams repeat the last one, because the whole group must reach each barrier.
bool spare = team >= teams;
int inner = 4 * rest(min(team, teams - 1), inner_quads);
int outer_part = quotient(min(team, teams - 1), inner_quads);
int outer = quotient(outer_part, parts);
int begin = rest(outer_part, parts) * span;
int end = min(begin + span, row_length);

#define FOR_EACH_QUAD(k) for (int k = begin + member * STEP; k < end; k += TEAM * STEP)

// @value, but @neutral in the lanes that lie past the row's end.
VALUE within_row(int k, VALUE value, VALUE neutral)
{
	return ACROSS != 0 ? value : select(lessThan(k + LANES, ivec4(end)), value, neutral);
}

#if TEAM > 1
shared VALUE partial[GROUP_SIZE];

#define COMBINE_MEMBERS(combine, value)                                      \
	for (int n = TEAM / 2; n > 0; n /= 2) {                              \
		partial[local] = value;                                      \
		barrier();                                                   \
		value = combine(value, partial[local ^ n * MEMBER_DISTANCE]); \
		barrier();                                                   \
	}
#else
#define COMBINE_MEMBERS(combine, value)
#endif

// Gives every member the row's total of @value, in every lane that the row has.
#define COMBINE_ROW(combine, value)                                                          \
	if (ACROSS == 0)                                                                     \
		value = combine(combine(repeat_lane(value, 0), repeat_lane(value, 1)),       \
				combine(repeat_lane(value, 2), repeat_lane(value, 3)));      \
	COMBINE_MEMBERS(combine, value)
