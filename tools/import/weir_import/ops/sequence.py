# SPDX-License-Identifier: MIT
"""Sequences and optionals inside a graph. They exist only on import: a sequence is a list."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..builder import Builder
from ..dtypes import I64
from ..errors import ModelError
from ..tensor import Tensor, constant
from . import Node, operator
from .concat import concatenate
from .views import split_into


@dataclass(frozen=True)
class _Optional:
    element: Any  # None if it has none


def _items(node: Node) -> list[Tensor]:
    if not isinstance(node.inputs[0], list):
        raise ModelError("its first input is not a sequence")
    return node.inputs[0]


def _position(node: Node, index: int, last: int) -> int:
    """Input @index, counted from the front. It may be @last at most, and is that by default."""
    count = len(_items(node))
    (position,) = node.integers(index) or [last]
    if not -count <= position <= last:
        raise ModelError(f"its position {position} is outside a sequence of {count}")
    return position + count if position < 0 else position


@operator("SequenceConstruct", "SequenceEmpty", folds=False)
def construct(builder: Builder, node: Node) -> list[Tensor]:
    return list(node.inputs)


@operator("SequenceLength", folds=False)
def length(builder: Builder, node: Node) -> Tensor:
    return constant(np.array(len(_items(node)), I64))


@operator("SequenceAt", folds=False)
def at(builder: Builder, node: Node) -> Tensor:
    return _items(node)[_position(node, 1, len(_items(node)) - 1)]


@operator("SequenceInsert", folds=False)
def insert(builder: Builder, node: Node) -> list[Tensor]:
    items, position = _items(node), _position(node, 2, len(_items(node)))
    return [*items[:position], node[1], *items[position:]]


@operator("SequenceErase", folds=False)
def erase(builder: Builder, node: Node) -> list[Tensor]:
    items, position = _items(node), _position(node, 1, len(_items(node)) - 1)
    return items[:position] + items[position + 1 :]


@operator("SplitToSequence", folds=False)
def split(builder: Builder, node: Node) -> list[Tensor]:
    x, axis = node[0], node[0].axis(node.get("axis", 0))
    total, sizes = int(x.shape[axis]), node.integers(1)
    if sizes is None and not node.get("keepdims", 1):
        return [x.select(axis, index) for index in range(total)]
    if sizes is None or not node[1].rank:
        (step,) = sizes or [1]
        sizes = [min(step, total - start) for start in range(0, total, step)]
    return list(split_into(x, axis, sizes)) if sizes or total else []


@operator("ConcatFromSequence", folds=False)
def concat(builder: Builder, node: Node) -> Tensor:
    items, axis = _items(node), node.get("axis")
    if not items:
        raise ModelError("its sequence is empty")
    if node.get("new_axis"):
        items = [item.insert(axis) for item in items]
    if all(item.is_constant for item in items):
        return constant(np.concatenate([item.array for item in items], axis))
    return concatenate(builder, items, axis)


@operator("SequenceMap", folds=False)
def sequence_map(builder: Builder, node: Node) -> tuple[list[Tensor], ...]:
    count = len(_items(node))
    inputs = [each if isinstance(each, list) else [each] * count for each in node.inputs]
    rows = [node.lower(node.get("body"), row) for row in zip(*inputs, strict=True)]
    return tuple([row[index] for row in rows] for index in range(len(node.used)))


def _element(node: Node) -> Any:
    """What is not an optional stands for itself."""
    value = node.inputs[0] if node.inputs else None
    return value.element if isinstance(value, _Optional) else value


@operator("Optional", folds=False)
def optional(builder: Builder, node: Node) -> _Optional:
    return _Optional(_element(node))


@operator("OptionalHasElement", folds=False)
def has_element(builder: Builder, node: Node) -> Tensor:
    return constant(np.array(_element(node) is not None))


@operator("OptionalGetElement", folds=False)
def get_element(builder: Builder, node: Node) -> Any:
    if _element(node) is None:
        raise ModelError("its optional input is empty")
    return _element(node)
