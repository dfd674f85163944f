# SPDX-License-Identifier: MIT
"""
NonZero, Compress and Unique. Each counts first, and finds its elements only once the plan has
checked that count, so a result that is too long is never written.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..builder import Builder
from ..dtypes import BOOL, I32, I64
from ..errors import ModelError, Unsupported
from ..expression import Expression, call, cast, literal, parameter
from ..size import Size, larger, most, smaller
from ..tensor import Tensor, constant, positions
from . import Node, operator
from .cumulative import accumulate
from .gather import take
from .reduce import reduce_axes
from .search import first_above
from .sort import sorted_places

_MAX_COLUMNS = 64  # of the slices that Unique compares, which it sorts once for each


def _totals(builder: Builder, x: Tensor) -> Tensor:
    """How many of @x's elements that are not zero lie before each, and before its end."""

    def count() -> Tensor:
        ones = builder.empty(x.shape, I32)
        builder.map(lambda value: cast(cast(value, BOOL), I32), x, to=ones)
        totals = builder.empty([x.count + 1], I32)
        builder.map(lambda: literal(0, I32), to=totals.slice(0, 0, 1))
        flat = builder.reshape(ones, [x.count])
        accumulate(builder, "add", "INCLUSIVE", flat, totals.slice(0, 1, x.count))
        return totals

    # Exporters repeat a NonZero for each use of a mask, and each count is a wait for the device.
    return builder.once_a_run(("totals", x.broadcast(x.shape)), count)


def true_places(builder: Builder, node: Node, x: Tensor) -> Tensor:
    """The flat places of the elements of @x that are not zero."""
    if x.is_constant:
        return constant(np.flatnonzero(x.array).astype(I32))
    if not most(x.count):
        return builder.empty([0], I32)
    totals = _totals(builder, x)
    count = node.measure(totals.select(0, x.count), most(x.count))

    def search() -> Tensor:
        return first_above(builder, totals.slice(0, 1, x.count).insert(0), positions((1, count), 1))

    return builder.once_a_run(("places", totals, count), search).select(0, 0)


def unravel(builder: Builder, places: Tensor, shape: Sequence[Size], to: Tensor) -> None:
    """Fills @to, which is [axis, place], with the indices of flat @places in @shape."""
    for axis, size in enumerate(shape):
        step, size = larger(math.prod(shape[axis + 1 :]), 1), larger(size, 1)

        def index(place: Expression, step: Size = step, size: Size = size) -> Expression:
            return cast(call("remainder", place / parameter(step, I32), parameter(size, I32)), I64)

        builder.map(index, places, to=to.select(0, axis))


@operator("NonZero")
def non_zero(builder: Builder, node: Node) -> Tensor:
    places, shape = true_places(builder, node, node[0]), node[0].shape or (1,)

    def indices() -> Tensor:
        y = builder.empty((len(shape), places.count), I64)
        unravel(builder, places, shape, y)
        return y

    return builder.once_a_run(("indices", places, shape), indices)


def _along_axis(builder: Builder, node: Node) -> tuple[Tensor, int]:
    """The input, which is flat unless the node names an axis."""
    x, axis = node[0], node.get("axis")
    return (builder.reshape(x, [x.count]), 0) if axis is None else (x, x.axis(axis))


@operator("Compress")
def compress(builder: Builder, node: Node) -> Tensor:
    (x, axis), condition = _along_axis(builder, node), node[1]
    if condition.rank != 1:
        raise ModelError(f"its condition has the shape {[*condition.shape]}, and not one axis")
    condition = condition.slice(0, 0, smaller(condition.count, x.shape[axis]))
    return take(builder, x, true_places(builder, node, condition), axis)


def _sorted_rows(builder: Builder, rows: Tensor) -> Tensor:
    """Their places in a dictionary's order. Equal ones keep theirs."""
    count, columns = rows.shape[0], int(rows.shape[1])
    if columns > _MAX_COLUMNS:
        raise Unsupported(f"its kernel compares slices of at most {_MAX_COLUMNS} elements")
    order = builder.map(lambda place: place, positions([count], 0))
    for column in reversed(range(columns)):
        keys = take(builder, rows.select(1, column), order, 0)
        order = take(builder, order, _order_of(builder, keys), 0)
    return order


def _order_of(builder: Builder, x: Tensor) -> Tensor:
    """For a permutation, that is its inverse."""
    keys = builder.map(lambda value: cast(value, I32), x) if x.dtype == BOOL else x
    return sorted_places(builder, keys, x.count)


@operator("Unique")
def unique(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    x, axis = _along_axis(builder, node)
    count, others = x.shape[axis], x.shape[:axis] + x.shape[axis + 1 :]
    if not most(count):
        return x, *[builder.empty([0], I64)] * 3
    rows = builder.reshape(x.move(axis, 0), (count, math.prod(others)))
    order = _sorted_rows(builder, rows)

    def differs(a: Expression, b: Expression) -> Expression:
        return cast(~a.equals(b), I32)

    # A group of equal rows begins where one differs from the one before it.
    rows, ranks = take(builder, rows, order, 0), positions([count], 0)
    before = take(builder, rows, builder.map(lambda n: call("maximum", n - 1, 0), ranks), 0)
    changes = reduce_axes(builder, "add", [1], differs, rows, before).select(1, 0)
    begins = builder.map(lambda n, rank: (n > 0) | rank.equals(0), changes, ranks)
    starts, totals = true_places(builder, node, begins), _totals(builder, begins)

    groups = builder.map(lambda total: total - 1, totals.slice(0, 1, count))
    inverse = take(builder, groups, _order_of(builder, order), 0)
    firsts, numbers = take(builder, order, starts, 0), positions((1, starts.count), 1)
    ends = first_above(builder, groups.insert(0), numbers).select(0, 0)
    counts = builder.map(lambda end, start: end - start, ends, starts)
    if not node.get("sorted", 1):
        as_met = _order_of(builder, firsts)
        firsts, counts = take(builder, firsts, as_met, 0), take(builder, counts, as_met, 0)
        inverse = take(builder, _order_of(builder, as_met), inverse, 0)
    wide = (builder.map(lambda n: cast(n, I64), each) for each in (firsts, inverse, counts))
    return take(builder, x, firsts, axis), *wide
