# SPDX-License-Identifier: MIT
"""Reductions, softmax and the normalisations."""

import numpy as np
from table import boolean, case, const, f16, f32, f64, given, graph, i8

X, POSITIVE, TIES = f32(3, 5, 7), f32(3, 5, 7, within=(0.5, 1.5)), i8(3, 9, 7, within=(-2, 1))
OFFSET = f32(2, 6, 5, 7, within=(99, 101))  # the mean of the squares would lose its variance
SUMS = "Sum", "Mean", "SumSquare", "L1", "L2", "LogSum", "LogSumExp", "Prod", "Max", "Min"
MASKED = given([[0, -np.inf, 1, 2, -np.inf], [-np.inf] * 4 + [3], [-3e38, 1e4, 1e4, 0, 0]])
INFINITE = given([[-np.inf] * 5, [1, np.inf, 2, np.inf, 0], [1, 2, -np.inf, 4, 3]])
WITH_NAN = given(
    [[1, np.nan, 3, 0, 2], [np.nan, 1, 2, 3, 4], [4, 3, 2, 1, np.nan], [0, 1, 2, 3, 4]]
)
SPELLED_NORM = """m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) s = Pow(d, two)
    v = ReduceMean<axes = [-1]>(s) e = Add(v, epsilon) r = Sqrt(e) y = Div(d, r)"""


def w(*shape):
    return const(f32(*shape, within=(0.5, 2)))


CASES = [
    *(case(f"Reduce{op}", POSITIVE, [-1]) for op in SUMS),
    *(case(f"Reduce{op}", X, [0, 1], keepdims=0) for op in SUMS if op != "LogSum"),
    case("ReduceSum", X),
    case("ReduceSum", X, [2, 0], keepdims=0),
    case("ReduceSum", X, np.int64([]), noop_with_empty_axes=1),
    case("ReduceSumSquare", X, noop_with_empty_axes=1),
    case("ReduceSum", f32()),
    case("ReduceSum", f32(3, 1, 5), [1]),
    case("ReduceMean", f32(2, 1001), [1], floor=1),
    case("ReduceMean", f32(1001, 6), [0], floor=1),
    case("ReduceMean", f16(2, 999, within=(100, 200)), [1]),
    case("ReduceSum", f64(3, 99), [1], tolerance=1e-13),
    case("ReduceMax", boolean(9, 2), [1]),
    case("ReduceMin", boolean(2, 9), [0]),
    *(case(f"Reduce{op}", INFINITE, [1]) for op in ("Sum", "Max", "Min", "LogSumExp")),
    *(case(f"Reduce{op}", WITH_NAN, [1], reference=True) for op in ("Sum", "Max", "Min")),
    case("ReduceLogSumExp", MASKED, [1], floor=1),
    case("ArgMax", X),
    case("ArgMin", X, axis=-1, keepdims=0),
    case("ArgMax", f32(2, 1001), axis=1),
    case("ArgMax", INFINITE, axis=1),
    case("ArgMax", WITH_NAN, axis=1, reference=True),
    *(case(op, TIES, axis=1, select_last_index=n) for op in ("ArgMax", "ArgMin") for n in (0, 1)),
    case("Hardmax", X),
    case("Hardmax", INFINITE, axis=0),
    *(case(op, X, axis=axis) for op in ("Softmax", "LogSoftmax") for axis in (0, 1, -1)),
    case("Softmax", f32(2, 1001)),
    case("Softmax", f32(5, 1)),
    case("Softmax", f16(3, 9)),
    case("Softmax", MASKED),
    case("LogSoftmax", f32(3, 9, within=(-200, 200))),
    case("LayerNormalization", X, w(7), w(7)),
    case("LayerNormalization", OFFSET, w(5, 7), axis=2, tolerance=2e-4),
    case("LayerNormalization", X, f32(7), f32(7), epsilon=0.5, outputs=3),
    case("LayerNormalization", f16(3, 99, within=(-999, 999)), const(f16(99))),
    case("LayerNormalization", f64(3, 9), f64(9), tolerance=1e-7),
    case("LayerNormalization", X, w(7), w(7), opset=12),
    case("SimplifiedLayerNormalization", X, w(7), epsilon=0.5, opset=12),
    case("RMSNormalization", X, w(5, 7), axis=1, epsilon=0.5, opset=23),
    graph(SPELLED_NORM, x=f32(3, 9, within=(-999, 999)), two=2.0, epsilon=1e4, opset=17),
    case("InstanceNormalization", OFFSET, w(6), w(6), tolerance=2e-4),
    case("InstanceNormalization", X, f32(5), f32(5), epsilon=0.5),
    case("GroupNormalization", f32(2, 6, 5, 7), w(6), w(6), num_groups=3, epsilon=0.5),
    case("GroupNormalization", f32(2, 6, 5), w(2), w(2), num_groups=2, opset=18),
    case("BatchNormalization", X, w(5), w(5), w(5), w(5), epsilon=0.5),
    case("BatchNormalization", f32(3, 5), f32(5), f32(5), f32(5), f32(5, within=(0.5, 2))),
    case("BatchNormalization", X, w(5), w(5), w(5), w(5), training_mode=1, outputs=3),
    case("LpNormalization", X),
    case("LpNormalization", given([[0.0, 1], [0, -3]]), axis=0, p=1),
    case("MeanVarianceNormalization", f32(2, 3, 4, 5)),
]
