// SPDX-License-Identifier: MIT
// Each workgroup makes one of a table's fills, of at most 64 words.
#version 450

struct Fill { uint first_word, value; };

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Table { Fill fills[]; };
layout(binding = 1) writeonly buffer Words { uint words[]; };
layout(push_constant) uniform Params { uint n_words; };

void main()
{
	Fill fill = fills[gl_WorkGroupID.x];

	if (gl_LocalInvocationID.x < n_words)
		words[fill.first_word + gl_LocalInvocationID.x] = fill.value;
}
