// Compares a block of candidates with the boxes that have been kept, and with each other.  One
// candidate for each invocation, which writes a note for suppress_keep.comp:
//
//   its box, or -1 if it is out already; the boxes that its row has kept; the most that it may keep
//   a bit for each earlier candidate of the block that would suppress it

// The lowest corner and the highest.
vec4 corners(int row, int box)
{
	vec4 b = boxes_load(boxes_at(row, box), 0);

#if CENTRED
	return vec4(b.xy - b.zw / 2, b.xy + b.zw / 2);
#else
	return vec4(min(b.xy, b.zw), max(b.xy, b.zw));
#endif
}

bool overlap(vec4 a, vec4 b, float threshold)
{
	precise vec2 sides = min(a.zw, b.zw) - max(a.xy, b.xy);
	precise float both = sides.x * sides.y;
	precise float either = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - both;

	// A GPU's quotient may be a little too large, which must not break a tie.
	return sides.x > 0 && sides.y > 0 && both / either > threshold && both > threshold * either;
}

int candidate(int row, int rank) { return candidates_load(candidates_at(row), rank).x; }

void main()
{
	int row = invocation;
	int rank = take(row, block);

	if (row >= rows)
		return;
	int count = kept_load(kept_at(row), 0).x;
	int most = limit(0).x;
	int box = count < most ? candidate(row, rank) : -1;
	float threshold = iou_threshold(0).x;
	vec4 own = corners(row, max(box, 0));
	int note = notes_at(row, rank);

	for (int i = 1; i <= count && box >= 0; i++)
		box = overlap(own, corners(row, kept_load(kept_at(row), i).x), threshold) ? -1 : box;
	notes_store(note, 0, ivec4(box, count, most, 0));
	if (box < 0)
		return;

	for (int quad = 0; quad < QUADS; quad++) {
		ivec4 bits = ivec4(0);
		int end = min(128 * quad + 128, rank);

		for (int i = 128 * quad; i < end; i++) {
			if (overlap(own, corners(row, max(candidate(row, i), 0)), threshold))
				bits |= ivec4(equal(LANES, ivec4(i / 32 & 3))) << (i & 31);
		}
		notes_store(note, 4 + 4 * quad, bits);
	}
}
