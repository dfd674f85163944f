// SPDX-License-Identifier: MIT
// Softmax(score(q k')) v, with no matrix of scores in memory.  A team of eight invocations serves
// the ROWS queries from first_row on, and goes through keys 32 at a time.  Each member scores four
// of them, and then adds all 32 to its own QUADS quads of the result.  The sums are rescaled
// whenever a larger score turns up.

const int TEAM = 8, TEAMS = GROUP_SIZE / TEAM;

shared float peaks[ROWS][GROUP_SIZE];
shared vec4 weights[ROWS][GROUP_SIZE];

int team = quotient(local, TEAM);
int member = rest(local, TEAM);
int leader = local - member;
int batch = quotient(group, row_blocks);
int first_row;

vec4 sums[ROWS][QUADS];
float peak[ROWS], total[ROWS];

void start_rows(int first)
{
	first_row = first;
	[[unroll]] for (int r = 0; r < ROWS; r++) {
		peak[r] = -INFINITY;
		total[r] = 0;
		[[unroll]] for (int n = 0; n < QUADS; n++)
			sums[r][n] = vec4(0);
	}
}

// Minus infinity for the keys past the last.
void score_keys(int key, out vec4 scores[ROWS])
{
	[[unroll]] for (int r = 0; r < ROWS; r++)
		scores[r] = vec4(0);
	for (int d = 0; d < depth; d += 4) {
		vec4 queries[ROWS];

		[[unroll]] for (int r = 0; r < ROWS; r++)
			queries[r] = q_load(q_at(batch, min(first_row + r, rows - 1)), d);
		[[unroll]] for (int i = 0; i < 4; i++) {
			vec4 part = k_load(k_at(batch, min(key + i, keys - 1)), d);

			[[unroll]] for (int r = 0; r < ROWS; r++)
				scores[r][i] += dot(queries[r], part);
		}
	}
	[[unroll]] for (int r = 0; r < ROWS; r++) {
		vec4 value = score(batch, min(first_row + r, rows - 1), min(key, (keys - 1) & ~3), scores[r]);

		scores[r] = select(lessThan(key + LANES, ivec4(keys)), value, vec4(-INFINITY));
	}
}

// Rescales row @r for a peak of at least @score.  Returns what to take off a score.
float raise_peak(int r, float score)
{
	float before = peak[r];

	peak[r] = max(before, score);
	float shift = isinf(peak[r]) && peak[r] < 0 ? 0 : peak[r];
	float shrink = exp(before - shift);

	total[r] *= shrink;
	[[unroll]] for (int n = 0; n < QUADS; n++)
		sums[r][n] *= shrink;
	return shift;
}

// The whole group calls it, with one @count, which leaves out no key that exists.
void add_keys(int first_key, int count)
{
	vec4 scores[ROWS];

	score_keys(first_key + 4 * member, scores);
	[[unroll]] for (int r = 0; r < ROWS; r++)
		peaks[r][local] = max(max(scores[r].x, scores[r].y), max(scores[r].z, scores[r].w));
	barrier();

	[[unroll]] for (int r = 0; r < ROWS; r++) {
		float largest = -INFINITY;

		[[unroll]] for (int m = 0; m < TEAM; m++)
			largest = max(largest, peaks[r][leader + m]);
		weights[r][local] = exp(scores[r] - raise_peak(r, largest));
	}
	barrier();

	[[dont_unroll]] for (int i = 0; i < min(4 * TEAM, count); i++) {
		int at = v_at(batch, min(first_key + i, keys - 1));
		float weight[ROWS];

		[[unroll]] for (int r = 0; r < ROWS; r++) {
			weight[r] = weights[r][leader + (i >> 2)][i & 3];
			total[r] += weight[r];
		}
		[[unroll]] for (int n = 0; n < QUADS; n++) {
			vec4 value = v_load(at, min(4 * (n * TEAM + member), (columns - 1) & ~3));

			[[unroll]] for (int r = 0; r < ROWS; r++)
				sums[r][n] += weight[r] * value;
		}
	}
}

void store_rows()
{
	[[unroll]] for (int r = 0; r < ROWS; r++) {
		// A row that is masked throughout has no softmax.
		bool zeroed = ZERO_FOR_NAN != 0 && !(total[r] > 0);

		[[unroll]] for (int n = 0; n < QUADS; n++) {
			int column = 4 * (n * TEAM + member);

			if (first_row + r < rows && column < columns)
				result(batch, first_row + r, column, zeroed ? vec4(0) : sums[r][n] / total[r]);
		}
	}
}
