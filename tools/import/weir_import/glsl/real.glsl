// SPDX-License-Identifier: MIT
// Functions of floats.  Vulkan lets the built-in ones be coarse, overflow early, or return
// anything outside their domains, so these are made from exp(), log() and sqrt() alone.

const float PI = 3.14159265358979;

vec4 with_sign_of(vec4 a, vec4 other)
{
	return uintBitsToFloat(floatBitsToUint(abs(a)) | (floatBitsToUint(other) & 0x80000000u));
}

// Evaluates a + b x + c x^2 + d x^3.
vec4 cubic(vec4 x, float a, float b, float c, float d) { return a + x * (b + x * (c + x * d)); }

vec4 square_root(vec4 a) { return select(less(a, vec4(0)), vec4(NAN), sqrt(a)); }
#if FLOAT64
dvec4 square_root(dvec4 a) { return select(less(a, dvec4(0)), dvec4(NAN), sqrt(a)); }
#endif

vec4 logarithm(vec4 a)
{
	vec4 value = select(same(a, vec4(0)), vec4(-INFINITY), log(a));

	value = select(isinf(a), a, value);
	return select(less_or_equal(vec4(0), a), value, vec4(NAN));
}

// log(1 + a), which keeps the digits of a small a.
vec4 log_one_plus(vec4 a)
{
	vec4 z = a / (2.0 + a);
	vec4 series = 2.0 * z * cubic(z * z, 1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0);

	return select(less(abs(a), vec4(0.25)), series, logarithm(1.0 + a));
}

// exp(a) - 1, likewise.
vec4 exp_minus_one(vec4 a)
{
	vec4 series = a + a * a * cubic(a, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0);

	return select(less(abs(a), vec4(0.125)), series, exp(a) - 1.0);
}

vec4 sigmoid(vec4 a) { return 1.0 / (1.0 + exp(select(less(a, vec4(-87)), vec4(87), -a))); }

vec4 hyperbolic_tangent(vec4 a)
{
	vec4 e = exp_minus_one(-2.0 * abs(a));

	return with_sign_of(e / (2.0 + e), a);
}

// Abramowitz and Stegun's formula 7.1.26, and the Taylor series where that loses digits.
vec4 error_function(vec4 a)
{
	vec4 t = 1.0 / (1.0 + 0.3275911 * abs(a));
	vec4 rest = cubic(t, -0.284496736, 1.421413741, -1.453152027, 1.061405429);
	vec4 far = with_sign_of(1.0 - t * (0.254829592 + t * rest) * exp(-a * a), a);
	vec4 near = 1.128379167 * a * cubic(a * a, 1.0, -1.0 / 3.0, 1.0 / 10.0, -1.0 / 42.0);

	return select(less(abs(a), vec4(0.25)), near, far);
}

vec4 power(vec4 base, vec4 exponent)
{
	vec4 value = exp(exponent * logarithm(abs(base)));
	bvec4 whole = same(floor(exponent), exponent);
	bvec4 negative = bit_and(less(base, vec4(0)), not(isinf(base)));
	bvec4 odd = bit_and(whole, not(same(floor(0.5 * exponent), 0.5 * exponent)));

	value = select(same(abs(base), vec4(1)), vec4(1), value);
	value = select(odd, with_sign_of(value, base), value);
	value = select(bit_and(negative, not(whole)), vec4(NAN), value);
	return select(same(exponent, vec4(0)), vec4(1), value);
}

// C's fmod(), which is exact: long division of the mantissas.
vec4 remainder(vec4 a, vec4 b)
{
	ivec4 a_exponent, b_exponent;
	uvec4 rest = uvec4(frexp(abs(a), a_exponent) * 16777216.0);
	uvec4 divisor = max(uvec4(frexp(abs(b), b_exponent) * 16777216.0), 1u);
	ivec4 left = a_exponent - b_exponent;

	// Lavapipe 22 repeats the last turn for an invocation that leaves before its neighbours.
	[[dont_unroll]] for (int done = 0; done < 280; done += 8)
		rest = (rest << clamp(left - done, 0, 8)) % divisor;
	vec4 value = with_sign_of(ldexp(vec4(rest) / 16777216.0, b_exponent), a);
	bvec4 defined = bit_and(less(abs(a), vec4(INFINITY)), less(vec4(0), abs(b)));

	return select(defined, select(less(abs(a), abs(b)), a, value), vec4(NAN));
}

// Word @i of the bits of 1 / (2 pi), of which word 0 is the whole part.
uvec4 inverse_turn(ivec4 i)
{
	const uvec3 first = uvec3(0x28be60dbu, 0x9391054au, 0x7f09d5f4u);
	const uvec3 second = uvec3(0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);
	uvec4 word = uvec4(0);

	[[unroll]] for (int n = 0; n < 3; n++) {
		word = select(equal(i, ivec4(n + 1)), uvec4(first[n]), word);
		word = select(equal(i, ivec4(n + 4)), uvec4(second[n]), word);
	}
	return word;
}

// What is left of a large angle after whole turns, in 2^-32 turns.  As Payne and Hanek showed,
// the mantissa need only meet the bits of 1 / (2 pi) that its exponent picks.
uvec4 part_of_turn(vec4 a)
{
	uvec4 bits = floatBitsToUint(abs(a)), mantissa = (bits & 0x7fffffu) | 0x800000u, high, low;
	ivec4 place = max(ivec4(bits >> 23) - 118, 0), i = place >> 5;
	uvec4 shift = uvec4(place & 31), middle = inverse_turn(i + 1);

	umulExtended(mantissa, middle << shift | shift_right(inverse_turn(i + 2), 32u - shift), high, low);
	high += mantissa * (inverse_turn(i) << shift | shift_right(middle, 32u - shift));
	return select(less(a, vec4(0)), -high, high);
}

// sin(a + turns * pi / 2).  Pi / 2 is taken off in pieces whose multiples are exact.
vec4 turned_sine(vec4 a, int turns)
{
	vec4 n = roundEven(a * (2.0 / PI));
	precise vec4 x = a - n * 1.5703125 - n * 4.8351287841796875e-4 - n * 3.1385570764541626e-7 -
			 n * 6.0770943832722e-11;
	bvec4 large = less(vec4(8192), abs(a));
	uvec4 part = part_of_turn(a), quarters = (part + 0x20000000u) >> 30;

	x = select(large, vec4(ivec4(part - (quarters << 30))) * (PI / 2147483648.0), x);
	x = select(isinf(a), vec4(NAN), x);
	vec4 xx = x * x;
	vec4 s = x + x * xx * cubic(xx, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362880.0);
	vec4 c = 1.0 + xx * cubic(xx, -1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40320.0);
	ivec4 quadrant = select(large, ivec4(quarters), ivec4(n)) + turns;
	vec4 value = select(to_bool4(quadrant & 1), c, s);

	return select(to_bool4(quadrant & 2), -value, value);
}

vec4 sine(vec4 a) { return turned_sine(a, 0); }
vec4 cosine(vec4 a) { return turned_sine(a, 1); }

// Folds the argument below tan(pi / 8), where the Taylor series is short.
vec4 arc_tangent(vec4 a)
{
	bvec4 steep = less(vec4(1), abs(a));
	vec4 x = select(steep, 1.0 / abs(a), abs(a));
	bvec4 high = less(vec4(0.41421356), x);
	vec4 z = select(high, (x - 1.0) / (x + 1.0), x), zz = z * z;
	vec4 tail = cubic(zz, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0, -1.0 / 15.0) * zz * zz * zz * zz;
	vec4 angle = z * (cubic(zz, 1.0, -1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0) + tail);

	angle += vec4(high) * (PI / 4.0);
	return with_sign_of(select(steep, PI / 2.0 - angle, angle), a);
}
