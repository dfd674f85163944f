# SPDX-License-Identifier: MIT
"""The operators that draw random numbers. The plan's state holds a seed, and counts its runs."""

import math
from collections.abc import Sequence

import numpy as np

from ..builder import Builder, stored
from ..dtypes import F32, I32, I64, U32, U64, DType, from_onnx
from ..errors import ModelError
from ..expression import Expression, call, cast, minimum, parameter, where
from ..launch import Launch, Operand
from ..size import Size, fits
from ..tensor import QUAD, Tensor, divide_up
from . import Node, operator
from .cumulative import accumulate
from .reduce import reduce_axes, same
from .search import first_above

STATE = "random"  # the name of the buffer: a u64 seed, and a u64 count of runs
_LIKELIEST = 2.0**32  # the weight of Multinomial's likeliest class


def _state(builder: Builder) -> Tensor:
    """As this run found it."""
    if STATE not in builder.state:
        builder.state[STATE] = builder.pinned([2], U64)
    state = builder.state[STATE]

    def advance() -> Tensor:
        found = builder.overwrite(state, builder.empty([2], U64))
        builder.map(lambda runs: runs + 1, found.select(0, 1), to=state.select(0, 1))
        return found

    return builder.once_a_run(STATE, advance)


def _draw(builder: Builder, node: Node, shape: Sequence[Size], normal: bool = False) -> Tensor:
    """Standard normal floats, or else uniform ones from 0 up to 1."""
    y = builder.empty([math.prod(shape)], F32, exact=True)
    quads, own_seed = divide_up(y.count, QUAD), np.float32(node.get("seed", 0)).view(U32)
    launch = Launch(
        "random",
        inputs={"state": Operand(_state(builder), (1,), width=1)},
        formulas={"result": stored(y, (1,))},
        defines={"NORMAL": normal},
        sizes={"quads": quads, "draw": builder.draws, "own_seed": int(own_seed)},
        work=64 * y.count,
    )
    launch.cover(quads)
    builder.launch(launch)
    builder.draws += 1
    return builder.reshape(y, shape)


def _result_type(node: Node, default: DType) -> DType:
    return from_onnx(node.get("dtype")) if node.get("dtype") else default


@operator("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", folds=False)
def random(builder: Builder, node: Node) -> Tensor:
    like, normal = node.optional(0), "Normal" in node.operator
    shape, dtype = (like.shape, like.dtype) if like else (node.get("shape"), F32)
    if not all(fits(0, size) for size in shape):
        raise ModelError(f"{[*shape]} is no shape")
    start = node.get("mean" if normal else "low", 0.0)
    scale = node.get("scale", 1.0) if normal else node.get("high", 1.0) - start

    def scaled(value: Expression) -> Expression:
        value = value * parameter(scale, F32) + parameter(start, F32)
        return cast(value, _result_type(node, dtype))

    return builder.map(scaled, _draw(builder, node, shape, normal))


@operator("Bernoulli", folds=False)
def bernoulli(builder: Builder, node: Node) -> Tensor:
    x, dtype = node[0], _result_type(node, node[0].dtype)
    return builder.map(lambda p, u: cast(u < cast(p, F32), dtype), x, _draw(builder, node, x.shape))


@operator("Multinomial", folds=False)
def multinomial(builder: Builder, node: Node) -> Tensor:
    """Its weights are integers: a rounded sum could give a chance to a class that has none."""
    x, samples = node[0], node.get("sample_size", 1)
    if x.rank != 2 or not fits(1, x.shape[1]) or samples < 1:
        raise ModelError(f"it cannot draw {samples} classes from logits of the shape {[*x.shape]}")
    rows, classes = x.shape

    def weight(logit: Expression, largest: Expression) -> Expression:
        chance = call("exp", cast(logit, F32) - cast(largest, F32))
        return cast(where(chance > 0, chance * _LIKELIEST, 0), I64)

    def target(share: Expression, total: Expression) -> Expression:
        return minimum(cast(share * cast(total, F32), I64), total - 1)

    weights = builder.map(weight, x, reduce_axes(builder, "maximum", [1], same, x))
    totals = builder.empty(x.shape, I64)
    accumulate(builder, "add", "INCLUSIVE", weights.move(1, 0), totals.move(1, 0))
    shares = _draw(builder, node, (rows, samples))
    targets = builder.map(target, shares, totals.slice(1, classes - 1, 1))
    chosen = first_above(builder, totals, targets)
    return builder.map(lambda place: cast(place, _result_type(node, I32)), chosen)
