# SPDX-License-Identifier: MIT
"""GridSample, DeformConv and RoiAlign, which read an image at places that the data gives."""

import math
from collections.abc import Sequence

import numpy as np

from ..builder import Builder, Function, stored
from ..dtypes import F32, I32
from ..errors import ModelError, Unsupported
from ..expression import Expression, cast, literal, load, parameter
from ..launch import Formula, Launch, Operand
from ..size import Size, fixed, most, shapes_agree
from ..tensor import QUAD, Tensor, constant, divide_up
from . import Node, operator
from .matmul import multiply
from .window import new_image, slides

_TAPS = {"nearest": 1, "linear": 2, "bilinear": 2, "cubic": 4, "bicubic": 4}
_MAX_SAMPLES = 200  # along each side of a region's bin; a larger bin has them further apart

Coordinate = tuple[Function, *tuple[Tensor, ...]]  # in pixels: a function, and its inputs


def _sample(
    builder: Builder,
    x: Tensor,
    coordinates: Sequence[Coordinate],
    y: Tensor,
    taps: int = 2,
    padding: str = "ZEROS",
) -> None:
    """
    @x is [image axes, an axis for each of @coordinates, channel], and @y is [image axes, point
    axes, channel]. The coordinates have the shape of @y, without the channel.
    """
    rank = len(coordinates)
    if rank > 3 or not x.count:
        raise Unsupported("its kernel takes one to three dimensions")
    image_rank = x.rank - rank - 1
    ranks, quads = (image_rank, y.rank - image_rank - 1), divide_up(x.shape[-1], QUAD)
    images, points = math.prod(y.shape[:image_rank]), math.prod(y.shape[image_rank:-1])
    x = builder.in_quads(x)
    for _ in range(3 - rank):
        x = x.insert(image_rank)
    launch = Launch(
        "sample",
        inputs={"x": Operand(x, (image_rank, 1, 1, 1, 1))},
        formulas={"result": stored(y, (*ranks, 1))},
        defines={"RANK": rank, "TAPS": taps, "PADDING": padding},
        sizes={"images": images, "points": points, "quads": quads},
        work=64 * y.count * taps**rank,
        iterations=2 * taps**rank,
    )
    given = [(lambda: literal(0, F32),)] * (3 - rank) + list(coordinates)
    for axis, size, (function, *inputs) in zip("zyx", x.shape[-4:-1], given, strict=True):
        value = function(*(cast(load(each.broadcast(y.shape[:-1])), F32) for each in inputs))
        launch.formulas[f"coordinate_{axis}"] = Formula(y.shape[:-1], ranks, width=1, value=value)
        launch.sizes[f"size_{axis}"] = size
    launch.cover(images * points * quads)
    builder.launch(launch)


@operator("GridSample")
def grid_sample(builder: Builder, node: Node) -> Tensor:
    x, grid, corners = node[0], node[1], node.get("align_corners")
    builder.require_floats(x, grid)
    mode, padding = node.get("mode", "linear"), node.get("padding_mode", "zeros")
    if mode not in _TAPS or padding not in ("zeros", "border", "reflection"):
        raise ModelError(f"there is no mode {mode!r} with the padding {padding!r}")
    if not shapes_agree((grid.shape[0], grid.shape[-1]), (x.shape[0], x.rank - 2)):
        raise ModelError(f"a grid of the shape {[*grid.shape]} does not suit {[*x.shape]}")

    def in_pixels(size: Size) -> Function:
        if corners:
            return lambda value: (value + 1) * (parameter(size - 1, F32) * 0.5)
        return lambda value: ((value + 1) * parameter(size, F32) - 1) * 0.5

    y = new_image(builder, (*x.shape[:2], *grid.shape[1:-1]), x.dtype)
    axes = [(in_pixels(n), grid.select(-1, x.rank - 3 - i)) for i, n in enumerate(x.shape[2:])]
    if padding == "reflection":
        padding = "reflect_at_centres" if corners else "reflect_at_edges"
    _sample(builder, x.move(1, -1), axes, y.move(1, -1), _TAPS[mode], padding.upper())
    return y


@operator("DeformConv")
def deform_conv(builder: Builder, node: Node) -> Tensor:
    x, w, offsets, bias, mask = node[0], node[1], node[2], node.optional(3), node.optional(4)
    builder.require_floats(x)
    groups, parts = node.get("group", 1), node.get("offset_group", 1)
    window, (images, channels) = slides(node, x.shape[2:], w.shape[2:]), x.shape[:2]
    sizes, taps, rank = [slide.outputs for slide in window], math.prod(w.shape[2:]), len(window)

    # All that each tap reads, as [image, output axes, channel, tap].
    read = builder.empty((images, *sizes, channels, taps), x.dtype)
    by_part = read.split(-2, parts, channels // parts).move(-1, 1).move(-2, 1)
    offsets, indices = (
        offsets.split(1, parts, taps, rank),
        np.indices(fixed((*w.shape[2:], *sizes))),
    )
    coordinates: list[Coordinate] = []
    for axis, slide in enumerate(window):
        regular = (
            indices[rank + axis] * slide.stride + indices[axis] * slide.dilation - int(slide.pad)
        )
        start = constant(regular.reshape(taps, *sizes).astype(F32))
        coordinates.append((lambda a, b: a + b, start, offsets.select(3, axis)))
    _sample(builder, x.split(1, parts, channels // parts).move(2, -1), coordinates, by_part)
    if mask:
        plain, read = by_part, builder.empty(read.shape, x.dtype)
        by_part = read.split(-2, parts, channels // parts).move(-1, 1).move(-2, 1)
        builder.map(lambda a, b: a * b, plain, mask.split(1, parts, taps).insert(-1), to=by_part)

    depth, columns = channels // groups * taps, w.shape[0] // groups
    read = builder.reshape(read, (images * math.prod(sizes), groups, depth)).move(1, 0)
    w = builder.reshape(w, (groups, columns, depth)).move(1, 2)
    y = multiply(builder, read, w)
    y = builder.map(lambda a, b: a + b, y, bias.split(0, groups, 1, columns)) if bias else y
    return builder.reshape(y.move(0, 1), (images, *sizes, groups * columns)).move(-1, 1)


@operator("RoiAlign")
def roi_align(builder: Builder, node: Node) -> Tensor:
    x, regions, images, ratio = node[0], node[1], node[2], node.get("sampling_ratio", 0)
    builder.require_floats(x)
    if not shapes_agree(regions.shape, (images.count, 4)) or ratio < 0 or not x.count:
        raise ModelError(f"regions of the shape {[*regions.shape]} do not suit its other inputs")
    bins = node.get("output_height", 1), node.get("output_width", 1)
    samples = [
        ratio or divide_up(most(size), count) for size, count in zip(x.shape[2:], bins, strict=True)
    ]
    if max(samples) > _MAX_SAMPLES:
        raise Unsupported("its kernel would loop for too long")
    shifted = node.get("coordinate_transformation_mode", "half_pixel") == "half_pixel"
    corners: Expression = cast(load(regions), F32) * parameter(node.get("spatial_scale", 1), F32)
    y, quads = (
        new_image(builder, (images.count, x.shape[1], *bins), x.dtype),
        divide_up(x.shape[1], QUAD),
    )
    launch = Launch(
        "roi_align",
        inputs={"x": Operand(builder.in_quads(x.move(1, -1)), (1, 1, 1, 1))},
        formulas={
            "corners": Formula(regions.shape, (1, 1), value=corners),
            "image_of": Formula(images.shape, (1,), width=1, value=cast(load(images), I32)),
            "result": stored(y.move(1, -1), (1, 1, 1, 1)),
        },
        defines={"LARGEST": node.get("mode") == "max", "SHIFTED": shifted, "MOST": _MAX_SAMPLES},
        sizes={"regions": images.count, "quads": quads, "ratio": ratio}
        | dict(zip(("images", "height", "width"), (x.shape[0], *x.shape[2:]), strict=True))
        | {"bins_y": bins[0], "bins_x": bins[1]},
        work=128 * y.count * math.prod(samples),
        iterations=_MAX_SAMPLES * (_MAX_SAMPLES + 2),
    )
    launch.cover(images.count * math.prod(bins) * quads)
    builder.launch(launch)
    return y
