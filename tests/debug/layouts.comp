// SPDX-License-Identifier: MIT
// Writes one part of one item, for each way in which an offset can be made up.
#version 450

struct Item {
	vec3 position;
	float weights[3];
	mat3x2 matrix;
};

layout(local_size_x = 1) in;
layout(binding = 0, std140, column_major) buffer Columns { uint count; Item items[]; } columns;
layout(binding = 0, std430, row_major) buffer Rows { vec2 header; Item items[]; } rows;
layout(push_constant) uniform Params { uint shape; int item, i, j; };

void write_weight(int which)
{
	rows.items[item].weights[which] = 1.0;
}

void main()
{
	switch (shape) {
	case 0: columns.items[item].position = vec3(1.0); return;
	case 1: columns.items[item].position[i] = 1.0; break;
	case 2: columns.items[item].weights[i] = 1.0; break;
	case 3: columns.items[item].matrix[i] = vec2(1.0); break;
	case 4: columns.items[item].matrix[i][j] = 1.0; break;
	case 5: columns.items[item].matrix = mat3x2(1.0); break;
	case 6: rows.items[item].matrix[i] = vec2(1.0); break;
	case 7: rows.items[item].matrix[i][j] = 1.0; break;
	case 8: rows.items[item].matrix = mat3x2(1.0); break;
	case 9: write_weight(i); break;
	}
}
