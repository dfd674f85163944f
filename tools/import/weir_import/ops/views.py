# SPDX-License-Identifier: MIT
"""Operators that only look at a tensor in another way, and those that describe one."""

import math
from collections.abc import Sequence

import numpy as np

from ..builder import Builder
from ..dtypes import BOOL, F32, I64
from ..errors import ModelError, Unsupported
from ..size import Size, agree, at_least, fits, larger, most, smaller
from ..tensor import Tensor, broadcast_shapes, constant, divide_up
from . import Node, operator


def _checked(sizes: list[Size]) -> list[Size]:
    return [at_least(size, 0, f"{sizes} is no shape") for size in sizes]


@operator("Identity", folds=False)
def identity(builder: Builder, node: Node) -> object:
    return node.inputs[0]


@operator("Dropout", folds=False)
def dropout(builder: Builder, node: Node) -> tuple[Tensor, Tensor]:
    if node.optional(2) and node.weights(2).any() and (not node.optional(1) or node.weights(1)):
        raise Unsupported("its kernel does not train")
    return node[0], constant(np.ones((), BOOL)).broadcast(node[0].shape)


@operator("Shape", folds=False)
def shape(builder: Builder, node: Node) -> Tensor:
    return builder.known(np.array(node[0].shape[node.get("start") : node.get("end")], object), I64)


@operator("Size", folds=False)
def size(builder: Builder, node: Node) -> Tensor:
    return builder.known(np.array(node[0].count, object), I64)


@operator("ConstantOfShape", folds=False)
def constant_of_shape(builder: Builder, node: Node) -> Tensor:
    value = node.get("value", np.zeros((), F32))
    return constant(value.reshape(())).broadcast(_checked(node.sizes(0)))


@operator("Reshape", folds=False)
def reshape(builder: Builder, node: Node) -> Tensor:
    x, sizes = node[0], node.sizes(1)
    if not node.get("allowzero"):
        sizes = [size or x.shape[axis] for axis, size in enumerate(sizes)]
    if -1 in sizes:
        others = -math.prod(sizes)
        if sizes.count(-1) > 1 or most(others) < 0:
            raise ModelError(f"{node.sizes(1)} is no shape")
        sizes[sizes.index(-1)] = x.count // (others or 1)
    return builder.reshape(x, _checked(sizes))


@operator("Flatten", folds=False)
def flatten(builder: Builder, node: Node) -> Tensor:
    x, axis = node[0], node.get("axis", 1)
    return builder.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze", folds=False)
def squeeze(builder: Builder, node: Node) -> Tensor:
    x = node[0]
    # Without axes, the rank must not depend on whether a size is 1 this time.
    axes = node.integers(1) or [
        axis for axis, size in enumerate(x.shape) if size <= 1 and size >= 1
    ]
    for axis in sorted({x.axis(axis) for axis in axes}, reverse=True):
        if not agree(x.shape[axis], 1):
            raise ModelError(f"axis {axis} of {[*node[0].shape]} cannot be squeezed")
        x = x.select(axis, 0)
    return x


@operator("Unsqueeze", folds=False)
def unsqueeze(builder: Builder, node: Node) -> Tensor:
    x, axes = node[0], node.integers(1) or []
    result_axes = range(x.rank + len(axes))
    for axis in sorted(result_axes[axis] for axis in axes):
        x = x.insert(axis)
    return x


@operator("Transpose", folds=False)
def transpose(builder: Builder, node: Node) -> Tensor:
    return node[0].permute(node.get("perm") or range(node[0].rank)[::-1])


@operator("Expand", folds=False)
def expand(builder: Builder, node: Node) -> Tensor:
    return node[0].broadcast(broadcast_shapes(node[0].shape, _checked(node.sizes(1))))


@operator("Tile")
def tile(builder: Builder, node: Node) -> Tensor:
    x = repeated = node[0]
    repeats = _checked(node.sizes(1))
    for axis, count in enumerate(repeats):
        repeated = repeated.insert(2 * axis, count)
    return builder.reshape(repeated, [a * b for a, b in zip(x.shape, repeats, strict=True)])


def _kept(size: Size, start: Size, end: Size, step: int) -> tuple[Size, Size]:
    """The first element of a slice, and their count."""

    def position(index: Size, low: int, high: Size) -> Size:
        is_negative = smaller(larger(-index, 0), 1)
        return smaller(larger(index + size * is_negative, low), high)

    if step > 0:
        first = position(start, 0, size)
        distance = position(end, 0, size) - first
    else:  # unlike Python, ONNX starts at 0 even from before the beginning
        first = position(start, 0, size - 1)
        distance = first - position(end, -1, size - 1)
    return first, larger(divide_up(distance, abs(step)), 0)


@operator("Slice", folds=False)
def slice_operator(builder: Builder, node: Node) -> Tensor:
    x, starts, ends = node[0], node.sizes(1), node.sizes(2)
    axes, steps = node.integers(3) or range(len(starts)), node.integers(4) or [1] * len(starts)
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        size = x.shape[x.axis(axis)]
        step = max(min(step, most(size) + 1), -most(size) - 1)
        first, count = _kept(size, start, end, step)
        x = x.slice(axis, first if count else 0, count, step if most(count) > 1 else 1)
    return x


def split_into(x: Tensor, axis: int, sizes: Sequence[Size]) -> tuple[Tensor, ...]:
    if not agree(sum(sizes), x.shape[x.axis(axis)]) or not all(fits(0, size) for size in sizes):
        raise ModelError(f"axis {axis} of {[*x.shape]} cannot be split into {[*sizes]}")
    return tuple(x.slice(axis, sum(sizes[:n]), larger(size, 0)) for n, size in enumerate(sizes))


@operator("Split", folds=False)
def split(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    x, axis, count = node[0], node.get("axis", 0), len(node.used)
    total = x.shape[x.axis(axis)]
    even = divide_up(total, count)
    return split_into(x, axis, node.sizes(1) or [even] * (count - 1) + [total - even * (count - 1)])


@operator("DepthToSpace")
def depth_to_space(builder: Builder, node: Node) -> Tensor:
    x, block = node[0], node.get("blocksize")
    images, channels, height, width = x.shape[0], x.shape[1] // block**2, *x.shape[2:]
    if node.get("mode") == "CRD":
        x = x.split(1, channels, block, block).permute((0, 1, 4, 2, 5, 3))
    else:
        x = x.split(1, block, block, channels).permute((0, 3, 4, 1, 5, 2))
    y = builder.like(node[0], (images, channels, height * block, width * block), x.dtype)
    builder.copy(x, y.split(3, width, block).split(2, height, block))
    return y


@operator("SpaceToDepth")
def space_to_depth(builder: Builder, node: Node) -> Tensor:
    x, block = node[0], node.get("blocksize")
    images, channels, height, width = *x.shape[:2], x.shape[2] // block, x.shape[3] // block
    y = builder.like(x, (images, channels * block**2, height, width), x.dtype)
    x = x.split(3, width, block).split(2, height, block)
    if node.get("mode") == "CRD":
        builder.copy(x.permute((0, 1, 3, 5, 2, 4)), y.split(1, channels, block, block))
    else:
        builder.copy(x.permute((0, 3, 5, 1, 2, 4)), y.split(1, block, block, channels))
    return y
