// SPDX-License-Identifier: MIT
// What expressions call, under one name for every type.  long.glsl has the 64-bit integers, and
// real.glsl what only floats have.

#define ANY_TYPE(T)                                             \
	T select(bvec4 c, T a, T b) { return mix(b, a, c); }    \
	T repeat_lane(T a, int i) { return T(a[i]); }           \
	bvec4 same(T a, T b) { return equal(a, b); }            \
	bvec4 to_bool4(T a) { return notEqual(a, T(0)); }       \
	vec4 to_float4(T a) { return vec4(a); }                 \
	double4 to_double4(T a) { return double4(a); }          \
	ivec4 to_int4(T a) { return ivec4(a); }                 \
	uvec4 to_uint4(T a) { return uvec4(a); }

#define NUMBER(T)                                                       \
	ANY_TYPE(T)                                                     \
	T add(T a, T b) { return a + b; }                               \
	T subtract(T a, T b) { return a - b; }                          \
	T multiply(T a, T b) { return a * b; }                          \
	T divide(T a, T b) { return a / b; }                            \
	T negate(T a) { return -a; }                                    \
	bvec4 less(T a, T b) { return lessThan(a, b); }                 \
	bvec4 less_or_equal(T a, T b) { return lessThanEqual(a, b); }

#define INTEGER(T)                                                                          \
	NUMBER(T)                                                                           \
	T maximum(T a, T b) { return max(a, b); }                                           \
	T minimum(T a, T b) { return min(a, b); }                                           \
	T remainder(T a, T b) { return a - a / b * b; }                                     \
	T bit_and(T a, T b) { return a & b; }                                               \
	T bit_or(T a, T b) { return a | b; }                                                \
	T bit_xor(T a, T b) { return a ^ b; }                                               \
	T bit_not(T a) { return ~a; }                                                       \
	T shift_left(T a, T b) { return mix(T(0), a << b, lessThan(uvec4(b), uvec4(32))); } \
	T shift_right(T a, T b)                                                             \
	{                                                                                   \
		return mix(a >> 31 >> 1, a >> b, lessThan(uvec4(b), uvec4(32)));            \
	}

// The built-in max() and min() may drop a NaN.
#define FLOAT(T)                                                                \
	NUMBER(T)                                                               \
	T maximum(T a, T b) { return mix(mix(b, a, lessThan(b, a)), a, isnan(a)); } \
	T minimum(T a, T b) { return mix(mix(b, a, lessThan(a, b)), a, isnan(a)); }

ANY_TYPE(bvec4)
INTEGER(ivec4)
INTEGER(uvec4)
FLOAT(vec4)
#if FLOAT64
FLOAT(dvec4)
#endif

bvec4 bit_and(bvec4 a, bvec4 b) { return mix(a, b, a); }
bvec4 bit_or(bvec4 a, bvec4 b) { return mix(b, a, a); }
bvec4 bit_xor(bvec4 a, bvec4 b) { return notEqual(a, b); }
bvec4 bit_not(bvec4 a) { return not(a); }
bvec4 maximum(bvec4 a, bvec4 b) { return bit_or(a, b); }
bvec4 minimum(bvec4 a, bvec4 b) { return bit_and(a, b); }

#include "long.glsl"
#include "real.glsl"
#if FLOAT64
#include "double.glsl"
#endif

// A negative exponent truncates towards zero, as a division would.
#define INTEGER_POWER(T, to_T)                                                             \
	T power(T base, T exponent)                                                        \
	{                                                                                  \
		T zero = to_T(ivec4(0)), one = to_T(ivec4(1)), value = one;                \
		bvec4 negative = less(exponent, zero);                                     \
		T left = select(negative, bit_and(exponent, one), exponent);               \
		bvec4 unit = bit_or(same(base, one), same(base, negate(one)));             \
                                                                                           \
		for (; any(to_bool4(left)); left = shift_right(left, one)) {               \
			value = multiply(value, select(to_bool4(bit_and(left, one)), base, one)); \
			base = multiply(base, base);                                       \
		}                                                                          \
		return select(bit_and(negative, not(unit)), zero, value);                  \
	}

INTEGER_POWER(ivec4, to_int4)
INTEGER_POWER(uvec4, to_uint4)
INTEGER_POWER(long4, to_long4)
INTEGER_POWER(ulong4, to_ulong4)
