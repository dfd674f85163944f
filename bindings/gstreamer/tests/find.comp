// SPDX-License-Identifier: MIT
// A detector for the tests: the box around all that is red in a picture of 64x48, in three forms.
#version 450

const ivec2 SIZE = ivec2(64, 48);

layout(binding = 0) readonly buffer Image { float red[]; };
layout(binding = 1) writeonly buffer Outputs {
	vec4 centre_and_size; // in pixels, as YOLO has it
	vec4 scores; // of its two classes
	vec4 corners_yx; // from 0 to 1, as SSD has them
	vec4 corners_xy;
	vec4 ones;
};

void main()
{
	vec2 low = SIZE, high = vec2(0);

	for (int i = 0; i < SIZE.x * SIZE.y; i++) {
		vec2 pixel = vec2(i % SIZE.x, i / SIZE.x);

		if (red[i] > 0.5) {
			low = min(low, pixel);
			high = max(high, pixel + 1);
		}
	}
	centre_and_size = vec4((low + high) / 2, high - low);
	scores = vec4(0.1, 0.9, 0, 0);
	corners_xy = vec4(low, high) / SIZE.xyxy;
	corners_yx = vec4(low.yx, high.yx) / SIZE.yxyx;
	ones = vec4(1);
}
