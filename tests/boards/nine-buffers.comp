// SPDX-License-Identifier: MIT
// Has one storage buffer more than a Pi allows.
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) buffer B0 { uint b0; };
layout(binding = 1) buffer B1 { uint b1; };
layout(binding = 2) buffer B2 { uint b2; };
layout(binding = 3) buffer B3 { uint b3; };
layout(binding = 4) buffer B4 { uint b4; };
layout(binding = 5) buffer B5 { uint b5; };
layout(binding = 6) buffer B6 { uint b6; };
layout(binding = 7) buffer B7 { uint b7; };
layout(binding = 8) buffer B8 { uint b8; };

void main()
{
	b0 = b1 + b2 + b3 + b4 + b5 + b6 + b7 + b8;
}
