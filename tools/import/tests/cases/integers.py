# SPDX-License-Identifier: MIT
"""Every integer type over its whole range, exactly, on a device that has only 32-bit types."""

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype
from table import INTEGERS, case, const, f32, given, graph, i32, i64, tensor

# Several operators to a line, which then share a kernel or two.
ARITHMETIC = "s = Add(a, b) d = Sub(a, b) p = Mul(a, b) m = Abs(a) g = Sign(a)"
ORDER = "l = Less(a, b) g = GreaterOrEqual(a, b) e = Equal(a, b) hi = Max(a, b) lo = Min(a, b)"
BITS = "n = BitwiseNot(a) c = BitwiseAnd(n, b) d = BitwiseOr(n, b) e = BitwiseXor(a, b)"
DIVISION = "q = Div(a, b) r = Mod(a, b)"
SHIFTS = 'l = BitShift<direction = "LEFT">(a, b) r = BitShift<direction = "RIGHT">(a, b)'
EXTREMES = "hi = ReduceMax(a, axes) lo = ReduceMin(a, axes) at = ArgMax<axis = 1>(a)"
TARGETS = [*INTEGERS, "?", "f4"]
CASTS = " ".join(
    f"y{n} = Cast<to = {np_dtype_to_tensor_dtype(np.dtype(to))}>(a)" for n, to in enumerate(TARGETS)
)
CAST = " ".join(f"y{n}" for n in range(len(TARGETS)))


def divisors(dtype):
    """Neither 0 nor -1, on which processors trap."""
    values = tensor(dtype, 23).draw(np.random.default_rng(0))
    return given(np.where((values == 0) | (values == np.array(-1).astype(dtype)), 3, values), dtype)


def lines(t):
    a, b, info = tensor(t, 19, 1), tensor(t, 23), np.iinfo(t)
    reals = f32(99, within=(0.999 * info.min, 0.999 * info.max))
    yield graph(ARITHMETIC, "s d p m g", a=a, b=b)
    yield graph(ORDER, "l g e hi lo", a=a, b=b, reference=True)
    yield graph(BITS, "c d e", a=a, b=const(b))
    yield graph(DIVISION, "q r", a=a, b=divisors(t))
    yield graph(CASTS, CAST, a=tensor(t, 99), floor=1)
    if info.bits != 16:
        yield graph(EXTREMES, "hi lo at", a=tensor(t, 5, 37), axes=[1], reference=True)
    yield case("Cast", reals, to=np_dtype_to_tensor_dtype(np.dtype(t)))
    yield case("Clip", b, np.array(info.min // 2 + 1, t), np.array(info.max - 1, t))
    if info.min:
        yield case("Neg", b)
    else:
        yield graph(SHIFTS, "l r", a=a, b=given(range(info.bits), t))


CASES = [
    *(line for dtype in INTEGERS for line in lines(dtype)),
    case("Mod", i32(19, 1), divisors("i4"), fmod=1),
    case("Mod", i64(19, 1, within=(-(2**52), 2**52)), given([3, -7, 2**40], "i8"), fmod=1),
    case("Relu", tensor("i1", 9)),
    case("Pow", i32(19, within=(-20, 20)), i32(19, within=(0, 7))),
    case("Pow", i32(999, within=(-3, 3)), given(np.arange(999) // 4 % 19, "i4")),
    case("Pow", i64(999, within=(-2, 2)), given(np.arange(999) // 4 % 50, "i8")),
    case("Pow", i64(19, within=(-99, 99)), 7),
    case("Pow", i64(19, within=(-3000, 3000)), 2.0),
    case("Pow", i32(19, within=(0, 9999)), 0.5),
    case("Pow", given([1, -1, -1, 2, -5], "i8"), [-3, -3, -2, -1, -2]),
    case("ReduceSum", i64(3, 99), [1], reference=True),
    case("ReduceSum", i32(99, 3), [0], reference=True),
    case("ReduceProd", i64(3, 9), [1], reference=True),
    case("ReduceMean", i32(5, 9, within=(-999, 999)), [1]),
    case("ReduceL1", i64(5, 9, within=(-(2**40), 2**40)), [1]),
    case("ReduceL2", i32(5, 9, within=(-99, 99)), [1]),
    case("MatMul", i32(3, 7), i32(7, 5)),
    case("MatMul", i64(2, 3, 7), const(i64(7, 5))),
    case("MatMul", tensor("u4", 7), tensor("u4", 7, 5)),
]
