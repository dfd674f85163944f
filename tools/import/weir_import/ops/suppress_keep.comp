// Goes through the notes of suppress_compare.comp, and keeps each candidate that no kept one
// suppresses.  A row of kept boxes starts with their count.  One row for each invocation.

void main()
{
	int row = invocation;

	if (row >= rows)
		return;
	ivec4 first = notes_load(notes_at(row, 0), 0);
	int count = first.y, most = first.z;
	ivec4 chosen[QUADS];

	[[unroll]] for (int quad = 0; quad < QUADS; quad++)
		chosen[quad] = ivec4(0);

	for (int rank = 0; rank < block && count < most; rank++) {
		int note = notes_at(row, rank);
		int box = notes_load(note, 0).x;
		ivec4 against = ivec4(0);

		if (box < 0)
			continue;
		[[unroll]] for (int quad = 0; quad < QUADS; quad++)
			against |= chosen[quad] & notes_load(note, 4 + 4 * quad);
		if (against != ivec4(0))
			continue;
		[[unroll]] for (int quad = 0; quad < QUADS; quad++)
			chosen[quad] |= ivec4(equal(4 * quad + LANES, ivec4(rank / 32))) << (rank & 31);
		kept_store(kept_at(row), ++count, ivec4(box));
	}
	kept_store(kept_at(row), 0, ivec4(count));
}
