# SPDX-License-Identifier: MIT
"""The normalisations."""

from collections.abc import Sequence

import numpy as np

from ..builder import Builder, stored
from ..dtypes import F32, F64
from ..expression import Expression, call, cast, parameter, where
from ..launch import Formula
from ..tensor import Tensor, constant
from . import Node, operator
from .elementwise import absolute, raised
from .reduce import mean, reduce_axes, same, widened
from .rows import Rows


def statistics(
    builder: Builder, x: Tensor, axes: Sequence[int], epsilon: float, centred: bool = True
) -> tuple[Tensor, Tensor]:
    """The mean along @axes, or zero, and the inverse of the deviation from it."""
    zero = constant(np.zeros((), F64 if x.dtype == F64 else F32))
    centre = mean(builder, axes, same, x) if centred else zero
    variance = mean(builder, axes, lambda x, centre: raised(widened(x) - centre, 2), x, centre)
    return centre, builder.map(
        lambda variance: 1 / call("square_root", variance + parameter(epsilon, variance.dtype)),
        variance,
    )


def normalise(
    builder: Builder, x: Tensor, axes: Sequence[int], epsilon: float, centred: bool = True
) -> Tensor:
    rows = Rows(builder, x, axes)
    if rows.parts > 1 or builder.is_double(x.dtype):
        return builder.map(
            lambda value, centre, scale: cast((widened(value) - centre) * scale, x.dtype),
            x,
            *statistics(builder, x, axes, epsilon, centred),
        )
    y = builder.like(x, x.shape, x.dtype)
    launch = rows.launch("norm", same, x)
    launch.defines["CENTRED"] = centred
    launch.formulas["epsilon"] = Formula((), (0,), value=parameter(epsilon, F32))
    launch.formulas["result"] = stored(rows.arrange(y), rows.ranks)
    builder.launch(launch)
    return y


def affine(builder: Builder, x: Tensor, scale: Tensor, shift: Tensor | None) -> Tensor:
    scale = scale.broadcast(x.shape)
    if not shift:
        return builder.map(lambda x, scale: cast(x, scale.dtype) * scale, x, scale)
    return builder.map(
        lambda x, scale, shift: x * scale + shift, x, scale, shift.broadcast(x.shape)
    )


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    """@values, of which there is one for each channel, so that they broadcast against @x."""
    for _ in range(x.rank - 2):
        values = values.insert(-1)
    return values


@operator(
    "LayerNormalization",
    "RMSNormalization",
    "com.microsoft.LayerNormalization",
    "com.microsoft.SimplifiedLayerNormalization",
)
def layer_norm(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    x, epsilon, centred = node[0], node.get("epsilon", 1e-5), node.operator == "LayerNormalization"
    axes = range(x.axis(node.get("axis", -1)), x.rank)
    y = affine(builder, normalise(builder, x, axes, epsilon, centred), node[1], node.optional(2))
    if not any(node.used[1:]):
        return (y,)
    extras = statistics(builder, x, axes, epsilon, centred)[0 if centred else 1 :]
    return y, *(builder.map(lambda value: cast(value, F32), each) for each in extras)


@operator("InstanceNormalization")
def instance_norm(builder: Builder, node: Node) -> Tensor:
    x = node[0]
    y = normalise(builder, x, range(2, x.rank), node.get("epsilon", 1e-5))
    return affine(builder, y, per_channel(node[1], x), per_channel(node[2], x))


@operator("GroupNormalization")
def group_norm(builder: Builder, node: Node) -> Tensor:
    x, groups = node[0], node.get("num_groups")
    grouped = x.split(1, groups, x.shape[1] // groups)
    y = normalise(builder, grouped, range(2, grouped.rank), node.get("epsilon", 1e-5))
    # Before opset 21 they have a value for each group.
    scale, shift = (
        per_channel(each.split(0, groups, each.count // groups), x) for each in node.inputs[1:]
    )
    return builder.reshape(affine(builder, y, scale, shift), x.shape)


def _batch_norm_in_training(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    """It goes by the batch's own mean and variance, and moves the running ones towards them."""
    x, momentum = node[0], float(node.get("momentum", 0.9))
    axes = [0, *range(2, x.rank)]
    y = normalise(builder, x, axes, node.get("epsilon", 1e-5))
    centre = mean(builder, axes, same, x)
    variance = mean(builder, axes, lambda x, centre: raised(widened(x) - centre, 2), x, centre)

    def moved(running: Expression, current: Expression) -> Expression:
        return running * momentum + cast(current, running.dtype) * (1 - momentum)

    pairs = (node[3], centre), (node[4], variance)
    running = (builder.map(moved, old, builder.reshape(new, old.shape)) for old, new in pairs)
    return affine(builder, y, per_channel(node[1], x), per_channel(node[2], x)), *running


@operator("BatchNormalization")
def batch_norm(builder: Builder, node: Node) -> Tensor | tuple[Tensor, ...]:
    if node.get("training_mode"):
        return _batch_norm_in_training(builder, node)
    x, epsilon = node[0], node.get("epsilon", 1e-5)
    if all(tensor.is_constant for tensor in node.inputs[1:]):
        gain, bias, centre, variance = (tensor.array.astype(F64) for tensor in node.inputs[1:])
        scale = gain / np.sqrt(variance + epsilon)
        dtype = F64 if x.dtype == F64 else F32
        factors = (constant(each.astype(dtype)) for each in (scale, bias - centre * scale))
        return builder.map(
            lambda value, scale, shift: cast(widened(value) * scale + shift, x.dtype),
            x,
            *(per_channel(each, x) for each in factors),
        )

    def normalised(*values: Expression) -> Expression:
        value, gain, bias, centre, variance = (cast(v, widened(values[0]).dtype) for v in values)
        return cast(
            (value - centre) / call("square_root", variance + epsilon) * gain + bias, x.dtype
        )

    return builder.map(normalised, x, *(per_channel(each, x) for each in node.inputs[1:]))


@operator("LpNormalization")
def lp_norm(builder: Builder, node: Node) -> Tensor:
    x, p = node[0], node.get("p", 2)
    axes = [node.get("axis", -1)]
    total = reduce_axes(builder, "add", axes, lambda x: raised(absolute(widened(x)), p), x)

    def normalised(value: Expression, total: Expression) -> Expression:
        return cast(where(total.equals(0), 0, widened(value) / raised(total, 1 / p)), x.dtype)

    return builder.map(normalised, x, total)


@operator("weir.Standardise", folds=False)
def standardise(builder: Builder, node: Node) -> Tensor:
    """LayerNormalization or RMSNormalization without its gain; see passes/patterns.py."""
    return normalise(builder, node[0], [-1], node.get("epsilon"), bool(node.get("centred", 1)))
