# SPDX-License-Identifier: MIT
"""Volumes, empty tensors, doubles, and Gemm on what is no matrix."""

import numpy as np
from table import case, const, f32, f64, given

WIDE = given([1e-300, 1e-9, 0.2, 0.9, 1.1, 30, 700, 1e300, np.inf, 0, -0.3, -5, -800, np.nan], "f8")

CASES = [
    case("Conv", f32(2, 3, 5, 6, 7), const(f32(4, 3, 3, 2, 3)), f32(4), pads=[1, 0, 1, 2, 1, 0]),
    case("Conv", f32(1, 4, 7, 4, 5), f32(6, 2, 2, 3, 1), group=2, dilations=[2, 1, 1]),
    case("Conv", f32(1, 2, 6, 5, 4), f32(3, 2, 3, 3, 3), strides=[2, 1, 2], auto_pad="SAME_LOWER"),
    case(
        "ConvTranspose",
        *(f32(2, 4, 3, 4, 2), const(f32(4, 3, 3, 2, 2)), f32(6)),
        group=2,
        strides=[2, 1, 3],
        pads=[1, 0, 0, 0, 1, 0],
        output_padding=[1, 0, 2],
    ),
    case("Concat", f32(2, 0), f32(2, 3), axis=1),
    case("Neg", f32(0, 3)),
    case("Gemm", f32(5), f32(5, 3), f32(3), transA=1, opset=29),
    case("Gemm", f32(2, 5, 4), f32(3, 5), f32(4, 1), transA=1, transB=1, opset=29),
    *(case(name, WIDE, tolerance=1e-14, floor=0) for name in ("Exp", "Log", "Tanh")),
    *(case(name, WIDE, tolerance=1e-14, floor=0, opset=29) for name in ("Expm1", "Log1p")),
    case("Sigmoid", f64(9), tolerance=1e-14),
    case("Mod", given(1.7 ** (np.arange(999) * 37 % 301)), f64(999), fmod=1, tolerance=1e-16),
    case("Mod", WIDE, f64(3, 1), fmod=1, tolerance=1e-16, floor=0),
]
