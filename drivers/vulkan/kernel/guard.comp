// SPDX-License-Identifier: MIT
// Passes an indirect launch's group counts on if the device allows them, and else zeros.
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer Counts { uint words[]; };
layout(binding = 1) writeonly buffer Verdict { uint allowed[3], asked[3]; };
layout(push_constant) uniform Params { uvec3 limits; uint first; };

void main()
{
	const uvec3 counts = uvec3(words[first], words[first + 1], words[first + 2]);
	const bool fits = all(lessThanEqual(counts, limits));

	for (int i = 0; i < 3; i++) {
		asked[i] = counts[i];
		allowed[i] = fits ? counts[i] : 0;
	}
}
