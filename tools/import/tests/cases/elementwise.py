# SPDX-License-Identifier: MIT
"""Element-wise operators on floats, with their awkward values, and activations."""

import numpy as np
from onnx import TensorProto
from table import boolean, case, const, f16, f32, f64, given, graph, i32, i64

EDGES = [0, -0.0, 1, -1, 0.5, -0.5, 1.5, -2.5, 2, np.inf, -np.inf, np.nan]
SIZES = np.geomspace(1e-6, 80, 150)
WIDE = given([*EDGES, *SIZES, *-SIZES], "f4")
HUGE = given([*WIDE.values, 1e4, -1e4, 1e30, -1e30, 3e38, -3e38], "f4")
FINITE = given([0, *SIZES, *-SIZES, 200, -200, 1e4, -1e4], "f4")
ANGLES = given([*WIDE.values, 1000.5, -12345.6], "f4")
COLUMN, ROW = given(np.float32(EDGES)[:, None]), given(EDGES, "f4")
RELATIVE = {"floor": 1e-30}  # small results keep their digits
ABSOLUTE = {"floor": 0.05}

HUGE_ANGLES = np.float32(np.geomspace(8000, 3e38, 500) * np.resize([1, -1], 500))

CASES = [
    *(case(name, given(HUGE_ANGLES), floor=1) for name in ("Sin", "Cos")),
    *(case(op, HUGE, **RELATIVE) for op in ("Abs", "Neg", "Ceil", "Floor", "Round", "Sqrt")),
    *(case(op, HUGE, **RELATIVE) for op in ("Exp", "Reciprocal", "Atan", "Asinh", "Erf", "Tanh")),
    *(case(op, HUGE, **RELATIVE) for op in ("Asin", "Acos", "Atanh", "Acosh", "Sinh", "Cosh")),
    *(case(op, ANGLES, floor=1e-3) for op in ("Sin", "Cos", "Tan")),
    case("Log", HUGE, **ABSOLUTE),
    case("Sign", HUGE),
    case("IsNaN", HUGE),
    case("IsInf", HUGE),
    case("IsInf", HUGE, detect_negative=0),
    case("IsInf", given(EDGES, "f2"), detect_positive=0),
    *(case(op, COLUMN, ROW) for op in ("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Equal")),
    *(case(op, COLUMN, ROW) for op in ("Less", "LessOrEqual", "Greater", "GreaterOrEqual")),
    case("Mod", COLUMN, ROW, fmod=1),
    case("Mod", f32(999, within=(-3000, 3000)), f32(999, within=(1, 9)), fmod=1),
    case("Mod", HUGE, 0.37, fmod=1),
    *(case("Pow", WIDE, power, **RELATIVE) for power in (2.0, 3.0, 0.5, -1.0, -0.5, 0.0, 2.5)),
    case("Pow", f32(9), i32(9, within=(-4, 4)), **RELATIVE),
    case("Pow", f32(9), 3),
    case("Pow", 2.0, f32(9)),
    case("Add", f32(2, 1, 5, 1), f32(3, 1, 7)),
    case("Add", f32(), f32()),
    case("Sub", const(f32(3, 1, 1)), f32(2, 3, 4, 5)),
    case("Mul", f32(5, 16, 7), const(f32(16, 7))),
    case("Div", f16(3, 7), f16(7, within=(1, 2))),
    case("Div", f64(3, 7), const(f64(7)), tolerance=1e-14),
    case("Sqrt", given(EDGES, "f8"), tolerance=1e-14),
    case("Add", f64(5), np.float64(1e-9), tolerance=1e-14),
    case("Sum", f32(3)),
    case("Sum", *[f32(3, 5)] * 7),
    case("Mean", f32(3, 1), f32(5), f32()),
    case("Max", f32(3, 1), const(f32(5)), f32(3, 5)),
    case("Where", boolean(3, 1), f32(5), -np.inf),
    case("Where", const(boolean(3, 5)), i64(3, 5), i64(1)),
    case("Not", boolean(7)),
    *(case(op, boolean(5, 3), boolean(3)) for op in ("And", "Or", "Xor", "Equal")),
    case("Cast", HUGE, to=TensorProto.BOOL),
    case("Cast", given([*HUGE.values, 65519, 65520, 2049, 2051], "f4"), to=10),
    case("Cast", given([*EDGES, 6e-8, 65504], "f2"), to=TensorProto.FLOAT, **RELATIVE),
    case("Cast", f64(7), to=TensorProto.FLOAT),
    case("Cast", boolean(7), to=TensorProto.FLOAT16),
    case("CastLike", f32(7, within=(-99, 99)), i32(1)),
    case("CastLike", const(f32(7)), f16(1)),
    graph(
        "h = Cast<to = 10>(x) y = Cast<to = 1>(h)",
        x=given([*WIDE.values, 2049, 2051], "f4"),
        **RELATIVE,
    ),
    graph("b = Cast<to = 16>(x) y = Cast<to = 1>(b)", x=WIDE, **RELATIVE),
    *(case(op, HUGE, **ABSOLUTE) for op in ("Relu", "Sigmoid", "Softplus", "LeakyRelu", "Elu")),
    *(case(op, FINITE, **ABSOLUTE) for op in ("Celu", "Selu", "Gelu", "Mish", "Softsign")),
    *(case(op, FINITE, **ABSOLUTE) for op in ("HardSigmoid", "HardSwish", "ThresholdedRelu")),
    case("Celu", FINITE, alpha=2.0, **ABSOLUTE),
    case("Elu", FINITE, alpha=0.3, **ABSOLUTE),
    case("Selu", FINITE, alpha=2.0, gamma=3.0, **ABSOLUTE),
    case("Gelu", FINITE, approximate="tanh", **ABSOLUTE),
    case("HardSigmoid", FINITE, alpha=0.5, beta=0.6, **ABSOLUTE),
    case("LeakyRelu", FINITE, alpha=-2.0, **ABSOLUTE),
    case("ThresholdedRelu", HUGE, alpha=0.5, **ABSOLUTE),
    case("Shrink", FINITE, bias=0.25, lambd=1.5, **ABSOLUTE),
    case("Swish", FINITE, alpha=1.7, opset=24, **ABSOLUTE),
    case("PRelu", f32(2, 3, 4, 5), const(f32(3, 1, 1))),
    case("Clip", HUGE, -1.0, 2.0),
    case("Clip", f32(9), None, f32()),
    case("Clip", f32(9), 1.0, -1.0),
    case("Clip", f32(9)),
]
