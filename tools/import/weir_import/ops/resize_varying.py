# SPDX-License-Identifier: MIT
"""Resize along axes whose sizes vary. Its tables of taps are worked out on the device."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..builder import Builder
from ..dtypes import F32, I32
from ..errors import ModelError, Unsupported
from ..expression import Expression, call, cast, clamp, maximum, minimum, parameter, where
from ..size import Size, Varying, bounds, fits, least, most, whole_steps
from ..tensor import positions
from . import Node
from .elementwise import absolute
from .reduce import reduce_axes, same
from .resample import Taps

_MAX_DENOMINATOR = 1024
_MAX_REACH = 256  # of an antialiasing filter, on each side


@dataclass(frozen=True)
class Stretch:
    size: Size
    outputs: Size
    scale: float | None  # unless it varies too


def by_scale(size: Size, scale: float) -> Stretch:
    """The size is the floor of a product in f32, and a ratio must give the same throughout."""
    if not isinstance(size, Varying):
        return Stretch(size, int(np.float32(scale) * np.float32(size)), scale)
    top, bottom = Fraction(scale).limit_denominator(_MAX_DENOMINATOR).as_integer_ratio()
    low, high = bounds(size)
    each = np.arange(max(low, 0), high + 1)
    if (np.floor(np.float32(scale) * each.astype(F32)) != each * top // bottom).any():
        raise Unsupported(f"its scale of {scale} rounds in a way that only a fixed size can follow")
    return Stretch(size, size * top // bottom, scale)


def by_size(size: Size, outputs: Size) -> Stretch:
    for a, b, power in (outputs, size, 1), (size, outputs, -1):
        times, rest = whole_steps(a, b) if b else (0, 1)
        if rest == 0 and isinstance(times, int) and times:
            return Stretch(size, outputs, float(np.float32(times**power)))
    return Stretch(size, outputs, None)


def _scale(axis: Stretch) -> Expression:
    if axis.scale is None:
        return parameter(axis.outputs, F32) / parameter(axis.size, F32)
    return parameter(axis.scale, F32)


def _unscaled(x: Expression, axis: Stretch) -> Expression:
    """A GPU's division may just miss a whole or a half, and so pick the neighbouring element."""
    quotient = x / _scale(axis)
    if axis.scale is None or Fraction(axis.scale).denominator > _MAX_DENOMINATOR:
        return quotient
    near = call("roundEven", 2 * quotient) * 0.5
    return where((near * _scale(axis)).equals(x), near, quotient)


def _coordinate(mode: str, index: Expression, axis: Stretch) -> Expression:
    x, size, outputs = cast(index, F32), parameter(axis.size, F32), parameter(axis.outputs, F32)
    centred = _unscaled(x + 0.5, axis)
    match mode:
        case "half_pixel":
            return centred - 0.5
        case "half_pixel_symmetric":
            return size / 2 * (1 - outputs / (_scale(axis) * size)) + centred - 0.5
        case "pytorch_half_pixel":
            return where(outputs > 1, centred - 0.5, x)
        case "tf_half_pixel_for_nn":
            return centred
        case "align_corners":
            return x * (size - 1) / maximum(outputs - 1, 1)
        case "asymmetric":
            return _unscaled(x, axis)
    raise ModelError(f"{mode!r} is no coordinate_transformation_mode")


def _nearest(mode: str, at: Expression) -> Expression:
    below = call("floor", at)
    rises = {
        "round_prefer_floor": at - below > 0.5,
        "round_prefer_ceil": at - below >= 0.5,
        "floor": at < below,
        "ceil": at > below,
    }[mode]
    return below + cast(rises, F32)


def _cubic(distance: Expression, a: float) -> Expression:
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = ((distance - 5) * distance + 8) * distance * a - 4 * a
    return where(distance <= 1, near, where(distance < 2, far, 0))


def taps_of(builder: Builder, node: Node, axis: Stretch, growth: Size) -> Taps:
    """A run in which the @growth of all the axes is 0 changes nothing, as in ONNX Runtime."""
    if not fits(1, axis.size):
        raise ModelError("it resizes an empty axis")
    mode, antialias = node.get("mode", "nearest"), node.get("antialias")
    smallest = axis.scale or max(least(axis.outputs), 1) / most(axis.size)
    reach = math.ceil((2 if mode == "cubic" else 1) / (min(smallest, 1) if antialias else 1))
    if reach > _MAX_REACH:
        raise Unsupported(f"its filter could have {2 * reach} taps")
    shape = axis.outputs, 1 if mode == "nearest" else 2 * reach
    indices, last = (positions(shape, 0), positions(shape, 1)), parameter(axis.size - 1, F32)

    def at(output: Expression) -> Expression:
        found = _coordinate(node.get("coordinate_transformation_mode", "half_pixel"), output, axis)
        unchanged = parameter(growth, I32).equals(0)
        return found if least(growth) > 0 else where(unchanged, cast(output, F32), found)

    def place(output: Expression, tap: Expression) -> Expression:
        if mode == "nearest":
            return _nearest(node.get("nearest_mode", "round_prefer_floor"), at(output))
        return call("floor", at(output)) + cast(tap, F32) + (1 - reach)

    def weight(output: Expression, tap: Expression) -> Expression:
        source = place(output, tap)
        distance = absolute(source - at(output))
        distance = distance * minimum(_scale(axis), 1) if antialias else distance
        value = maximum(1 - distance, 0)
        value = _cubic(distance, node.get("cubic_coeff_a", -0.75)) if mode == "cubic" else value
        inside = (source >= 0) & (source <= last)
        return where(inside, value, 0) if node.get("exclude_outside") else value

    places = builder.map(lambda *each: cast(clamp(place(*each), 0, last), I32), *indices)
    if mode == "nearest":
        return Taps(places)
    weights = builder.map(weight, *indices)
    if antialias or node.get("exclude_outside"):
        total = reduce_axes(builder, "add", [1], same, weights)
        weights = builder.map(lambda w, total: w / where(total.equals(0), 1, total), weights, total)
    return Taps(places, weights)
