// SPDX-License-Identifier: MIT
// Loads from one tensor, or stores to it.  This file is included once for each, with:
//
//   NAME       a prefix; NAME_step(i) is the distance of element i from the start of its row
//   TYPE       the type in memory, of BITS bits, and QUAD_TYPE the type in which it is computed
//   WRITTEN    whether it is stored to
//   ALIGNED    whether four elements make one aligned access
//   SINGLE     whether one element fills all four lanes, or leaves from the first
//   RAGGED     whether a row, of NAME_length elements, may end inside a quad
//
// It defines NAME_load(at, i) or NAME_store(at, i, value), for elements i to i + 3 of the row that
// starts at @at.  Element i must exist.  Those past the row's end load as zero, and are not stored.

#define OWN(member) JOIN(NAME, member)

#if BITS == 64 || (ALIGNED && BITS == 16)
#define WORD uvec2
#elif ALIGNED && BITS == 32
#define WORD uvec4
#else
#define WORD uint
#endif

#if BITS == 64
#define ELEMENT uvec2
#define RAW ulong4
#define NOTHING ulong4(uvec4(0), uvec4(0))
#else
#define ELEMENT uint
#define RAW uvec4
#define NOTHING uvec4(0)
#endif

#define PER_WORD (BITS < 32 ? 32u / BITS : 1u)

#if WRITTEN

layout(binding = BINDING) restrict buffer OWN(_buffer) { WORD OWN(_words)[]; };

#if !ALIGNED
void OWN(_store_element)(uint index, ELEMENT bits)
{
#if BITS < 32
	// Other invocations own the rest of the word.
	uint shift = index % PER_WORD * BITS;

	atomicAnd(OWN(_words)[index / PER_WORD], ~(((1u << BITS) - 1u) << shift));
	atomicOr(OWN(_words)[index / PER_WORD], bits << shift);
#else
	OWN(_words)[index] = bits;
#endif
}
#endif

void OWN(_store)(int at, int i, QUAD_TYPE value)
{
	RAW bits = JOIN(encode_, TYPE)(value);

#if ALIGNED
	OWN(_words)[(at + OWN(_step)(i)) >> 2] = JOIN(squeeze_, BITS)(bits);
#else
	[[unroll]] for (int n = 0; n < (SINGLE != 0 ? 1 : 4); n++) {
#if RAGGED
		if (n == 0 || i + n < OWN(_length))
#endif
			OWN(_store_element)(at + OWN(_step)(i + n), lane(bits, n));
	}
#endif
}

#else

layout(binding = BINDING) restrict readonly buffer OWN(_buffer) { WORD OWN(_words)[]; };

#if !ALIGNED
ELEMENT OWN(_element)(int at, int i)
{
#if RAGGED
	i = min(i, OWN(_length) - 1);
#endif
	uint index = at + OWN(_step)(i);

	return OWN(_words)[index / PER_WORD] >> (index % PER_WORD * BITS);
}
#endif

QUAD_TYPE OWN(_load)(int at, int i)
{
#if ALIGNED
	RAW bits = spread(OWN(_words)[(at + OWN(_step)(i)) >> 2]);
#elif SINGLE
	ELEMENT element = OWN(_element)(at, i);
	RAW bits = lanes(element, element, element, element);
#else
	RAW bits = lanes(OWN(_element)(at, i), OWN(_element)(at, i + 1), OWN(_element)(at, i + 2),
			 OWN(_element)(at, i + 3));
#endif
#if RAGGED
	bits = select(lessThan(i + LANES, ivec4(OWN(_length))), bits, NOTHING);
#endif
	return JOIN(decode_, TYPE)(bits);
}

#endif

#undef OWN
#undef WORD
#undef ELEMENT
#undef RAW
#undef NOTHING
#undef PER_WORD
