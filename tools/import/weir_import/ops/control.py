# SPDX-License-Identifier: MIT
"""If, Loop and Scan. A plan has no branches, so these are decided and unrolled on import."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..builder import Builder
from ..dtypes import I64
from ..errors import ModelError
from ..tensor import Tensor, constant
from . import Node, operator
from .concat import concatenate

MAX_TURNS = 4096  # of one loop
_MAX_TURNS_IN_ALL = 8 * MAX_TURNS  # which stops loops within loops


def _decided(value: Tensor, what: str) -> Any:
    if not value.is_constant:
        cause = "a shape that varies" if value.is_known else "the data, or on a shape that varies"
        raise ModelError(f"its {what} depends on {cause}, and a plan's steps are fixed")
    return value.array.item()


def _turn(builder: Builder, node: Node, inputs: Sequence[Any]) -> list[Any]:
    builder.turns += 1
    if builder.turns > _MAX_TURNS_IN_ALL:
        raise ModelError(f"the model's loops make over {_MAX_TURNS_IN_ALL:,} turns in all")
    return node.lower(node.get("body"), inputs)


def _stacked(builder: Builder, parts: Sequence[Tensor], axis: int, count: int) -> Tensor:
    """If the @count is 0, there is still one part, for its shape."""
    if len({part.shape for part in parts}) > 1:
        raise ModelError("the shape of one of its results changes from turn to turn")
    if all(part.is_constant for part in parts):
        stack = constant(np.stack([part.array for part in parts], axis))
    else:
        stack = concatenate(builder, [part.insert(axis) for part in parts], axis)
    return stack.slice(axis, 0, count)


@operator("If", folds=False)
def branch(builder: Builder, node: Node) -> tuple[Any, ...]:
    taken = "then_branch" if _decided(node[0], "condition") else "else_branch"
    return tuple(node.lower(node.get(taken), []))


@operator("Loop", folds=False)
def loop(builder: Builder, node: Node) -> tuple[Any, ...]:
    limit = _decided(node[0], "number of turns") if node.optional(0) else np.inf
    going, state = node.optional(1) or constant(np.array(True)), node.inputs[2:]
    rows: list[list[Any]] = []

    def turn() -> list[Any]:
        return _turn(builder, node, [constant(np.array(len(rows), I64)), going, *state])

    while len(rows) < limit and _decided(going, "condition"):
        if len(rows) == MAX_TURNS:
            raise ModelError(f"it has not ended after {MAX_TURNS:,} turns, which is the limit")
        going, *results = turn()
        state = results[: len(state)]
        rows.append(results[len(state) :])
    count = len(rows)
    if not rows and len(node.used) > len(state):
        rows = [turn()[1 + len(state) :]]
    return *state, *(_stacked(builder, parts, 0, count) for parts in zip(*rows, strict=True))


@operator("Scan", folds=False)
def scan(builder: Builder, node: Node) -> tuple[Any, ...]:
    def each(name: str, count: int) -> list[int]:
        return list(node.get(f"scan_{name}") or [0] * count)

    states = len(node.inputs) - node.get("num_scan_inputs")
    state, given = node.inputs[:states], node.inputs[states:]
    scanned = []
    for x, axis, backwards in zip(
        given, each("input_axes", len(given)), each("input_directions", len(given)), strict=True
    ):
        x = x.move(axis, 0)
        scanned.append(x.slice(0, x.shape[0] - 1, x.shape[0], -1) if backwards else x)
    count, *others = {x.shape[0] for x in scanned}
    if others:
        raise ModelError(f"it scans inputs of different lengths, {count} and {others[0]}")
    if count > MAX_TURNS:
        raise ModelError(f"it makes {count:,} turns, and the limit is {MAX_TURNS:,}")

    rows = []
    for index in range(count):
        results = _turn(builder, node, [*state, *(x.select(0, index) for x in scanned)])
        state = results[:states]
        rows.append(results[states:])
    if not rows:
        blanks = [builder.empty(x.shape[1:], x.dtype) for x in scanned]
        rows = [_turn(builder, node, [*state, *blanks])[states:]]
    columns = list(zip(*rows, strict=True))
    axes, directions = each("output_axes", len(columns)), each("output_directions", len(columns))
    return *state, *(
        _stacked(builder, parts[:: -1 if backwards else 1], axis, count)
        for parts, axis, backwards in zip(columns, axes, directions, strict=True)
    )
