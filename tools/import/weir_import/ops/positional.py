# SPDX-License-Identifier: MIT
"""Operators whose result at a place follows from the place's indices."""

import numpy as np

from ..builder import Builder
from ..dtypes import I32, I64, from_onnx
from ..errors import ModelError, NeedsSize, Unsupported
from ..expression import Expression, cast, clamp, parameter, where
from ..size import Ratio, Size, Varying, fits, larger, most
from ..tensor import Tensor, constant, positions
from . import Node, operator
from .gather import pick


@operator("Trilu")
def trilu(builder: Builder, node: Node) -> Tensor:
    x, far = node[0], max(map(most, node[0].shape[-2:]))

    def kept(value: Expression, row: Expression, column: Expression, k: Expression) -> Expression:
        edge = row + cast(clamp(k, parameter(-far, I64), parameter(far, I64)), I32)
        return where(column >= edge if node.get("upper", 1) else column <= edge, value, 0)

    k = builder.reshape(node.optional(1) or constant(np.zeros((), I64)), ())
    places = (positions(x.shape, x.axis(axis)) for axis in (-2, -1))
    return builder.map(kept, x, *places, k)


@operator("EyeLike", folds=False)
def eye_like(builder: Builder, node: Node) -> Tensor:
    dtype = from_onnx(node.get("dtype")) if node.get("dtype") else node[0].dtype
    (rows, columns), k = node[0].shape, node.get("k", 0)
    if isinstance(rows, int) and isinstance(columns, int):
        return constant(np.eye(rows, columns, k, dtype))
    places = (positions((rows, columns), axis) for axis in range(2))
    return builder.map(lambda row, column: cast((column - row).equals(k), dtype), *places)


def _whole(node: Node, index: int) -> Size:
    """An input of Range, which may be a float."""
    if not node[index].is_known:
        raise NeedsSize(index)
    value = node[index].array.item()
    top, bottom = vars(value).values() if isinstance(value, Ratio) else (value, 1)
    if bottom != 1 or not (isinstance(top, Varying) or top == int(top)):
        raise Unsupported("its kernel counts in fractions only to a fixed end")
    return top if isinstance(top, Varying) else int(top)


@operator("Range")
def range_operator(builder: Builder, node: Node) -> Tensor:
    """One whose inputs are constants has been folded."""
    (start, end, step), dtype = (_whole(node, index) for index in range(3)), node[0].dtype
    count = larger(-((start - end) // int(step)), 0)
    y = builder.map(
        lambda n: cast(n, dtype) * parameter(step, dtype) + parameter(start, dtype),
        positions((count,), 0),
    )
    y.storage.counting = (count, start + (count - 1) * step) if step > 0 else None
    return y


@operator("OneHot")
def one_hot(builder: Builder, node: Node) -> Tensor:
    (depth,), values = node.sizes(1), node[2]
    if not fits(1, depth) or values.shape != (2,):
        raise ModelError(
            f"it needs a positive depth and two values, not {depth} and {values.count}"
        )
    indices = node[0].insert(node.get("axis", -1), depth)

    def hot(index: Expression, place: Expression, off: Expression, on: Expression) -> Expression:
        index = cast(index, I64)
        index = where(index < 0, index + parameter(depth, I64), index)
        return where(index.equals(cast(place, I64)), on, off)

    places = positions(indices.shape, indices.axis(node.get("axis", -1)))
    return builder.map(hot, indices, places, values.select(0, 0), values.select(0, 1))


@operator("ReverseSequence")
def reverse_sequence(builder: Builder, node: Node) -> Tensor:
    x, lengths, time = node[0], node[1].insert(node.get("time_axis", 0)), node.get("time_axis", 0)
    if {time, node.get("batch_axis", 1)} != {0, 1}:
        raise ModelError("its axes of time and batch must be the first two")
    while lengths.rank < x.rank:
        lengths = lengths.insert(-1)

    def place(now: Expression, length: Expression) -> Expression:
        return where(now < cast(length, I32), cast(length, I32) - 1 - now, now)

    source = x.move(time, -1).insert(time, x.shape[time])
    return pick(builder, source, 1, place, positions(x.shape, time), lengths)
