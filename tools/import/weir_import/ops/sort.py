# SPDX-License-Identifier: MIT
"""TopK, and the merge sort behind it, which moves places and leaves the values where they are."""

import math

from ..builder import Builder, stored
from ..dtypes import I32, I64, is_float
from ..errors import ModelError
from ..expression import cast, load, vector_type
from ..launch import Formula, Launch, Operand
from ..size import Size, fits, most, smaller
from ..tensor import Tensor, divide_up
from . import Node, operator
from .gather import along_indices, flat_place, pick

_FIRST_SPAN = 32  # runs of this length are sorted by counting, which saves five passes


def _pass(kernel: str, x: Tensor, descending: bool, span: int, places: Tensor) -> Launch:
    """A launch that fills @places with the first of each @span elements of @x's rows."""
    rows, runs, kept = places.shape
    return Launch(
        kernel,
        formulas={"key": Formula(x.shape, (x.rank - 1, 1), width=1, value=load(x))},
        defines={
            "VALUE": vector_type(x.dtype),
            "HAS_NAN": is_float(x.dtype),
            "DESCENDING": descending,
        },
        sizes={"rows": rows, "row_length": x.shape[-1], "span": span, "runs": runs, "kept": kept},
        iterations=_FIRST_SPAN,
    )


def sorted_places(builder: Builder, x: Tensor, count: Size, descending: bool = False) -> Tensor:
    """
    Along the last axis, the places of the first @count elements in sorted order. Equal ones keep
    their order, and NaN is the largest.
    """
    rows, length, span = math.prod(x.shape[:-1]), x.shape[-1], _FIRST_SPAN
    if not rows * count:
        return builder.empty((*x.shape[:-1], count), I32)

    def runs_of(span: int) -> Tensor:
        return builder.empty((rows, divide_up(length, span), smaller(span, count)), I32)

    places = runs_of(span)
    launch = _pass("sort_runs", x, descending, span, places)
    launch.outputs["places"] = Operand(places, (1, 1, 1), width=1)
    launch.work = 16 * x.count * smaller(span, length)
    launch.cover(x.count)
    builder.launch(launch)

    while span < most(length):
        span *= 2
        halves, places = places, runs_of(span)
        launch = _pass("sort_merge", x, descending, span, places)
        launch.inputs["halves"] = Operand(halves, (1, 1, 1), width=1)
        launch.formulas["result"] = stored(places, (1, 1, 1), width=1)
        launch.work = 64 * places.count * most(halves.shape[-1]).bit_length()
        launch.cover(places.count)
        builder.launch(launch)
    return places.select(1, 0).slice(1, 0, count).split(0, *x.shape[:-1])


@operator("TopK")
def top_k(builder: Builder, node: Node) -> tuple[Tensor, Tensor]:
    x, axis, (count,) = node[0], node[0].axis(node.get("axis", -1)), node.sizes(1)
    if not (fits(0, count) and fits(count, x.shape[axis])):
        raise ModelError(f"it takes {count} elements from an axis of {x.shape[axis]}")
    largest = bool(node.get("largest", 1))
    places = sorted_places(builder, x.move(axis, -1), count, largest).move(-1, axis)
    values = pick(builder, along_indices(x, places, axis), 1, flat_place([x.shape[axis]]), places)
    return values, builder.map(lambda place: cast(place, I64), places)
