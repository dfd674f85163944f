# SPDX-License-Identifier: MIT
"""Resize. Every mode becomes a table of taps, worked out in f32 as ONNX Runtime does."""

import math
from dataclasses import dataclass

import numpy as np

from ..builder import Builder
from ..dtypes import F32, F64, Array, bounds, is_float
from ..errors import ModelError, Unsupported
from ..expression import Expression, call, cast, clamp, parameter, where
from ..size import fixed, larger, varies
from ..tensor import Tensor, constant
from . import Node, operator
from .resample import Taps, resample, table
from .resize_varying import by_scale, by_size, taps_of


@dataclass(frozen=True)
class _Axis:
    size: int
    outputs: int
    scale: np.float32
    region: tuple[float, float]  # for tf_crop_and_resize


def _coordinates(mode: str, axis: _Axis) -> Array:
    """Where in the input each output lies."""
    x, scale, last = np.arange(axis.outputs, dtype=F32), axis.scale, axis.size - 1
    several = axis.outputs > 1
    match mode:
        case "half_pixel":
            return (x + 0.5) / scale - 0.5
        case "half_pixel_symmetric":
            offset = axis.size / 2 * (1 - axis.outputs / (scale * axis.size))
            return offset + (x + 0.5) / scale - 0.5
        case "pytorch_half_pixel":
            return (x + 0.5) / scale - 0.5 if several else x
        case "tf_half_pixel_for_nn":
            return (x + 0.5) / scale
        case "align_corners":
            return x * last / (axis.outputs - 1) if several else x
        case "asymmetric":
            return x / scale
        case "tf_crop_and_resize":
            start, end = np.array(axis.region, F32)
            if several:
                return np.asarray(start * last + x * (end - start) * last / (axis.outputs - 1))
            return np.asarray(x + 0.5 * (start + end) * last)
    raise ModelError(f"{mode!r} is no coordinate_transformation_mode")


def _nearest(node: Node, at: Array, axis: _Axis) -> Array:
    rounded: Array = {
        "round_prefer_floor": np.ceil(at.astype(F64) - 0.5),
        "round_prefer_ceil": np.floor(at.astype(F64) + 0.5),
        "floor": np.floor(at),
        "ceil": np.ceil(at),
    }[node.get("nearest_mode", "round_prefer_floor")]
    return rounded.clip(0, axis.size - 1)[:, None]


def _cubic(distance: Array, a: float) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = ((distance - 5) * distance + 8) * distance * a - 4 * a
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _filter(node: Node, at: Array, axis: _Axis) -> Taps:
    cubic = node.get("mode") == "cubic"
    stretch = min(float(axis.scale), 1) if node.get("antialias") else 1
    reach = math.ceil((2 if cubic else 1) / stretch)
    places = np.floor(at)[:, None] + np.arange(1 - reach, reach + 1)
    distance = np.abs(places - at[:, None]) * stretch
    weights = (
        _cubic(distance, node.get("cubic_coeff_a", -0.75)) if cubic else (1 - distance).clip(0)
    )
    if node.get("exclude_outside"):
        weights = weights * ((places >= 0) & (places < axis.size))
    total = weights.sum(axis=1, keepdims=True)
    return table(places.clip(0, axis.size - 1), weights / np.where(total == 0, 1, total))


def _axes(node: Node) -> dict[int, _Axis]:
    x = node[0]
    axes = [x.axis(axis) for axis in node.get("axes") or range(x.rank)]
    sizes = np.array(fixed(x.shape[axis] for axis in axes), F32)
    if node.optional(3) and node[3].count:
        outputs = node.constant(3)
        scales = outputs.astype(F32) / sizes
        if (policy := node.get("keep_aspect_ratio_policy", "stretch")) != "stretch":
            scales = np.full_like(scales, scales.min() if policy == "not_larger" else scales.max())
            outputs = np.floor(scales * sizes + 0.5)
    else:
        scales = node.constant(2).astype(F32)
        outputs = np.floor(scales * sizes)
    crops = node.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    regions = node.weights(1).reshape(2, -1).T if crops else np.tile([0, 1], (len(axes), 1))
    return {
        axis: _Axis(int(x.shape[axis]), int(count), scale, (start, end))
        for axis, count, scale, (start, end) in zip(axes, outputs, scales, regions, strict=True)
    }


def _fixed_taps(node: Node) -> tuple[dict[int, Taps], Array]:
    """Also which outputs lie outside the input."""
    x, mode = node[0], node.get("coordinate_transformation_mode", "half_pixel")
    nearest = node.get("mode", "nearest") == "nearest"
    taps: dict[int, Taps] = {}
    axes, outside = _axes(node), np.zeros((1,) * x.rank, bool)
    # ONNX Runtime and PyTorch ignore scales that are too near 1 to change the shape.
    if all(axis.outputs == axis.size and axis.region == (0, 1) for axis in axes.values()):
        return taps, outside
    for index, axis in axes.items():
        if axis.outputs == axis.size and axis.scale == 1 and axis.region == (0, 1):
            continue
        at = _coordinates(mode, axis)
        taps[index] = table(_nearest(node, at, axis)) if nearest else _filter(node, at, axis)
        if mode == "tf_crop_and_resize":
            beyond = (at < 0) | (at > axis.size - 1)
            outside = outside | beyond.reshape(-1, *[1] * (x.rank - index - 1))
    return taps, outside


def _varying_taps(builder: Builder, node: Node) -> dict[int, Taps]:
    x = node[0]
    crops = node.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    if crops or node.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise Unsupported("its kernel crops, or keeps an aspect ratio, only at fixed sizes")
    axes = [x.axis(axis) for axis in node.get("axes") or range(x.rank)]
    sizes = [x.shape[axis] for axis in axes]
    if outputs := node.sizes(3):
        stretches = [by_size(*each) for each in zip(sizes, outputs, strict=True)]
    else:
        stretches = [by_scale(*each) for each in zip(sizes, node.constant(2).tolist(), strict=True)]
    growth = sum(larger(each.outputs - each.size, each.size - each.outputs) for each in stretches)
    pairs = zip(axes, stretches, strict=True)
    return {axis: taps_of(builder, node, each, growth) for axis, each in pairs if each.scale != 1}


@operator("Resize")
def resize(builder: Builder, node: Node) -> Tensor:
    x, nearest = node[0], node.get("mode", "nearest") == "nearest"
    if varies((*x.shape, *node.sizes(3))):
        taps, outside = _varying_taps(builder, node), np.zeros((), bool)
    else:
        taps, outside = _fixed_taps(node)
    if not taps:
        return x

    def to_integer(value: Expression) -> Expression:
        rounded = call("roundEven", value) if node.get("antialias") else value
        return cast(clamp(rounded, *bounds(x.dtype)), x.dtype)

    if nearest or is_float(x.dtype):
        builder.require_floats(*([] if nearest else [x]))
        y = resample(builder, x, taps)
    else:
        y = builder.map(to_integer, resample(builder, builder.map(lambda v: cast(v, F32), x), taps))
    if outside.any():
        filler = parameter(node.get("extrapolation_value", 0), x.dtype)
        y = builder.map(lambda value, beyond: where(beyond, filler, value), y, constant(outside))
    return y
