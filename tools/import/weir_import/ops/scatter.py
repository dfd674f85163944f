# SPDX-License-Identifier: MIT
"""
ScatterElements, ScatterND, TensorScatter and MaxUnpool. Updates are sorted by their place, so those
that share one are applied in their order, by one invocation. One that is out of range is dropped.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..builder import Builder, Function, stored
from ..dtypes import BOOL, I32, I64, U64, is_float
from ..errors import ModelError
from ..expression import Expression, Load, call, cast, literal, parameter, vector_type, where
from ..launch import Formula, Launch, Operand, Ranks
from ..size import Size, fits, fixed, most, shapes_agree, varies
from ..tensor import QUAD, Tensor, constant, divide_up, positions
from . import Lowering, Node, operator
from .convert import as_type, at_least_32_bits
from .gather import check_indices
from .reduce import widened
from .sort import sorted_places
from .window import per_axis

_BLOCK = 2048  # sorted updates; with more, each block's are combined first
_COMBINES = {"add": "add", "mul": "multiply", "max": "maximum", "min": "minimum"}
_BOOL_COMBINES = {"add": "maximum", "multiply": "minimum"}


def _flat_places(builder: Builder, sizes: Sequence[Size], indices: Sequence[Tensor]) -> Tensor:
    """One index for each of @sizes becomes one in all, which is -1 if any is out of range."""
    for each, size in zip(indices, sizes, strict=True):
        check_indices(each, size)
    if all(each.is_constant for each in indices) and not varies(sizes):
        places = np.ravel_multi_index([each.array for each in indices], fixed(sizes), "wrap")
        return constant(np.asarray(places, I32))

    def place(*values: Expression) -> Expression:
        flat: Expression = literal(0, I32)
        for index, size in zip(values, sizes, strict=True):
            limit = parameter(size, index.dtype)
            index = where(index < 0, index + limit, index)
            inside = (flat >= 0) & (index >= 0) & (index < limit)
            flat = where(inside, flat * parameter(size, I32) + cast(index, I32), -1)
        return flat

    return builder.map(place, *indices)


def _launch(
    mode: str, combine: str, places: Tensor, order: Tensor, updates: Tensor, size: Size
) -> Launch:
    """All but where it stores. @updates is [row axes, update, column axes]."""
    rows, count = math.prod(places.shape[:-1]), places.shape[-1]
    ranks, quads = (places.rank - 1, 1), divide_up(math.prod(updates.shape[places.rank :]), QUAD)
    launch = Launch(
        "scatter",
        inputs={"updates": Operand(updates, (*ranks, updates.rank - places.rank))},
        formulas={
            "place_of": Formula(places.shape, ranks, width=1, value=Load(places)),
            "order": Formula(order.shape, ranks, width=1, value=Load(order)),
        },
        defines={"MODE": mode, "COMBINE": combine, "VALUE": vector_type(updates.dtype)},
        sizes={"rows": rows, "count": count, "quads": quads, "places": size, "block": _BLOCK},
        work=128 * rows * count * quads * QUAD,
        iterations=max(_BLOCK, most(count) // _BLOCK + 1) if combine else 0,
    )
    launch.cover(rows * count * quads)
    return launch


def _update(
    builder: Builder,
    x: Tensor,
    y: Tensor,
    places: Tensor,
    updates: Tensor,
    combine: str = "",
    distinct: bool = False,
) -> None:
    """
    @y, which is a copy of @x so far, is [row axes, place axes, column axes]. @places is
    [row axes, update], and @updates is [row axes, update, column axes].
    """
    if not updates.count or not y.count:
        return
    row_rank, column_rank = places.rank - 1, updates.rank - places.rank
    ranks: Ranks = row_rank, y.rank - row_rank - column_rank, column_rank
    size = math.prod(y.shape[row_rank : y.rank - column_rank])
    if distinct:
        order = positions(places.shape, row_rank)
    elif places.is_constant:
        order = constant(np.argsort(places.array, kind="stable").astype(I32))
    else:
        order = sorted_places(builder, places, places.shape[-1])

    mode = "ADD_EACH" if combine else "REPLACE"
    if combine and most(places.shape[-1]) > _BLOCK:
        launch = _launch("SUBTOTAL", combine, places, order, updates, size)
        mode, updates = "ADD_SUBTOTALS", builder.empty(updates.shape, updates.dtype, exact=True)
        launch.formulas["result"] = stored(updates, (row_rank, 1, column_rank))
        builder.launch(launch)
    launch = _launch(mode, combine, places, order, updates, size)
    launch.outputs["y"] = Operand(y, ranks)
    if combine:
        launch.inputs["x"] = Operand(x, ranks)
    builder.launch(launch)


def _copy_of(builder: Builder, x: Tensor) -> Tensor:
    """This is no map: what was fused with one would see the values from before the update."""
    return builder.overwrite(x, builder.like(x, x.shape, x.dtype, exact=True))


def _operands(builder: Builder, node: Node) -> tuple[Tensor, Tensor, str]:
    """The data, the updates, and the function that combines them, if any does."""
    reduction = node.get("reduction", "none")
    if reduction == "none":
        return node[0], node[2], ""
    if reduction not in _COMBINES:
        raise ModelError(f"{reduction!r} is no reduction")
    combine = _COMBINES[reduction]
    combine = _BOOL_COMBINES.get(combine, combine) if node[0].dtype == BOOL else combine
    return at_least_32_bits(builder, node[0]), at_least_32_bits(builder, node[2]), combine


def _mean(builder: Builder, node: Node, scatter: Lowering) -> Tensor:
    """Of each element and its updates. Integers round down."""
    dtype = node[0].dtype

    def total(term: Function) -> Tensor:
        x, updates = (builder.map(term, node[index]) for index in (0, 2))
        attributes = node.attributes | {"reduction": "add"}
        adding = replace(node, inputs=[x, node[1], updates], attributes=attributes)
        summed: Tensor = scatter(builder, adding)
        return summed

    counts = total(lambda _: literal(1, I32))
    if is_float(dtype):
        return builder.map(lambda a, n: cast(a / cast(n, a.dtype), dtype), total(widened), counts)

    # The halves are summed apart, so that neither sum overflows.
    wide = U64 if dtype == U64 else I64

    def divided(high: Expression, low: Expression, count: Expression) -> Expression:
        count = cast(count, I64)
        whole = where(high < 0, high - count + 1, high) / count
        return cast(whole * 2**32 + ((high - whole * count) * 2**32 + low) / count, dtype)

    highs = total(lambda x: cast(call("shift_right", cast(x, wide), 32), I64))
    return builder.map(divided, highs, total(lambda x: cast(x, I64) & 2**32 - 1), counts)


@operator("ScatterElements")
def scatter_elements(builder: Builder, node: Node) -> Tensor:
    if node.get("reduction") == "mean":
        return _mean(builder, node, scatter_elements)
    (x, updates, combine), indices = _operands(builder, node), node[1]
    axis, y = x.axis(node.get("axis", 0)), _copy_of(builder, x)
    others = [other for other in range(x.rank) if other != axis]
    suits = shapes_agree(indices.shape, updates.shape) and indices.rank == x.rank
    if not suits or not all(fits(indices.shape[other], x.shape[other]) for other in others):
        raise ModelError(f"indices of the shape {[*indices.shape]} do not suit its other inputs")
    if not indices.count:
        return node[0]

    # Where the indices are only repeated along an axis, one sort serves all of it.
    rows = [other for other in others if indices.strides[other]]
    order = *rows, axis, *(other for other in others if other not in rows)
    source, target = x, y
    for other in others:
        source, target = (t.slice(other, 0, indices.shape[other]) for t in (source, target))
    indices = indices.permute(order)
    while indices.rank > len(rows) + 1:
        indices = indices.select(-1, 0)
    places = _flat_places(builder, [x.shape[axis]], [indices])
    source, target, updates = (tensor.permute(order) for tensor in (source, target, updates))
    _update(builder, source, target, places, updates, combine)
    return as_type(builder, y, node[0].dtype)


@operator("ScatterND")
def scatter_nd(builder: Builder, node: Node) -> Tensor:
    if node.get("reduction") == "mean":
        return _mean(builder, node, scatter_nd)
    (x, updates, combine), indices = _operands(builder, node), node[1]
    tuples, picked = indices.shape[:-1], int(indices.shape[-1])
    if picked > x.rank or not shapes_agree(updates.shape, (*tuples, *x.shape[picked:])):
        raise ModelError(f"indices of the shape {[*indices.shape]} do not suit its other inputs")
    if not updates.count:
        return node[0]
    count, y = math.prod(tuples), _copy_of(builder, x)
    places = constant(np.zeros((), I32)).broadcast([count])
    if picked:
        columns = [indices.select(-1, index) for index in range(picked)]
        places = builder.reshape(_flat_places(builder, x.shape[:picked], columns), [count])
    _update(builder, x, y, places, builder.reshape(updates, (count, *x.shape[picked:])), combine)
    return as_type(builder, y, node[0].dtype)


@operator("TensorScatter")
def tensor_scatter(builder: Builder, node: Node) -> Tensor:
    x, updates, axis = node[0], node[1], node[0].axis(node.get("axis", -2))
    size, count = x.shape[axis], updates.shape[axis]
    if (
        not axis
        or not fits(count, size)
        or not shapes_agree(updates.shape, x.slice(axis, 0, count).shape)
    ):
        raise ModelError(f"an update of the shape {[*updates.shape]} does not suit {[*x.shape]}")

    def place(start: Expression, step: Expression) -> Expression:
        index, limit = start + cast(step, I64), parameter(size, I64)
        if node.get("mode") == "circular":
            index = call("remainder", index, limit)
            index = where(index < 0, index + limit, index)
        return where((index >= 0) & (index < limit), cast(index, I32), -1)

    starts = (node.optional(2) or constant(np.zeros(1, I64))).insert(1)
    places, y = builder.map(place, starts, positions((x.shape[0], count), 1)), _copy_of(builder, x)
    _update(builder, x, y.move(axis, 1), places, updates.move(axis, 1), distinct=True)
    return y


@operator("MaxUnpool")
def max_unpool(builder: Builder, node: Node) -> Tensor:
    x, indices, rank = node[0], node[1], node[0].rank - 2
    strides, pads = per_axis(node, "strides", rank, 1), per_axis(node, "pads", 2 * rank, 0)
    sizes = [
        (x.shape[2 + axis] - 1) * strides[axis] + taps - pads[axis] - pads[rank + axis]
        for axis, taps in enumerate(node.get("kernel_shape"))
    ]
    shape = node.sizes(2) or [*x.shape[:2], *sizes]
    if not shapes_agree(indices.shape, x.shape):
        raise ModelError(f"indices of the shape {[*indices.shape]} do not suit {[*x.shape]}")
    y = builder.map(lambda: literal(0, x.dtype), to=builder.empty(shape, x.dtype, exact=True))
    places = builder.reshape(_flat_places(builder, [y.count], [indices]), [x.count])
    _update(builder, y, y, places, builder.reshape(x, [x.count]))
    return y
