// SPDX-License-Identifier: MIT
// result = a * b + c by cooperative matrices.  Each workgroup is one subgroup and makes one tile,
// and takes its tiles of a through shared memory.  The compiler is told FACTOR and SUM, the types.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 1;
layout(constant_id = 2) const uint N = 1;
layout(constant_id = 3) const uint K = 1;
layout(binding = 0) readonly buffer A { FACTOR a[]; };
layout(binding = 1) readonly buffer B { FACTOR b[]; };
layout(binding = 2) readonly buffer C { SUM c[]; };
layout(binding = 3) writeonly buffer Result { SUM result[]; };
layout(push_constant) uniform Params { uint columns, depth; };
shared FACTOR tile[M * K];

#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor

void main()
{
	const uint row = gl_WorkGroupID.y * M, column = gl_WorkGroupID.x * N;
	coopmat<FACTOR, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
	coopmat<FACTOR, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
	coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sum;

	coopMatLoad(sum, c, row * columns + column, columns, ROW_MAJOR);
	for (uint k = 0; k < depth; k += K) {
		for (uint i = gl_LocalInvocationIndex; i < M * K; i += gl_WorkGroupSize.x)
			tile[i] = a[(row + i / K) * depth + k + i % K];
		barrier();
		coopMatLoad(left, tile, 0, K, ROW_MAJOR);
		coopMatLoad(right, b, k * columns + column, columns, ROW_MAJOR);
		sum = coopMatMulAdd(left, right, sum);
		barrier();
	}
	coopMatStore(sum, result, row * columns + column, columns, ROW_MAJOR);
}
