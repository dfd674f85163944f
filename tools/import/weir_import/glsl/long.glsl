// SPDX-License-Identifier: MIT
// 64-bit integers from 32-bit halves, so that they keep their whole range on any device.

ulong4 to_ulong4(ulong4 a) { return a; }
ulong4 to_ulong4(long4 a) { return ulong4(a.low, uvec4(a.high)); }
ulong4 to_ulong4(uvec4 a) { return ulong4(a, uvec4(0)); }
ulong4 to_ulong4(ivec4 a) { return ulong4(uvec4(a), uvec4(a >> 31)); }
ulong4 to_ulong4(bvec4 a) { return ulong4(uvec4(a), uvec4(0)); }
long4 to_long4(ulong4 a) { return long4(a.low, ivec4(a.high)); }
long4 to_long4(long4 a) { return a; }
long4 to_long4(uvec4 a) { return long4(a, ivec4(0)); }
long4 to_long4(ivec4 a) { return long4(uvec4(a), a >> 31); }
long4 to_long4(bvec4 a) { return long4(uvec4(a), ivec4(0)); }

// What is the same with and without a sign.  H is the type of the high half.
#define LONG(T, H)                                                                            \
	T select(bvec4 c, T a, T b) { return T(mix(b.low, a.low, c), mix(b.high, a.high, c)); } \
	T repeat_lane(T a, int i) { return T(uvec4(a.low[i]), H(a.high[i])); }                \
	bvec4 same(T a, T b) { return bit_and(equal(a.low, b.low), equal(a.high, b.high)); }  \
	bvec4 to_bool4(T a) { return to_bool4(a.low | uvec4(a.high)); }                       \
	ivec4 to_int4(T a) { return ivec4(a.low); }                                           \
	uvec4 to_uint4(T a) { return a.low; }                                                 \
	T bit_and(T a, T b) { return T(a.low & b.low, a.high & b.high); }                     \
	T bit_or(T a, T b) { return T(a.low | b.low, a.high | b.high); }                      \
	T bit_xor(T a, T b) { return T(a.low ^ b.low, a.high ^ b.high); }                     \
	T bit_not(T a) { return T(~a.low, ~a.high); }                                         \
	bvec4 less(T a, T b)                                                                  \
	{                                                                                     \
		return mix(less(a.high, b.high), less(a.low, b.low), equal(a.high, b.high));  \
	}                                                                                     \
	bvec4 less_or_equal(T a, T b) { return not(less(b, a)); }                             \
	T maximum(T a, T b) { return select(less(a, b), b, a); }                              \
	T minimum(T a, T b) { return select(less(a, b), a, b); }                              \
	T add(T a, T b)                                                                       \
	{                                                                                     \
		return T(a.low + b.low, a.high + b.high + H(less(a.low + b.low, a.low)));     \
	}                                                                                     \
	T subtract(T a, T b) { return T(a.low - b.low, a.high - b.high - H(less(a.low, b.low))); } \
	T negate(T a) { return subtract(T(uvec4(0), H(0)), a); }                              \
	T multiply(T a, T b)                                                                  \
	{                                                                                     \
		uvec4 high, low;                                                              \
                                                                                              \
		umulExtended(a.low, b.low, high, low);                                        \
		return T(low, H(high) + a.high * H(b.low) + H(a.low) * b.high);               \
	}                                                                                     \
	uvec4 shift_count(T a) { return mix(uvec4(64), min(a.low, 64u), equal(a.high, H(0))); } \
	T shift_left(T a, T b)                                                                \
	{                                                                                     \
		uvec4 n = shift_count(b);                                                     \
		uvec4 carried = shift_right(a.low, 32u - n) | shift_left(a.low, n - 32u);     \
                                                                                              \
		return T(shift_left(a.low, n), shift_left(a.high, H(n)) | H(carried));        \
	}                                                                                     \
	T shift_right(T a, T b)                                                               \
	{                                                                                     \
		uvec4 n = shift_count(b);                                                     \
		uvec4 near = shift_right(a.low, n) | shift_left(uvec4(a.high), 32u - n);      \
		uvec4 far = uvec4(shift_right(a.high, H(n - 32u)));                           \
                                                                                              \
		return T(mix(far, near, less(n, uvec4(32))), shift_right(a.high, H(n)));      \
	}

LONG(long4, ivec4)
LONG(ulong4, uvec4)

bvec4 is_negative(long4 a) { return lessThan(a.high, ivec4(0)); }
ulong4 magnitude(long4 a) { return to_ulong4(select(is_negative(a), negate(a), a)); }
long4 with_sign(bvec4 negative, ulong4 a) { return to_long4(select(negative, negate(a), a)); }

// Long division: the dividend's bits leave @a at the top, and the quotient's enter at the bottom.
ulong4 divide(ulong4 a, ulong4 b)
{
	ulong4 rest = to_ulong4(uvec4(0));

	if (!any(to_bool4(a.high | b.high)))
		return to_ulong4(a.low / b.low);
	[[dont_unroll]] for (int bit = 0; bit < 64; bit++) {
		bvec4 overflows = to_bool4(rest.high >> 31);

		rest = add(rest, rest);
		rest.low |= a.high >> 31;
		bvec4 fits = bit_or(overflows, less_or_equal(b, rest));

		rest = select(fits, subtract(rest, b), rest);
		a = add(a, a);
		a.low |= uvec4(fits);
	}
	return a;
}

long4 divide(long4 a, long4 b)
{
	return with_sign(notEqual(is_negative(a), is_negative(b)), divide(magnitude(a), magnitude(b)));
}

ulong4 remainder(ulong4 a, ulong4 b) { return subtract(a, multiply(divide(a, b), b)); }
long4 remainder(long4 a, long4 b) { return subtract(a, multiply(divide(a, b), b)); }

#define FROM_LONG(F, to_F)                                                                 \
	F to_F(ulong4 a) { return F(a.high) * 4294967296.0 + F(a.low); }                   \
	F to_F(long4 a) { return to_F(magnitude(a)) * mix(F(1), F(-1), is_negative(a)); }

#define TO_LONG(F)                                                                         \
	ulong4 to_ulong4(F a)                                                              \
	{                                                                                  \
		F high = floor(abs(a) * (1.0 / 4294967296.0));                             \
		ulong4 size = ulong4(uvec4(abs(a) - high * 4294967296.0), uvec4(high));    \
                                                                                           \
		return select(less(a, F(0)), negate(size), size);                          \
	}                                                                                  \
	long4 to_long4(F a) { return to_long4(to_ulong4(a)); }

FROM_LONG(vec4, to_float4)
FROM_LONG(double4, to_double4)
TO_LONG(vec4)
#if FLOAT64
TO_LONG(dvec4)
#endif
