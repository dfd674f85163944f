# SPDX-License-Identifier: MIT
"""
NonMaxSuppression. Each class of each image is a row, whose candidates are sorted by their scores
and then taken in blocks. The comparisons of a block run side by side, and only its choices in turn.
"""

from dataclasses import replace

import numpy as np

from ..builder import MAX_ITERATIONS, Builder
from ..dtypes import F32, I32, I64, DType
from ..errors import ModelError
from ..expression import Expression, cast, clamp, literal, load, parameter, where
from ..launch import Formula, Launch, Operand
from ..size import Size, larger, most, shapes_agree, smaller
from ..tensor import QUAD, Tensor, constant, positions
from . import Node, operator
from .gather import along_indices, flat_place, pick, take
from .select import true_places, unravel
from .sort import sorted_places

_QUADS = 4  # of the bits that stand for a block's candidates
_BLOCK = 32 * QUAD * _QUADS
_MAX_KEPT = MAX_ITERATIONS - 2 * _BLOCK  # in a row; one invocation looks at them all


def _scalar(builder: Builder, node: Node, index: int, dtype: DType) -> Tensor:
    return builder.reshape(node.optional(index) or constant(np.zeros((), dtype)), ())


def _candidates(builder: Builder, node: Node) -> Tensor:
    """[image, class, rank]: the boxes from the best score down, with -1 for those that lack it."""
    scores = node[1]
    order = sorted_places(builder, scores, scores.shape[2], descending=True)
    if not node.optional(4):
        return order
    ranked = pick(builder, along_indices(scores, order, 2), 1, flat_place(scores.shape[2:]), order)
    threshold = _scalar(builder, node, 4, F32)
    return builder.map(lambda box, a, b: where(a > b, box, -1), order, ranked, threshold)


def _keep(builder: Builder, node: Node, limit: Tensor, room: Size) -> Tensor:
    """[image, class, 1 + @room]: how many boxes are kept, and then which."""
    (images, classes, count), threshold = node[1].shape, _scalar(builder, node, 3, F32)
    if threshold.is_constant and not 0 <= threshold.array <= 1:
        raise ModelError(f"its iou_threshold of {threshold.array} is not between 0 and 1")
    rows, candidates = images * classes, _candidates(builder, node)
    boxes = Operand(node[0].insert(1, classes), (2, 1, 1))
    kept = builder.empty((images, classes, 1 + room), I32)
    builder.map(lambda: literal(0, I32), to=kept.select(2, 0))
    most_kept: Expression = cast(clamp(load(limit), 0, parameter(room, I64)), I32)

    for start in range(0, most(count), _BLOCK):
        block = larger(count - start, 0) - larger(count - start - _BLOCK, 0)
        shape = images, classes, most(block), QUAD * (1 + _QUADS)
        notes = Operand(builder.empty(shape, I32), (2, 1, 1))
        compare = Launch(
            "suppress_compare",
            inputs={
                "boxes": boxes,
                "candidates": Operand(candidates.slice(2, start, block), (2, 1), width=1),
                "kept": Operand(kept, (2, 1), width=1),
            },
            outputs={"notes": notes},
            formulas={
                "limit": Formula((), (0,), width=1, value=most_kept),
                "iou_threshold": Formula((), (0,), width=1, value=load(threshold)),
            },
            defines={"QUADS": _QUADS, "CENTRED": bool(node.get("center_point_box"))},
            sizes={"rows": rows, "block": block},
            work=64 * rows * block * (min(start, most(room)) + _BLOCK // 2),
            iterations=min(start, most(room)) + _BLOCK + _QUADS,
        )
        compare.cover(rows * block)
        builder.launch(compare)
        keep = replace(
            compare,
            kernel="suppress_keep",
            inputs={"notes": notes},
            outputs={"kept": Operand(kept, (2, 1), width=1)},
            formulas={},
            defines={"QUADS": _QUADS},
            work=256 * rows * block,
            iterations=_BLOCK,
        )
        keep.cover(rows * smaller(block, 1))
        builder.launch(keep)
    return kept


@operator("NonMaxSuppression")
def non_max_suppression(builder: Builder, node: Node) -> Tensor:
    boxes, scores, limit = node[0], node[1], _scalar(builder, node, 2, I64)
    if scores.rank != 3 or not shapes_agree(boxes.shape, (*scores.shape[::2], 4)):
        raise ModelError(f"boxes {[*boxes.shape]} do not suit scores {[*scores.shape]}")
    if node.get("center_point_box", 0) not in (0, 1):
        raise ModelError("its center_point_box is neither 0 nor 1")
    room = most(scores.shape[2])
    room = (
        min(room, max(most(node.sizes(2)[0]), 0)) if node.optional(2) and limit.is_known else room
    )
    if not (node.optional(2) and room and most(scores.count)):
        return builder.empty((0, 3), I64)
    if room > _MAX_KEPT:
        raise ModelError(
            f"it could keep {room:,} boxes of one class, and the limit is {_MAX_KEPT:,}; lower its "
            "max_output_boxes_per_class, or bound the number of its boxes with --shape"
        )
    kept = _keep(builder, node, limit, room)
    shape = *scores.shape[:2], room
    used = builder.map(lambda n, count: n < count, positions(shape, 2), kept.slice(2, 0, 1))
    places = true_places(builder, node, used)

    y = builder.empty((places.count, 3), I64)
    rows = builder.map(lambda place: place / parameter(room, I32), places)
    unravel(builder, rows, shape[:2], y.move(1, 0))
    at = builder.map(lambda place, row: place + row + 1, places, rows)
    found = take(builder, builder.reshape(kept, [kept.count]), at, 0)
    builder.map(lambda box: cast(box, I64), found, to=y.select(1, 2))
    return y
