# SPDX-License-Identifier: MIT
"""Arithmetic, comparisons, logic and casts."""

from functools import reduce

import numpy as np

from ..builder import Builder, Function
from ..dtypes import BOOL, F32, I32, I64, from_onnx, is_float
from ..expression import Expression, Scalar, call, cast, literal, maximum, minimum, where
from ..tensor import Tensor, constant
from . import Node, operator

_MAX_MULTIPLIED_POWER = 8


def absolute(x: Expression) -> Expression:
    return call("abs", x) if is_float(x.dtype) else where(x < 0, -x, x)


def is_nan(x: Expression) -> Expression:
    return call("isnan", x, dtype=BOOL)


def is_infinite(x: Expression) -> Expression:
    return call("isinf", x, dtype=BOOL)


def raised(x: Expression, exponent: float) -> Expression:
    """Small whole powers are products, which are both faster and exact."""
    if exponent == 0.5:
        return call("square_root", x)
    if exponent in range(1, _MAX_MULTIPLIED_POWER + 1):
        return reduce(lambda product, _: product * x, range(1, int(exponent)), x)
    return call("power", x, exponent)


def _power(base: Expression, exponent: Expression) -> Expression:
    if not is_float(base.dtype) and not is_float(exponent.dtype):
        common = I64 if I64.itemsize in (base.dtype.itemsize, exponent.dtype.itemsize) else I32
        return cast(call("power", cast(base, common), cast(exponent, common)), base.dtype)
    if not is_float(base.dtype):
        # The nearest whole number, if the power is that to within its own error.
        value = _power(cast(base, F32), exponent)
        nearest = call("roundEven", value)
        close = absolute(value - nearest) <= 1e-5 * absolute(nearest)
        return cast(where(close, nearest, value), base.dtype)
    if isinstance(exponent, Scalar):
        if exponent.value == 0.5:  # unlike a square root, it is defined at minus infinity
            return where(is_infinite(base), np.inf, raised(base, 0.5))
        return raised(base, float(exponent.value))
    return call("power", base, cast(exponent, base.dtype))


def _sign(x: Expression) -> Expression:
    return where(x > 0, 1, x if x.dtype.kind == "u" else where(x < 0, -1, x))


def _arc_sine(x: Expression) -> Expression:
    return call("arc_tangent", x / call("square_root", (1 - x) * (1 + x)))


def _hyperbolic_sine(x: Expression) -> Expression:
    half = 0.5 * call("exp_minus_one", absolute(x))
    return call("with_sign_of", where(half > 1e9, half, half + half / (2 * half + 1)), x)


def _area_sine(x: Expression) -> Expression:
    size = absolute(x)
    near = call("log_one_plus", size + x * x / (1 + call("square_root", 1 + x * x)))
    return call("with_sign_of", where(size > 1e9, call("logarithm", size) + np.log(2), near), x)


def _area_cosine(x: Expression) -> Expression:
    root = call("square_root", x - 1) * call("square_root", x + 1)
    return where(x > 1e9, call("logarithm", x) + np.log(2), call("log_one_plus", x - 1 + root))


def _named(function: str) -> Function:
    return lambda *values: call(function, *values)


_FUNCTIONS: dict[str, Function] = {
    "Abs": absolute,
    "Acos": lambda x: 2 * call("arc_tangent", call("square_root", (1 - x) / (1 + x))),
    "Acosh": _area_cosine,
    "Add": _named("add"),
    "And": _named("bit_and"),
    "Asin": _arc_sine,
    "Asinh": _area_sine,
    "Atan": _named("arc_tangent"),
    "Atanh": lambda x: 0.5 * (call("log_one_plus", x) - call("log_one_plus", -x)),
    "BitwiseAnd": _named("bit_and"),
    "BitwiseNot": _named("bit_not"),
    "BitwiseOr": _named("bit_or"),
    "BitwiseXor": _named("bit_xor"),
    "Ceil": _named("ceil"),
    "Cos": _named("cosine"),
    "Cosh": lambda x: 0.5 * call("exp", x) + 0.5 * call("exp", -x),
    "Div": _named("divide"),
    "Equal": lambda a, b: a.equals(b),
    "Erf": _named("error_function"),
    "Exp": _named("exp"),
    "Floor": _named("floor"),
    "Greater": lambda a, b: a > b,
    "GreaterOrEqual": lambda a, b: a >= b,
    "IsNaN": is_nan,
    "Less": lambda a, b: a < b,
    "LessOrEqual": lambda a, b: a <= b,
    "Log": _named("logarithm"),
    "Mul": _named("multiply"),
    "Neg": _named("negate"),
    "Not": _named("bit_not"),
    "Or": _named("bit_or"),
    "Pow": _power,
    "Reciprocal": lambda x: 1 / x,
    "Round": _named("roundEven"),
    "Sign": _sign,
    "Sin": _named("sine"),
    "Sinh": _hyperbolic_sine,
    "Sqrt": _named("square_root"),
    "Sub": _named("subtract"),
    "Tan": lambda x: call("sine", x) / call("cosine", x),
    "Tanh": _named("hyperbolic_tangent"),
    "Where": where,
    "Xor": _named("bit_xor"),
}


@operator(*_FUNCTIONS)
def elementwise(builder: Builder, node: Node) -> Tensor:
    y = builder.map(_FUNCTIONS[node.operator], *node.inputs)
    # Positions are a Range plus an offset, and a Gather checks them against its table.
    for x, offset in (node.inputs, node.inputs[::-1]) if node.operator == "Add" else ():
        if x.last_count is not None and offset.is_known and offset.count == 1 and x.dtype == I64:
            y.storage.counting = y.count, x.last_count + offset.array.item()
    return y


@operator("Sum", "Mean", "Max", "Min")
def variadic(builder: Builder, node: Node) -> Tensor:
    combine = {"Max": maximum, "Min": minimum}.get(node.operator, _named("add"))
    y: Tensor = reduce(lambda a, b: builder.map(combine, a, b), node.inputs)
    return builder.map(lambda y: y / len(node.inputs), y) if node.operator == "Mean" else y


@operator("Mod")
def modulo(builder: Builder, node: Node) -> Tensor:
    def floored(a: Expression, b: Expression) -> Expression:
        rest = call("remainder", a, b)
        return where(rest.equals(0) | (rest < 0).equals(b < 0), rest, rest + b)

    return builder.map(_named("remainder") if node.get("fmod") else floored, node[0], node[1])


@operator("BitShift")
def bit_shift(builder: Builder, node: Node) -> Tensor:
    return builder.map(_named(f"shift_{node.get('direction').lower()}"), node[0], node[1])


@operator("IsInf")
def is_inf(builder: Builder, node: Node) -> Tensor:
    def detected(x: Expression) -> Expression:
        signs = (literal(node.get(f"detect_{sign}", 1), BOOL) for sign in ("negative", "positive"))
        return is_infinite(x) & where(x < 0, *signs)

    return builder.map(detected, node[0])


@operator("Cast", "CastLike")
def cast_operator(builder: Builder, node: Node) -> Tensor:
    x = node[0]
    dtype = from_onnx(node.get("to")) if node.operator == "Cast" else node[1].dtype
    if x.is_constant:  # CastLike's other input is not
        return constant(x.array.astype(dtype))
    return x if x.dtype == dtype else builder.map(lambda value: cast(value, dtype), x)
