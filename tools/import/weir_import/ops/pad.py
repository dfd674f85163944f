# SPDX-License-Identifier: MIT
"""Pad."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..builder import Builder
from ..dtypes import I32
from ..errors import ModelError
from ..expression import Expression, call, clamp, parameter, where
from ..size import Size, at_least, fits, fixed, larger, smaller, varies
from ..tensor import Tensor, constant, positions
from . import Node, operator
from .resample import Taps, resample, table


def pad_with(
    builder: Builder, x: Tensor, pads: Mapping[int, tuple[Size, Size]], value: Tensor
) -> Tensor:
    shape = [size + sum(pads.get(axis, (0, 0))) for axis, size in enumerate(x.shape)]
    y = inside = builder.like(x, shape, x.dtype)
    for axis, (before, after) in pads.items():
        builder.copy(value, inside.slice(axis, 0, before))
        builder.copy(value, inside.slice(axis, before + x.shape[axis], after))
        inside = inside.slice(axis, before, x.shape[axis])
    builder.copy(x, inside)
    return y


def _sources(builder: Builder, size: Size, before: Size, after: Size, mode: Any) -> Taps:
    if not varies((size, before, after)):
        return table(np.pad(np.arange(int(size)), fixed((before, after)), mode)[:, None])
    if not fits(1, size):
        raise ModelError("it has nothing to pad with")
    last = parameter(size - 1, I32)
    period = parameter({"edge": 1, "wrap": size, "reflect": larger(2 * size - 2, 1)}[mode], I32)

    def source(place: Expression) -> Expression:
        place = place - parameter(before, I32)
        if mode == "edge":
            return clamp(place, 0, last)
        place = call("remainder", call("remainder", place, period) + period, period)
        return where(place > last, period - place, place)

    return Taps(builder.map(source, positions((before + size + after, 1), 0)))


@operator("Pad")
def pad(builder: Builder, node: Node) -> Tensor:
    x, amounts, mode = node[0], node.sizes(1), node.get("mode", "constant")
    axes = [x.axis(axis) for axis in node.integers(3) or range(x.rank)]
    pads: dict[int, tuple[Size, Size]] = {}
    for axis, before, after in zip(axes, amounts[: len(axes)], amounts[len(axes) :], strict=True):
        problem = f"its pads of {amounts} take off more than {[*node[0].shape]} has"
        size = at_least(x.shape[axis] + before + after, 0, problem)
        kept = x.shape[axis] + smaller(before, 0) + smaller(after, 0)
        # With a constant, one end may take off some of the other's padding too.
        kept = larger(kept, 0) if mode == "constant" else at_least(kept, 0, problem)
        x = x.slice(axis, -smaller(before, 0) if kept else 0, kept)
        if size != kept:
            before = smaller(larger(before, 0), size)
            pads[axis] = before, size - before - kept
    if not pads:
        return x
    if mode == "constant" or any(n == 0 for axis, n in enumerate(x.shape) if axis not in pads):
        value = node.optional(2)
        value = value if value and value.count else constant(np.zeros((), x.dtype))
        return pad_with(builder, x, pads, builder.reshape(value, ()))
    taps = {axis: _sources(builder, x.shape[axis], *ends, mode) for axis, ends in pads.items()}
    return resample(builder, x, taps)
