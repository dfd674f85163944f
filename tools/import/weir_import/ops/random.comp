// Random floats, from the Philox 4x32-10 of Salmon, Moraes, Dror and Shaw.  The bits of a quad
// follow from the seed, the run, the draw and its own place.  One quad for each invocation.

uvec4 philox(uvec4 counter, uvec2 key)
{
	[[unroll]] for (int i = 0; i < 10; i++) {
		uvec2 high, low;

		umulExtended(uvec2(0xd2511f53u, 0xcd9e8d57u), counter.xz, high, low);
		counter = uvec4(high.y ^ counter.y ^ key.x, low.y, high.x ^ counter.w ^ key.y, low.x);
		key += uvec2(0x9e3779b9u, 0xbb67ae85u);
	}
	return counter;
}

void main()
{
	if (invocation >= quads)
		return;
	ulong4 seed = state_load(state_at(), 0), run = state_load(state_at(), 1);
	uvec4 bits = philox(uvec4(invocation, draw, run.low.x, run.high.x),
			    uvec2(seed.low.x, seed.high.x ^ uint(own_seed)));
	vec4 value = vec4(bits >> 8) / 16777216.0;

#if NORMAL
	// Box and Muller's transform.  A GPU's sine is accurate only between -pi and pi.
	vec2 radius = sqrt(max(-2.0 * log((vec2(bits.xz) + 0.5) / 4294967296.0), 0.0));
	vec2 angle = (value.yw - 0.5) * 6.283185307;

	value = radius.xxyy * vec4(cos(angle.x), sin(angle.x), cos(angle.y), sin(angle.y));
#endif
	result(4 * invocation, value);
}
