// SPDX-License-Identifier: MIT
// Functions of doubles, of which Vulkan has none but sqrt().  They are good to about 15 digits.

const double LN2_HIGH = 0.693147180369123816490LF; // whose small multiples are exact
const double LN2_LOW = 1.90821492927058770002e-10LF;

dvec4 two_to_the(ivec4 n) { return decode_f64(ulong4(uvec4(0), uvec4(n + 1023) << 20)); }

dvec4 with_sign_of(dvec4 a, dvec4 other)
{
	ulong4 bits = encode_f64(abs(a));

	return decode_f64(ulong4(bits.low, bits.high | (encode_f64(other).high & 0x80000000u)));
}

// exp(a) - 1, for |a| up to 0.35.
dvec4 exp_series(dvec4 a)
{
	dvec4 sum = dvec4(0);

	[[unroll]] for (int i = 0; i < 13; i++)
		sum = (1.0 + sum) * a * (1.0LF / (13 - i));
	return sum;
}

// log((1 + z) / (1 - z)), for |z| up to 0.18.
dvec4 log_series(dvec4 z)
{
	dvec4 sum = dvec4(0);

	[[unroll]] for (int i = 0; i < 10; i++)
		sum = sum * z * z + 2.0LF / (19 - 2 * i);
	return sum * z;
}

dvec4 exp(dvec4 a)
{
	dvec4 near = clamp(a, -750.0, 750.0), n = roundEven(near * 1.4426950408889634LF);
	precise dvec4 small = near - n * LN2_HIGH - n * LN2_LOW;
	ivec4 first = ivec4(n) >> 1; // in two steps, since 2^n itself may be out of range
	precise dvec4 value = (1.0 + exp_series(small)) * two_to_the(first);
	precise dvec4 whole = value * two_to_the(ivec4(n) - first);

	return select(isnan(a), a, whole);
}

dvec4 logarithm(dvec4 a)
{
	ivec4 boost = 64 * ivec4(less(a, dvec4(1e-300LF))); // which makes a subnormal normal
	ulong4 bits = encode_f64(a * two_to_the(boost));
	ivec4 n = ivec4(bits.high - 0x3fe6a09eu) >> 20; // leaves from sqrt(1 / 2) to sqrt(2)
	dvec4 m = decode_f64(ulong4(bits.low, bits.high - uvec4(n << 20)));
	dvec4 value = dvec4(n - boost) * (LN2_HIGH + LN2_LOW) + log_series((m - 1.0) / (m + 1.0));

	value = select(isinf(a), a, select(same(a, dvec4(0)), dvec4(-INFINITY), value));
	return select(less_or_equal(dvec4(0), a), value, dvec4(NAN));
}

dvec4 log_one_plus(dvec4 a)
{
	return select(less(abs(a), dvec4(0.25)), log_series(a / (2.0 + a)), logarithm(1.0 + a));
}

dvec4 exp_minus_one(dvec4 a)
{
	return select(less(abs(a), dvec4(0.35)), exp_series(a), exp(a) - 1.0);
}

dvec4 sigmoid(dvec4 a) { return 1.0 / (1.0 + exp(select(less(a, dvec4(-708)), dvec4(708), -a))); }

dvec4 hyperbolic_tangent(dvec4 a)
{
	dvec4 e = exp_minus_one(-2.0 * abs(a));

	return with_sign_of(e / (2.0 + e), a);
}

// C's fmod(), which is exact: long division of the mantissas, eight bits in each turn.
dvec4 remainder(dvec4 a, dvec4 b)
{
	ivec4 a_exponent, b_exponent;
	dvec4 rest = frexp(abs(a), a_exponent), divisor = frexp(abs(b), b_exponent);
	ivec4 left = clamp(a_exponent - b_exponent, 0, 2100);

	for (rest = select(less(rest, divisor), rest, rest - divisor); any(to_bool4(left));) {
		[[unroll]] for (int i = 0; i < 8; i++) {
			rest = select(to_bool4(left), rest + rest, rest);
			rest = select(less(rest, divisor), rest, rest - divisor);
			left = max(left - 1, 0);
		}
	}
	dvec4 value = with_sign_of(ldexp(rest, b_exponent), a);
	bvec4 defined = bit_and(less(abs(a), dvec4(INFINITY)), less(dvec4(0), abs(b)));

	return select(defined, select(less(abs(a), abs(b)), a, value), dvec4(NAN));
}
