// SPDX-License-Identifier: MIT
// A layer of the doctor's model: a square convolution with a stride of 2, in CHW order.  Each output
// channel's weights are followed by its bias.
#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const int CHANNELS = 1;
layout(constant_id = 1) const int SIDE = 1;
layout(constant_id = 2) const int WINDOW = 1;
layout(constant_id = 3) const int PADDING = 0;
layout(binding = 0) readonly buffer Input { float x[]; };
layout(binding = 1) readonly buffer Weights { float w[]; };
layout(binding = 2) writeonly buffer Output { float y[]; };
layout(push_constant) uniform Params { int out_channels, out_side; float least; };

void main()
{
	int i = int(gl_GlobalInvocationID.x), channel = i / (out_side * out_side);

	if (channel >= out_channels)
		return;
	int top = i / out_side % out_side * 2 - PADDING, left = i % out_side * 2 - PADDING;
	int weight = channel * (CHANNELS * WINDOW * WINDOW + 1);
	float sum = 0;

	for (int c = 0; c < CHANNELS; c++) {
		for (int row = top; row < top + WINDOW; row++) {
			for (int column = left; column < left + WINDOW; column++, weight++) {
				if (row >= 0 && row < SIDE && column >= 0 && column < SIDE)
					sum += w[weight] * x[(c * SIDE + row) * SIDE + column];
			}
		}
	}
	y[i] = max(sum + w[weight], least);
}
