// SPDX-License-Identifier: MIT
// Quads of each element type, and their bits in memory.  Nothing here needs a device feature:
// narrow types are computed in 32 bits, and 64-bit integers in two halves.

#define bool4 bvec4
#define float4 vec4
#define int4 ivec4
#define uint4 uvec4

struct long4 {
	uvec4 low;
	ivec4 high;
};

struct ulong4 {
	uvec4 low;
	uvec4 high;
};

#if FLOAT64
#define double4 dvec4
#else
#define double4 vec4
#endif

const ivec4 LANES = ivec4(0, 1, 2, 3);
#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)

// The low bits of each lane, as a number of that many bits.
ivec4 wrap(ivec4 a, uvec4 bits) { return a << (32u - bits) >> (32u - bits); }
uvec4 wrap(uvec4 a, uvec4 bits) { return a & ((uvec4(1) << bits) - 1u); }

// An element arrives in the low bits of its lane, with anything above them.
bvec4 decode_bool(uvec4 a) { return notEqual(a & 0xffu, uvec4(0)); }
uvec4 decode_u8(uvec4 a) { return a & 0xffu; }
uvec4 decode_u16(uvec4 a) { return a & 0xffffu; }
uvec4 decode_u32(uvec4 a) { return a; }
ulong4 decode_u64(ulong4 a) { return a; }
ivec4 decode_i8(uvec4 a) { return wrap(ivec4(a), uvec4(8)); }
ivec4 decode_i16(uvec4 a) { return wrap(ivec4(a), uvec4(16)); }
ivec4 decode_i32(uvec4 a) { return ivec4(a); }
long4 decode_i64(ulong4 a) { return long4(a.low, ivec4(a.high)); }
vec4 decode_f32(uvec4 a) { return uintBitsToFloat(a); }

vec4 decode_f16(uvec4 a)
{
	return vec4(unpackHalf2x16(a.x).x, unpackHalf2x16(a.y).x, unpackHalf2x16(a.z).x,
		    unpackHalf2x16(a.w).x);
}

// It leaves with zeros above them.
uvec4 encode_bool(bvec4 a) { return uvec4(a); }
uvec4 encode_u8(uvec4 a) { return a; }
uvec4 encode_u16(uvec4 a) { return a; }
uvec4 encode_u32(uvec4 a) { return a; }
ulong4 encode_u64(ulong4 a) { return a; }
uvec4 encode_i8(ivec4 a) { return uvec4(a) & 0xffu; }
uvec4 encode_i16(ivec4 a) { return uvec4(a) & 0xffffu; }
uvec4 encode_i32(ivec4 a) { return uvec4(a); }
ulong4 encode_i64(long4 a) { return ulong4(a.low, uvec4(a.high)); }
uvec4 encode_f32(vec4 a) { return floatBitsToUint(a); }

// Drivers may round packHalf2x16() either way, so give it a value that it need not round.
vec4 round_to_half(vec4 a)
{
	uvec4 bits = floatBitsToUint(a);
	vec4 normal = uintBitsToFloat((bits + 0xfffu + (bits >> 13 & 1u)) & ~0x1fffu);
	vec4 subnormal = roundEven(a * 16777216.0) / 16777216.0;
	vec4 rounded = mix(normal, subnormal, lessThan(abs(a), vec4(1.0 / 16384.0)));

	rounded = mix(rounded, a * INFINITY, greaterThan(abs(rounded), vec4(65504.0)));
	return mix(rounded, a, isnan(a));
}

vec4 round_to_bfloat(vec4 a)
{
	uvec4 bits = floatBitsToUint(a);

	return mix(uintBitsToFloat((bits + 0x7fffu + (bits >> 16 & 1u)) & ~0xffffu), a, isnan(a));
}

uvec4 encode_f16(vec4 a)
{
	return uvec4(packHalf2x16(vec2(a.x, 0)), packHalf2x16(vec2(a.y, 0)),
		     packHalf2x16(vec2(a.z, 0)), packHalf2x16(vec2(a.w, 0)));
}

// Keeps a finite f32 finite in f16.  An attention mask must not become infinite, for one.
vec4 saturate_to_half(vec4 a)
{
	vec4 limit = mix(vec4(65504.0), vec4(INFINITY), isinf(a));

	return mix(a, sign(a) * limit, greaterThan(abs(a), limit));
}

#if FLOAT64
dvec4 decode_f64(ulong4 a)
{
	dvec4 value;

	[[unroll]] for (int i = 0; i < 4; i++)
		value[i] = packDouble2x32(uvec2(a.low[i], a.high[i]));
	return value;
}

ulong4 encode_f64(dvec4 a)
{
	ulong4 bits;

	[[unroll]] for (int i = 0; i < 4; i++) {
		bits.low[i] = unpackDouble2x32(a[i]).x;
		bits.high[i] = unpackDouble2x32(a[i]).y;
	}
	return bits;
}
#endif

// Between four neighbours in memory and their lanes.
uvec4 spread(uint bytes) { return uvec4(bytes) >> uvec4(0, 8, 16, 24); }
uvec4 spread(uvec2 halves) { return halves.xxyy >> uvec4(0, 16, 0, 16); }
uvec4 spread(uvec4 words) { return words; }
uint squeeze_8(uvec4 a) { return a.x | a.y << 8 | a.z << 16 | a.w << 24; }
uvec2 squeeze_16(uvec4 a) { return a.xz | a.yw << 16; }
uvec4 squeeze_32(uvec4 a) { return a; }

// Between single elements and lanes.
uvec4 lanes(uint a, uint b, uint c, uint d) { return uvec4(a, b, c, d); }
uint lane(uvec4 a, int i) { return a[i]; }
uvec2 lane(ulong4 a, int i) { return uvec2(a.low[i], a.high[i]); }

ulong4 lanes(uvec2 a, uvec2 b, uvec2 c, uvec2 d)
{
	return ulong4(uvec4(a.x, b.x, c.x, d.x), uvec4(a.y, b.y, c.y, d.y));
}
