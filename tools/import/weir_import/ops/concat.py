# SPDX-License-Identifier: MIT
"""Concat. It is written as copies, which later passes mostly remove."""

from collections.abc import Sequence

from ..builder import Builder
from ..errors import ModelError
from ..size import Size, most, shapes_agree
from ..tensor import Tensor
from . import Node, operator


def _rejoined(parts: Sequence[Tensor], axis: int) -> list[Tensor]:
    """Parts that were neighbours before a Split become one again."""
    joined = [parts[0]]
    for part in parts[1:]:
        last, size = joined[-1], joined[-1].shape[axis]
        if last.strides[axis] and part == last.slice(axis, size, part.shape[axis]):
            joined[-1] = last.slice(axis, 0, size + part.shape[axis])
        else:
            joined.append(part)
    return joined


def concatenate(builder: Builder, parts: Sequence[Tensor], axis: int) -> Tensor:
    """A cache is extended where it lies."""
    first, parts = parts[0], [part for part in parts if part.count] or parts
    axis = parts[0].axis(axis)
    others = [part.shape[:axis] + part.shape[axis + 1 :] for part in parts]
    if not all(shapes_agree(others[0], each) for each in others):
        raise ModelError(f"the shapes {[[*part.shape] for part in parts]} cannot be joined")
    shape = [*parts[0].shape]
    shape[axis] = sum(part.shape[axis] for part in parts)
    start: Size = 0
    if (y := builder.caches.get(first)) and y.shape == tuple(shape) and y != first:
        del builder.caches[first]
        start, parts = first.shape[axis], parts[bool(first.count) :]
    elif len(parts := _rejoined(parts, axis)) == 1:
        return parts[0]
    else:
        leader = max(parts, key=lambda part: (part.storage.data is None, most(part.count)))
        y = builder.like(leader, shape, leader.dtype)
    for part in parts:
        builder.copy(part, y.slice(axis, start, part.shape[axis]))
        start += part.shape[axis]
    return y


@operator("Concat")
def concat(builder: Builder, node: Node) -> Tensor:
    return concatenate(builder, node.inputs, node.get("axis"))
