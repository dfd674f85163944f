# SPDX-License-Identifier: MIT
"""The host's side of resample.comp, which Resize and Pad share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..builder import Builder, stored
from ..dtypes import F32, I32, Array
from ..launch import Launch, Operand
from ..tensor import QUAD, Tensor, constant, divide_up

_MAX_TAPS = 64  # of two axes together; with more, each has a launch of its own


@dataclass(frozen=True)
class Taps:
    """Both are [output, tap]. Without weights there is one tap, which is copied."""

    places: Tensor
    weights: Tensor | None = None

    @property
    def count(self) -> int:
        return int(self.places.shape[1])


def table(places: Array, weights: Array | None = None) -> Taps:
    return Taps(
        constant(places.astype(I32)), None if weights is None else constant(weights.astype(F32))
    )


def _two_axes(builder: Builder, x: Tensor, taps: dict[int, Taps]) -> Tensor:
    shape = [taps[axis].places.shape[0] if axis in taps else n for axis, n in enumerate(x.shape)]
    y = builder.like(x, shape, x.dtype)
    *outer, inner = [axis for axis in x.order if axis not in taps]
    source, result = (tensor.permute((*outer, *taps, inner)) for tensor in (x, y))
    ranks, quads = (len(outer), 1, 1, 1), divide_up(x.shape[inner], QUAD)
    weighted = any(each.weights is not None for each in taps.values())
    launch = Launch(
        "resample",
        inputs={"x": Operand(source, ranks)},
        formulas={"result": stored(result, ranks)},
        defines={"WEIGHTED": weighted},
        sizes={"quads": quads, "out_height": result.shape[-3], "out_width": result.shape[-2]},
        iterations=1,
    )
    for name, each in zip("yx", taps.values(), strict=True):
        launch.inputs[f"place_{name}"] = Operand(each.places, (1, 1), width=1)
        if weighted:
            weights = each.weights or constant(np.ones((), F32)).broadcast(each.places.shape)
            launch.inputs[f"weight_{name}"] = Operand(weights, (1, 1), width=1)
        launch.sizes[f"taps_{name}"] = each.count
        launch.iterations *= each.count + 1
    launch.sizes["outers"] = math.prod(result.shape[:-3])
    launch.work = 16 * y.count * launch.iterations
    launch.cover(math.prod(result.shape[:-1]) * quads)
    builder.launch(launch)
    return y


def resample(builder: Builder, x: Tensor, taps: Mapping[int, Taps]) -> Tensor:
    """Resamples each axis that @taps names."""
    # Two spare axes stand in where there is no second axis, or none that stays as it is.
    x, spare = x.insert(-1).insert(-1), x.rank
    left = sorted(taps)
    while left:
        pair = left[-2:]
        if len(pair) == 2 and math.prod(taps[axis].count for axis in pair) <= _MAX_TAPS:
            x, left = _two_axes(builder, x, {axis: taps[axis] for axis in pair}), left[:-2]
        else:
            axis = left.pop()
            x = _two_axes(builder, x, {spare: table(np.zeros((1, 1))), axis: taps[axis]})
    return x.select(-1, 0).select(-1, 0)
