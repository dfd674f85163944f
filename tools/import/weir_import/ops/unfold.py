# SPDX-License-Identifier: MIT
"""Col2Im, and convolutions in three dimensions or more. Both gather a window's taps by a table."""

import math
from dataclasses import replace

import numpy as np

from ..builder import Builder
from ..dtypes import BOOL, I32, Array
from ..errors import ModelError
from ..expression import where
from ..tensor import Tensor, constant
from . import Lowering, Node, operator
from .convert import as_type, at_least_32_bits
from .gather import pick
from .reduce import reduce_axes, same
from .window import Slide, slides


def _sources(slide: Slide, size: int, transposed: bool) -> Array:
    """For each output and tap, its place in an input of @size, or -1 if it has none."""
    outputs, taps = np.indices((int(slide.outputs), slide.taps))
    places, missed = (
        outputs * slide.stride + taps * slide.dilation - int(slide.pad),
        np.zeros(1, I32),
    )
    if transposed:
        places, missed = np.divmod(outputs + int(slide.pad) - taps * slide.dilation, slide.stride)
    return np.where((missed == 0) & (places >= 0) & (places < size), places, -1).astype(I32)


def _gather_taps(builder: Builder, x: Tensor, sources: Tensor) -> Tensor:
    """Picks along the last axis of @x, and gives zero where @sources has -1."""
    picked = pick(builder, x, 1, same, sources)
    return builder.map(lambda value, source: where(source < 0, 0, value), picked, sources)


@operator("Col2Im")
def col2im(builder: Builder, node: Node) -> Tensor:
    x, sizes, taps = at_least_32_bits(builder, node[0]), node.integers(1), node.integers(2)
    if not sizes or not taps:
        raise ModelError("its image and its block need a shape")
    window, channels = slides(node, sizes, taps), x.shape[1] // math.prod(taps)
    x = x.split(2, *(slide.outputs for slide in window)).split(1, channels, *taps)
    # Each turn takes the first axis of taps and the first of blocks, and adds one of the image.
    for axis, (slide, size) in enumerate(zip(window, sizes, strict=True)):
        x = x.move(2 + len(window) - axis, -1).move(2, -2).insert(-3, size)
        sources = constant(
            _sources(replace(slide, outputs=size), int(slide.outputs), transposed=True)
        )
        combine = "maximum" if x.dtype == BOOL else "add"
        x = reduce_axes(builder, combine, [-1], same, _gather_taps(builder, x, sources))
        x = x.select(-1, 0)
    return as_type(builder, x, node[0].dtype)


def by_planes(builder: Builder, node: Node, slide: Slide, lower: Lowering) -> Tensor:
    """
    A Conv or ConvTranspose, from what @lower does with one dimension fewer. Along the first, which
    @slide describes, the outputs become images and the taps become channels.
    """
    x, w, transposed = node[0], node[1], node.operator == "ConvTranspose"
    (images, channels, planes, *sizes), rank = x.shape, x.rank - 2
    sources = constant(_sources(slide, int(planes), transposed))
    for _ in range(rank):
        sources = sources.insert(1)
    # [image, output, other axes, channel, tap, plane]
    x = x.move(1, -1).move(1, -1).insert(-2, slide.taps).insert(1, slide.outputs)
    shape = images * slide.outputs, *sizes, channels * slide.taps
    x = builder.reshape(_gather_taps(builder, x, sources), shape).move(-1, 1)
    if transposed:
        w = builder.reshape(w.move(2, 1), (w.shape[0] * slide.taps, w.shape[1], *w.shape[3:]))
    else:
        w = builder.reshape(w, (w.shape[0], w.shape[1] * slide.taps, *w.shape[3:]))

    attributes = dict(node.attributes)
    for name in "dilations", "kernel_shape", "output_padding", "output_shape", "strides":
        attributes[name] = node.get(name, [])[1 - rank :]
    attributes["pads"] = [pad for index, pad in enumerate(node.get("pads", [])) if index % rank]
    y: Tensor = lower(
        builder, replace(node, inputs=[x, w, *node.inputs[2:]], attributes=attributes)
    )
    return y.split(0, images, slide.outputs).move(1, 2)
