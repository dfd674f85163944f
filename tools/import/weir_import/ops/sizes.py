# SPDX-License-Identifier: MIT
"""
Computes on import what a graph works out from its shapes, where those vary. The elements are sizes,
and floats that came from sizes are exact ratios. What cannot be decided here runs on the device.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from ..builder import Builder
from ..dtypes import BOOL, F32, F64, I32, I64, Array, from_onnx
from ..size import Ratio, Size, Varies, Varying, bounds, larger, smaller
from ..tensor import Tensor
from . import Node

_MAX_COUNT = 64  # shapes are shorter
_EXACT = 2**24  # integers up to here are floats too


class _Inexact(Exception):
    """Floats would round otherwise than the ratio does."""


def _ratio(value: Any) -> Ratio:
    if isinstance(value, Ratio | Varying):
        return value if isinstance(value, Ratio) else Ratio(value, 1)
    if not math.isfinite(value):
        raise _Inexact
    return Ratio(*Fraction(value).as_integer_ratio())


def _is_float(ratio: Ratio) -> bool:
    """Whether f32 holds it exactly."""
    return ratio.denominator.bit_count() == 1 and max(map(abs, bounds(ratio.numerator))) <= _EXACT


def _of_floats(
    function: Callable[[Size, int, Size, int], tuple[Size, Size]],
) -> Callable[..., Ratio]:
    """The result may be rounded once. That leaves its floor alone, but nothing more is exact."""

    def apply(*values: Any) -> Ratio:
        a, b = map(_ratio, values)
        top, bottom = function(a.numerator, a.denominator, b.numerator, b.denominator)
        if isinstance(bottom, Varying) or bottom <= 0 or not (_is_float(a) and _is_float(b)):
            raise _Inexact
        if not _is_float(Ratio(top, 1)):
            raise _Inexact
        return Ratio(top, bottom)

    return apply


def _truncated(a: Size, b: Size) -> Size:
    if b == 0:
        raise _Inexact
    return _sign(a) * _sign(b) * (a * _sign(a) // (b * _sign(b)))


def _sign(a: Size) -> int:
    return 1 if a >= 0 else -1


def _equal(a: Size, b: Size) -> bool:
    low, high = bounds(a - b)
    return low <= 0 <= high and a <= b <= a


def _floor(value: Any) -> Ratio:
    return Ratio(_ratio(value).numerator // _ratio(value).denominator, 1)


def _ceil(value: Any) -> Ratio:
    return Ratio(-(-_ratio(value).numerator // _ratio(value).denominator), 1)


_INTEGERS: dict[str, Callable[..., Any]] = {
    "Abs": lambda a: larger(a, -a),
    "Add": operator.add,
    "Clip": lambda a, low=None, high=None: smaller(
        raised := a if low is None else larger(a, low), raised if high is None else high
    ),
    "Div": _truncated,
    "Max": lambda *each: reduce(larger, each),
    "Min": lambda *each: reduce(smaller, each),
    "Mod": lambda a, b: a - b * (a // b),
    "Mul": operator.mul,
    "Neg": operator.neg,
    "Sub": operator.sub,
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "Equal": _equal,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
}
_FLOATS: dict[str, Callable[..., Any]] = {
    "Add": _of_floats(lambda a, m, b, n: (a * n + b * m, m * n)),
    "Ceil": _ceil,
    "Div": _of_floats(lambda a, m, b, n: (a * n, m * b)),
    "Floor": _floor,
    "Mul": _of_floats(lambda a, m, b, n: (a * b, m * n)),
    "Sub": _of_floats(lambda a, m, b, n: (a * n - b * m, m * n)),
}


def _each(function: Callable[..., Any], *arrays: Array | None) -> Array:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def _cast(values: Array, node: Node) -> tuple[Array, Any] | None:
    dtype = from_onnx(node.get("to"))
    if dtype in (F32, F64):
        ratios = _each(_ratio, values)
        return (ratios, dtype) if all(map(_is_float, ratios.flat)) else None
    if dtype not in (I32, I64):
        return None
    whole = _each(lambda v: _truncated(_ratio(v).numerator, _ratio(v).denominator), values)
    inside = all(abs(end) <= np.iinfo(dtype).max for size in whole.flat for end in bounds(size))
    return (whole, dtype) if inside else None


def _compute(node: Node, arrays: list[Any]) -> tuple[Array, Any] | None:
    name, dtype, first = node.operator, node[0].dtype, arrays[0]
    if name == "Cast":
        return _cast(first, node)
    if name == "Concat":
        return np.concatenate(arrays, node.get("axis")), dtype
    if name == "Gather" and node[1].is_constant:
        return np.asarray(np.take(first, node[1].array, node.get("axis", 0)), object), dtype
    if name == "Where" and node[0].is_constant:
        return np.where(node[0].array, *arrays[1:]), node[1].dtype
    if dtype in (F32, F64):
        return (_each(_FLOATS[name], *arrays), dtype) if name in _FLOATS else None
    if dtype not in (I32, I64) or node.get("fmod"):
        return None
    if name in _COMPARISONS:
        return _each(_COMPARISONS[name], *arrays), BOOL
    folds = {"ReduceProd": "Mul", "ReduceSum": "Add", "ReduceMax": "Max", "ReduceMin": "Min"}
    if name in folds and first.ndim == 1 and first.size and not node.get("noop_with_empty_axes"):
        total = np.array([reduce(_INTEGERS[folds[name]], first)], object)
        return total if node.get("keepdims", 1) else total.reshape(()), dtype
    return (_each(_INTEGERS[name], *arrays), dtype) if name in _INTEGERS else None


def from_sizes(builder: Builder, node: Node) -> Tensor | None:
    """The output of a node whose inputs are all known, if that can be known too."""
    if any(tensor and tensor.count > _MAX_COUNT for tensor in node.inputs):
        return None
    try:
        found = _compute(node, [t and t.array.astype(object) for t in node.inputs])
    except (Varies, _Inexact):
        return None
    return builder.known(*found) if found else None
