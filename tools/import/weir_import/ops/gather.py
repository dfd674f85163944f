# SPDX-License-Identifier: MIT
"""Gather, GatherElements and GatherND. An index that is out of range takes the nearest element."""

import math
from collections.abc import Sequence
from itertools import pairwise

from ..builder import Builder, Function, stored
from ..dtypes import I32
from ..errors import ModelError
from ..expression import Expression, cast, load, parameter, vector_type, where
from ..launch import Formula, Launch, Operand
from ..size import Size, always_fits, fits, most
from ..tensor import QUAD, Tensor, divide_up
from . import Node, operator
from .packing import pieces


def from_front(index: Expression, size: Size) -> Expression:
    """An ONNX index, which counts from the end if it is negative."""
    index = cast(index, I32)
    return where(index < 0, index + parameter(size, I32), index)


def flat_place(sizes: Sequence[Size]) -> Function:
    """The function that makes one index of one for each of @sizes."""

    def place(*indices: Expression) -> Expression:
        flat = from_front(indices[0], sizes[0])
        for index, size in zip(indices[1:], sizes[1:], strict=True):
            flat = flat * parameter(size, I32) + from_front(index, size)
        return flat

    return place


def check_indices(indices: Tensor, size: Size) -> None:
    if (last := indices.last_count) is not None and not fits(last + 1, size):
        raise ModelError(f"its index {last} is outside an axis of {size}")
    if indices.is_constant and indices.count:
        for index in indices.array.min(), indices.array.max():
            if not fits(int(index) + 1 if index >= 0 else -int(index), size):
                raise ModelError(f"its index {index} is outside an axis of {size}")


def pick(builder: Builder, x: Tensor, picked: int, place: Function, *indices: Tensor) -> Tensor:
    """
    The last @picked axes of @x are those to pick from, and the others are the result's.
    @place gives the flat index there, from the elements of @indices.
    """
    shape = x.shape[:-picked]
    if not shape:
        return pick(builder, x.insert(0), picked, place, *indices).select(0, 0)
    y = builder.empty(shape, x.dtype)
    columns = max((axis for axis, size in enumerate(shape) if most(size) > 1), default=0)
    ranks = columns, len(shape) - columns
    indices = tuple(tensor.broadcast(shape) for tensor in indices)
    whole_quads = not any(tensor.strides[columns] for tensor in indices)
    order = *range(columns), *range(len(shape), x.rank), *range(columns, len(shape))
    rows, quads = math.prod(shape[:columns]), divide_up(shape[columns], QUAD)
    source = Operand(x.permute(order), (ranks[0], picked, ranks[1]), QUAD if whole_quads else 1)
    launch = Launch(
        "gather",
        inputs={"x": source},
        formulas={
            "place": Formula(shape, ranks, value=place(*map(load, indices))),
            "result": stored(y, ranks),
        },
        defines={"VALUE": vector_type(x.dtype), "WHOLE_QUADS": whole_quads},
        sizes={
            "rows": rows,
            "quads": quads,
            "columns": shape[columns],
            "places": math.prod(x.shape[-picked:]),
        },
        work=64 * y.count,
    )
    launch.cover(rows * quads)
    builder.launch(launch)
    return y


def take(builder: Builder, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    axis = x.axis(axis)
    size = x.shape[axis]
    check_indices(indices, size)
    if indices.is_known and indices.rank <= 1 and indices.count:
        places = [n + size if most(n) < 0 else n for n in indices.array.ravel().tolist()]
        step, *others = {b - a for a, b in pairwise(places)} or {1}
        inside = all(
            always_fits(0, n) and always_fits(n + 1, size) for n in places[:: len(places) - 1 or 1]
        )
        if not others and isinstance(step, int) and (inside or indices.is_constant):
            part = x.slice(axis, places[0], len(places), step)
            return part if indices.rank else part.select(axis, 0)

    source = x.move(axis, -1)
    for count in reversed(indices.shape):
        source = source.insert(axis, count)
    for _ in x.shape[axis + 1 :]:
        indices = indices.insert(-1)
    table_size = int(x.count) * builder.memory_type(x.dtype).itemsize if x.is_constant else 0
    parts = pieces(most(size), table_size, builder.limits.max_slice_size)
    if len(parts) == 1:
        return pick(builder, source, 1, flat_place([size]), indices)
    return _take_in_pieces(builder, source, indices, parts)


def _take_in_pieces(
    builder: Builder, table: Tensor, indices: Tensor, parts: list[tuple[int, int]]
) -> Tensor:
    """For a table that no one binding can hold."""
    size = table.shape[-1]

    def from_piece(start: int, count: int, earlier: Tensor | None) -> Tensor:
        def place(index: Expression) -> Expression:
            return from_front(index, size) - parameter(start, I32)

        found = pick(builder, table.slice(-1, start, count), 1, place, indices)
        if not earlier:
            return found
        return builder.map(
            lambda a, b, index: where(place(index) < 0, a, b), earlier, found, indices
        )

    y = from_piece(*parts[0], None)
    for start, count in parts[1:]:
        y = from_piece(start, count, y)
    return y


@operator("Gather")
def gather(builder: Builder, node: Node) -> Tensor:
    table, source = node[0], builder.quantised.get(node[0].storage)
    if source and source.real == table and not table.is_constant:
        taken: Tensor = source.take(builder, node[1], node.get("axis", 0))
        return taken
    return take(builder, table, node[1], node.get("axis", 0))


def along_indices(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """@x with the shape of @indices, which may be smaller, and then @axis."""
    if x.rank != indices.rank:
        raise ModelError(f"indices of the shape {[*indices.shape]} do not suit {[*x.shape]}")
    source = x.move(axis, -1).insert(axis, indices.shape[axis])
    for other, count in enumerate(indices.shape):
        if not fits(count, source.shape[other]):
            raise ModelError(f"indices of the shape {[*indices.shape]} do not suit {[*x.shape]}")
        source = source.slice(other, 0, count)
    check_indices(indices, x.shape[axis])
    return source


@operator("GatherElements")
def gather_elements(builder: Builder, node: Node) -> Tensor:
    x, indices, axis = node[0], node[1], node[0].axis(node.get("axis", 0))
    return pick(builder, along_indices(x, indices, axis), 1, flat_place([x.shape[axis]]), indices)


def along_tuples(x: Tensor, indices: Tensor, batch: int) -> tuple[Tensor, list[Tensor]]:
    """@x with the shape of GatherND's result and then the axes to pick from, and their indices."""
    picked = int(indices.shape[-1])
    columns = [indices.select(-1, index) for index in range(picked)]
    for column, size in zip(columns, x.shape[batch : batch + picked], strict=True):
        check_indices(column, size)
    for _ in x.shape[batch + picked :]:
        columns = [column.insert(-1) for column in columns]
    for _ in range(picked):
        x = x.move(batch, -1)
    for count in reversed(indices.shape[batch:-1]):
        x = x.insert(batch, count)
    return x, columns


@operator("GatherND")
def gather_nd(builder: Builder, node: Node) -> Tensor:
    x, columns = along_tuples(node[0], node[1], node.get("batch_dims", 0))
    return pick(builder, x, len(columns), flat_place(x.shape[-len(columns) :]), *columns)
