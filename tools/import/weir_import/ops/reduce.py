# SPDX-License-Identifier: MIT
"""The Reduce operators, global pooling, ArgMax and ArgMin."""

import math
from collections.abc import Callable, Sequence

from ..builder import Builder, Function, stored
from ..dtypes import F32, F64, I64, bounds, is_float
from ..expression import Expression, Value, call, cast, literal, load, parameter, where
from ..launch import Formula
from ..tensor import QUAD, Tensor, broadcast_shapes, positions
from . import Node, operator
from .elementwise import absolute, is_infinite, is_nan, raised
from .rows import Rows


def same(value: Expression) -> Expression:
    return value


def reduce_axes(
    builder: Builder, combine: str, axes: Sequence[int], term: Function, *inputs: Tensor
) -> Tensor:
    """Folds @term of @inputs with the GLSL function @combine. The @axes stay, with the size 1."""
    x = inputs[0].broadcast(broadcast_shapes(*(tensor.shape for tensor in inputs)))
    rows = Rows(builder, x, axes)
    shape = [1 if axis in rows.axes else size for axis, size in enumerate(x.shape)]
    dtype = term(*map(load, inputs)).dtype
    lowest, highest = bounds(dtype)
    neutral = literal({"add": 0, "multiply": 1, "maximum": lowest}.get(combine, highest), dtype)
    order = (*rows.outer, *rows.axes, *rows.inner)
    if rows.parts > 1:
        shape[rows.axes[0]] = rows.parts
    y = builder.empty(shape, dtype, order, padded=len(rows.inner) == 1, exact=True)
    if not x.count:
        return builder.map(lambda: neutral, to=y)

    launch = rows.launch("reduce", term, *inputs)
    launch.defines["COMBINE"] = combine
    launch.formulas["neutral"] = Formula((), (0,), value=neutral)
    ranks = x.rank - len(rows.inner), len(rows.inner)
    launch.formulas["result"] = stored(y.permute(order), ranks, QUAD if rows.inner else 1)
    builder.launch(launch)
    return reduce_axes(builder, combine, axes, same, y) if rows.parts > 1 else y


def widened(value: Expression) -> Expression:
    """Sums of narrow floats are kept in f32."""
    return cast(value, F32) if is_float(value.dtype) and value.dtype.itemsize < 4 else value


def mean(builder: Builder, axes: Sequence[int], term: Function, *inputs: Tensor) -> Tensor:
    """In f32, if the terms are narrower floats."""
    count = math.prod(inputs[0].shape[axis] for axis in axes)
    total = reduce_axes(builder, "add", axes, lambda *each: widened(term(*each)), *inputs)
    return builder.map(lambda total: total / parameter(count, total.dtype), total)


def _real(value: Expression) -> Expression:
    return widened(value) if is_float(value.dtype) else cast(value, F64)


def _sum_of(term: Function, finish: Function = same) -> Callable[..., Tensor]:
    def reduce(builder: Builder, axes: Sequence[int], x: Tensor) -> Tensor:
        total = reduce_axes(builder, "add", axes, lambda value: term(widened(value)), x)
        return total if finish is same else builder.map(lambda t: finish(_real(t)), total)

    return reduce


def _log_sum_exp(builder: Builder, axes: Sequence[int], x: Tensor) -> Tensor:
    def shift(largest: Expression) -> Expression:
        return where(is_infinite(_real(largest)), 0, _real(largest))

    largest = reduce_axes(builder, "maximum", axes, same, x)
    total = reduce_axes(
        builder, "add", axes, lambda x, top: call("exp", _real(x) - shift(top)), x, largest
    )
    return builder.map(lambda total, top: call("logarithm", total) + shift(top), total, largest)


_REDUCTIONS: dict[str, Callable[[Builder, Sequence[int], Tensor], Tensor]] = {
    "ReduceSum": _sum_of(same),
    "ReduceSumSquare": _sum_of(lambda x: x * x),
    "ReduceL1": _sum_of(absolute),
    "ReduceL2": _sum_of(lambda x: x * x, lambda total: call("square_root", total)),
    "ReduceLogSum": _sum_of(same, lambda total: call("logarithm", total)),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMean": lambda builder, axes, x: mean(builder, axes, same, x),
    "ReduceMax": lambda builder, axes, x: reduce_axes(builder, "maximum", axes, same, x),
    "ReduceMin": lambda builder, axes, x: reduce_axes(builder, "minimum", axes, same, x),
    "ReduceProd": lambda builder, axes, x: reduce_axes(builder, "multiply", axes, widened, x),
}


def _in_type_of(builder: Builder, y: Tensor, x: Tensor) -> Tensor:
    return y if y.dtype == x.dtype else builder.map(lambda value: cast(value, x.dtype), y)


def _without(y: Tensor, axes: Sequence[int], node: Node) -> Tensor:
    if not node.get("keepdims", 1):
        for axis in sorted({y.axis(axis) for axis in axes}, reverse=True):
            y = y.select(axis, 0)
    return y


@operator(*_REDUCTIONS)
def reduce(builder: Builder, node: Node) -> Tensor:
    x, axes = node[0], node.integers(1, "axes") or []
    if not axes and not node.get("noop_with_empty_axes"):
        axes = list(range(x.rank))
    y = _REDUCTIONS[node.operator](builder, axes, x)
    return _without(_in_type_of(builder, y, x), axes, node)


@operator("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pool(builder: Builder, node: Node) -> Tensor:
    x, p = node[0], node.get("p", 2)
    reduce = {
        "GlobalAveragePool": _REDUCTIONS["ReduceMean"],
        "GlobalMaxPool": _REDUCTIONS["ReduceMax"],
        "GlobalLpPool": _sum_of(lambda x: raised(absolute(x), p), lambda y: raised(y, 1 / p)),
    }[node.operator]
    return _in_type_of(builder, reduce(builder, range(2, x.rank), x), x)


def place_of_extreme(builder: Builder, x: Tensor, axis: int, combine: str, last: bool) -> Tensor:
    """Finds the extreme value, and then the first or the @last place that holds it."""

    def candidate(value: Expression, extreme: Expression, place: Expression) -> Expression:
        missed: Value = -1 if last else 2**31 - 1
        found = value.equals(extreme)
        return where(found | is_nan(value) if is_float(x.dtype) else found, place, missed)

    extreme = reduce_axes(builder, combine, [axis], same, x)
    places = positions(x.shape, x.axis(axis))
    return reduce_axes(
        builder, "maximum" if last else "minimum", [axis], candidate, x, extreme, places
    )


@operator("ArgMax", "ArgMin")
def arg_extreme(builder: Builder, node: Node) -> Tensor:
    axis, combine = node.get("axis", 0), "maximum" if node.operator == "ArgMax" else "minimum"
    place = place_of_extreme(builder, node[0], axis, combine, node.get("select_last_index", 0))
    return _without(builder.map(lambda place: cast(place, I64), place), [axis], node)


@operator("Hardmax")
def hardmax(builder: Builder, node: Node) -> Tensor:
    x, axis = node[0], node[0].axis(node.get("axis", -1))
    best = place_of_extreme(builder, x, axis, "maximum", last=False)
    return builder.map(lambda a, b: cast(a.equals(b), x.dtype), positions(x.shape, axis), best)
