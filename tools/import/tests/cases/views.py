# SPDX-License-Identifier: MIT
"""Operators that move or describe elements, and compute nothing."""

import numpy as np
from onnx.numpy_helper import from_array
from table import boolean, case, const, f16, f32, f64, graph, i8, i16, i64, u8

END = 2**63 - 1

CASES = [
    case("Identity", f32(3, 5)),
    case("Identity", u8(7)),
    case("Identity", f64()),
    case("Dropout", f32(3, 5), 0.5, outputs=2),
    case("Dropout", f32(3, 5), 0.0, True),
    case("Shape", f32(2, 3, 5)),
    case("Shape", f32(2, 3, 5), start=-2, end=9),
    case("Size", f32(2, 3, 5)),
    case("ConstantOfShape", [2, 3]),
    case("ConstantOfShape", [5], value=from_array(np.int64([-(2**40)]))),
    case("Reshape", f32(2, 3, 4), [0, -1]),
    case("Reshape", f32(1, 1), np.int64([])),
    case("Flatten", f32(2, 3, 4), axis=0),
    case("Flatten", f32(2, 3, 4), axis=-1),
    case("Squeeze", f32(1, 3, 1, 4)),
    case("Squeeze", f32(1, 3, 1, 4), [-2]),
    case("Unsqueeze", f32(3, 4), [-1, 0, 2]),
    case("Transpose", f32(2, 3, 5)),
    case("Transpose", f32(2, 3, 2, 5, 2, 3), perm=[4, 2, 0, 5, 3, 1]),
    case("Transpose", i8(5, 7)),
    case("Transpose", f16(5, 8)),
    case("Transpose", i64(5, 3)),
    case("Expand", f32(3, 1), [2, 1, 5]),
    case("Expand", boolean(1), [7]),
    case("Tile", f32(2, 3), [2, 3]),
    case("Tile", u8(1, 3, 2), [3, 1, 2]),
    case("Slice", f32(5, 9), [1, -7], [END, -1]),
    case("Slice", f32(5, 9), [END], [-END], [-1], [-2]),
    case("Slice", f32(5, 9), [-20, 3], [-30, 0], [1, 0], [-1, -1]),
    case("Slice", i16(4, 12), [4], [12], [1]),
    case("Slice", u8(4, 12), [1], [11], [1], [3]),
    case("Split", f32(2, 12), [4, 1, 7], axis=-1, outputs=3),
    case("Split", f32(7, 2), num_outputs=3, outputs=3),
    case("Concat", f32(2, 3), f32(2, 1), const(f32(2, 5)), axis=1),
    case("Concat", u8(3, 3), u8(2, 3), axis=-2),
    case("Concat", i64(2, 3), const(i64(2, 0)), i64(2, 2), axis=1),
    case("Concat", *[f32(2, 4)] * 9, axis=1),
    case("DepthToSpace", f32(2, 12, 3, 5), blocksize=2),
    case("DepthToSpace", f32(1, 18, 2, 3), blocksize=3, mode="CRD"),
    case("SpaceToDepth", f32(2, 3, 4, 6), blocksize=2),
    graph("a, b = Split<num_outputs = 2>(x) y = Concat<axis = 0>(a, b)", x=f32(6, 3)),
    graph("a, b = Split<num_outputs = 2>(x) y = Concat<axis = 0>(b, a, a)", x=f32(6, 3)),
    graph("t = Transpose(x) y = Reshape(t, to)", x=f32(6, 4), to=[3, 8]),
]
