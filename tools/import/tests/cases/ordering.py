# SPDX-License-Identifier: MIT
"""Operators that sort, accumulate or scatter."""

import numpy as np
from table import INTEGERS, boolean, case, const, f16, f32, f64, given, graph, i8, i32, i64, tensor

SPECIAL = given([1, -np.inf, 3, np.inf, -0.0, 0, 3, np.inf, -2])
REDUCTIONS = "none", "add", "mul", "max", "min"
MEAN = {"reduction": "mean", "opset": 29, "reference": True}

CASES = [
    case("TopK", f32(2, 8400), [300], outputs=2),
    case("TopK", f32(150_000), [50], outputs=2),
    case("TopK", i32(3, 131, 2, within=(0, 5)), [131], axis=1, largest=0, outputs=2),
    case("TopK", i64(67, 3), [5], axis=0, outputs=2),
    case("TopK", f16(3, 65), [1], outputs=2),
    case("TopK", f64(40), [33], largest=0, outputs=2),
    case("TopK", SPECIAL, [9], outputs=2),
    *(case("TopK", tensor(t, 70), [9], largest=0, outputs=2) for t in ("i1", "u1", "u4", "u8")),
    case("CumSum", f32(3, 5, 7), 1),
    case("CumSum", f32(3, 130), -1, exclusive=1, reverse=1),
    case("CumSum", i32(70_000, within=(-9, 9)), 0),
    case("CumSum", i64(65, 5), 0, reverse=1),
    case("CumSum", f16(2, 9), 1, exclusive=1),
    case("CumProd", f32(2, 70, within=(0.5, 1.5)), 1, exclusive=1, opset=26),
    case("LogCumSumExp", f32(70, 3, within=(-200, 200)), opset=29),
    case("LogCumSumExp", given([-np.inf, -np.inf, 1, np.inf, np.inf, np.nan, 0]), opset=29),
    graph("s = CumSum <reverse = 1> (x, axis) y = Add(s, x)", x=f32(70, 6), axis=0),
    *(
        case("ScatterElements", f32(3, 5, 4), i64(2, 40, 3, within=(-5, 4)), f32(2, 40, 3), **each)
        for each in ({"axis": 1, "reduction": reduction} for reduction in REDUCTIONS)
    ),
    case("ScatterElements", i8(7), i32(9, within=(0, 6)), i8(9), reduction="add"),
    case("ScatterElements", boolean(7), i32(9, within=(0, 6)), boolean(9), reduction="add"),
    case("ScatterElements", f16(4, 3), const(i64(6, 3, within=(-4, 3))), f16(6, 3)),
    # More updates meet in one place than one invocation may loop over.
    case("ScatterElements", i32(3), i32(140_000, within=(0, 1)), i32(140_000), reduction="add"),
    graph(
        'i = Expand(edges, shape) y = ScatterElements <reduction = "add"> (x, i, u)',
        x=f32(5, 7),
        edges=i64(9, 1, within=(0, 4)),
        shape=[9, 6],
        u=f32(9, 6),
    ),
    *(
        case("ScatterND", f32(3, 3, 5), i64(4, 9, 2, within=(-3, 2)), f32(4, 9, 5), reduction=each)
        for each in REDUCTIONS
    ),
    *(
        case("ScatterND", tensor(t, 4, 3), [[3], [-4]], tensor(t, 2, 3))
        for t in (*INTEGERS[:3], "u8", "?")
    ),
    *(
        case("ScatterND", each(4, 3), i64(9, 1, within=(0, 2)), each(9, 3), **MEAN)
        for each in (f32, i8, i64)
    ),
    case("ScatterND", f32(3, 4), given([2, 1]), f32()),
    # The data is still needed as it was, and the result is updated again.
    graph(
        "a = Relu(x) b = ScatterND(a, i, u) c = ScatterND(b, j, u) d = Add(a, b) y = Sub(d, c)",
        x=f32(5, 4),
        i=given([[1], [3]]),
        j=[[3], [0]],
        u=f32(2, 4),
    ),
    case("TensorScatter", f32(2, 3, 7, 5), f32(2, 3, 2, 5), given([5, 0]), opset=24),
    case("TensorScatter", f16(2, 7, 3), f16(2, 4, 3), given([5, 15]), mode="circular", opset=24),
    case("TensorScatter", i8(2, 3, 7), i8(2, 3, 2), axis=2, opset=24),
    graph(
        "p, i = MaxPool <kernel_shape = [2, 3], strides = [2, 2]> (x)"
        "y = MaxUnpool <kernel_shape = [2, 3], strides = [2, 2]> (p, i)",
        x=f32(2, 3, 6, 7),
    ),
]
