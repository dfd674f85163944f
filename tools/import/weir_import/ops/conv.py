# SPDX-License-Identifier: MIT
"""Conv and ConvTranspose, in one or two dimensions: picks the kernel that suits each."""

import math
from collections.abc import Iterator
from itertools import product as combinations

from ..builder import Builder, stored
from ..dtypes import I8, I32
from ..errors import ModelError, Unsupported
from ..expression import literal
from ..launch import Operand
from ..size import Size, always_fits, at_least, fixed, larger, most, smaller
from ..tensor import QUAD, Shape, Tensor, divide_up
from . import Node, operator
from .depthwise import depthwise
from .matmul import multiply_into
from .product import tiled_launch
from .quantised import IntegerProduct, as_constant, scaled_product
from .unfold import by_planes
from .window import Slide, new_image, per_axis, slides
from .winograd import winograd, winograd_tile


def _direct(
    builder: Builder, x: Tensor, w: Tensor, bias: Tensor | None, y: Tensor, window: list[Slide]
) -> None:
    (_, images, height, width, _), (down, across) = x.shape, window
    launch = tiled_launch(builder, "conv", Operand(x, (1,) * 5), w, bias, stored(y, (1, 3, 1)))
    launch.sizes |= {
        "images": images,
        "height": height,
        "width": width,
        "window_width": across.taps,
    }
    for slide, size, axis in (down, "height", "y"), (across, "width", "x"):
        launch.sizes |= {
            f"out_{size}": slide.outputs,
            f"stride_{axis}": slide.stride,
            f"dilation_{axis}": slide.dilation,
            f"pad_{axis}": slide.pad,
        }
    builder.launch(launch)


def _reads_no_padding(slide: Slide, size: Size) -> bool:
    last = (slide.outputs - 1) * slide.stride - slide.pad
    return always_fits(slide.pad, 0) and always_fits(last + 1, size)


def convolve(
    builder: Builder, x: Tensor, w: Tensor, bias: Tensor | None, y: Tensor, window: list[Slide]
) -> None:
    """
    @x and @y are [image, y, x, channel], and @w is [group, y, x, input, output].
    For bytes, see tiled_launch().
    """
    (groups, _, _, depth, columns), integer = w.shape, w.dtype == I8
    if scaled_product(builder, of_bytes(builder, y.shape, window), x, w, bias, y):
        return
    # A picture's few planes are read where they are, unless the window visits each pixel often.
    visits = math.prod(slide.taps / slide.stride for slide in window)
    x = x if x.shape[-1] < QUAD and visits < QUAD and not integer else builder.in_quads(x)
    if depth == columns == 1 and groups > 1:
        w = as_constant(builder, w)
        depthwise(builder, x, w.select(-1, 0).select(-1, 0).move(0, -1), bias, y, window)
        return
    if groups == 1 and not integer and (size := winograd_tile(builder, w, y, window)):
        winograd(builder, x, w.select(0, 0), bias, y, window, size)
        return

    x, y = x.split(-1, groups, depth).move(-2, 0), y.split(-1, groups, columns).move(-2, 0)
    bias = bias.split(0, groups, columns) if bias and not integer else bias
    axes = list(zip(window, (2, 3), strict=True))
    if all(slide.taps == 1 and _reads_no_padding(slide, x.shape[axis]) for slide, axis in axes):
        for slide, axis in axes:
            x = x.slice(axis, -slide.pad, slide.outputs, slide.stride)
        multiply_into(builder, x, w.select(1, 0).select(1, 0), bias, y, row_rank=3)
    else:
        _direct(builder, x, w, bias, y, window)


def of_bytes(builder: Builder, shape: Shape, window: list[Slide]) -> IntegerProduct:
    def product(x: Tensor, w: Tensor, zero: Tensor) -> Tensor:
        y = builder.empty((*shape[:-1], w.shape[0] * w.shape[-1]), I32, padded=True)
        convolve(builder, x, w, zero, y, window)
        return y

    def per_column(values: Tensor) -> Tensor:
        return builder.reshape(values.select(1, 0).select(1, 0).select(1, 0), shape[-1:])

    return IntegerProduct(product, per_column, summed=3)


def _planar(node: Node) -> tuple[Tensor, Tensor]:
    """The input and the weights, with a height of 1 if they had none."""
    x, w = node[0], node[1]
    if x.rank not in (3, 4) or not x.count:
        raise Unsupported("its kernel takes one or two dimensions")
    fixed((x.shape[1], *w.shape))
    return (x, w) if x.rank == 4 else (x.insert(2), w.insert(2))


def _check_channels(node: Node, given: Size, taken: Size, outputs: Size) -> None:
    if given != taken:
        raise ModelError(f"its input has {given} channels, and its weights take {taken}")
    if (bias := node.optional(2)) and bias.shape != (outputs,):
        raise ModelError(f"it has {outputs} outputs, and a bias of the shape {[*bias.shape]}")


def in_groups(w: Tensor, groups: int) -> Tensor:
    """Conv's weights, as convolve() takes them."""
    w = w if w.rank == 4 else w.insert(2)
    return w.split(0, groups, w.shape[0] // groups).permute((0, 3, 4, 2, 1))


def conv_window(node: Node) -> tuple[Tensor, list[Slide], Shape]:
    """The input as convolve() takes it, the window, and the result's shape in that order too."""
    x, w = _planar(node)
    _check_channels(node, x.shape[1], node.get("group", 1) * w.shape[1], w.shape[0])
    window = [Slide(), *slides(node, node[0].shape[2:], node[1].shape[2:])][-2:]
    return x.move(1, -1), window, (x.shape[0], *(slide.outputs for slide in window), w.shape[0])


def as_onnx(y: Tensor, node: Node) -> Tensor:
    """A result of convolve(), with the axes that the node's has."""
    return y.move(-1, 1) if node[0].rank == 4 else y.move(-1, 1).select(2, 0)


@operator("Conv")
def conv(builder: Builder, node: Node) -> Tensor:
    if node[0].rank > 4:
        return by_planes(builder, node, slides(node, node[0].shape[2:], node[1].shape[2:])[0], conv)
    builder.require_floats(node[0], node[1])
    x, window, shape = conv_window(node)
    y = builder.empty(shape, x.dtype, padded=True)
    convolve(builder, x, in_groups(node[1], node.get("group", 1)), node.optional(2), y, window)
    return as_onnx(y, node)


def _spreads(node: Node) -> Iterator[Slide]:
    """Along one axis, tap t of input i adds to output i * stride + t * dilation - pad."""
    sizes, window, mode = node[0].shape[2:], node[1].shape[2:], node.get("auto_pad", "NOTSET")
    rank = len(sizes)
    strides, dilations = per_axis(node, "strides", rank, 1), per_axis(node, "dilations", rank, 1)
    pads, extra = per_axis(node, "pads", 2 * rank, 0), per_axis(node, "output_padding", rank, 0)
    for axis, stride in enumerate(strides):
        full = (sizes[axis] - 1) * stride + (window[axis] - 1) * dilations[axis] + 1 + extra[axis]
        pad: Size = pads[axis]
        outputs = full - pads[axis] - pads[rank + axis]
        if node.get("output_shape") or mode.startswith("SAME"):
            wanted = node.get("output_shape")
            outputs = wanted[axis - rank] if wanted else smaller(sizes[axis] * stride, full)
            total = larger(full - outputs, 0)
            pad = total // 2 if mode == "SAME_UPPER" else total - total // 2
        outputs = at_least(outputs, 1, "its padding leaves no output")
        yield Slide(outputs, int(window[axis]), stride, dilations[axis], int(pad))


def _phase(spread: Slide, phase: int) -> tuple[Slide, int, int]:
    """
    The outputs at @phase, @phase + stride and so on are an ordinary convolution with some of the
    taps, backwards. Gives that, its first tap and the step to its next.
    """
    stride, dilation = spread.stride, spread.dilation
    outputs = divide_up(spread.outputs - phase, stride)
    taps = [t for t in range(spread.taps) if (phase + spread.pad - t * dilation) % stride == 0]
    common = math.gcd(stride, dilation)
    last = max(taps, default=0)
    pad = (last * dilation - phase - spread.pad) // stride
    return Slide(outputs, len(taps), 1, dilation // common, pad), last, -stride // common


@operator("ConvTranspose")
def conv_transpose(builder: Builder, node: Node) -> Tensor:
    if node[0].rank > 4:
        return by_planes(builder, node, next(_spreads(node)), conv_transpose)
    builder.require_floats(node[0], node[1])
    (x, w), bias, groups = _planar(node), node.optional(2), node.get("group", 1)
    _check_channels(node, x.shape[1], w.shape[0], groups * w.shape[1])
    spreads = [Slide(), *_spreads(node)][-2:]
    shape = x.shape[0], groups * w.shape[1], *(spread.outputs for spread in spreads)
    y = new_image(builder, shape, x.dtype)
    w = w.split(0, groups, w.shape[0] // groups).permute((0, 3, 4, 1, 2))

    for phases in combinations(*(range(min(s.stride, most(s.outputs))) for s in spreads)):
        window, taps, part = [], w, y.move(1, -1)
        for axis, spread, phase in zip((1, 2), spreads, phases, strict=True):
            slide, first, step = _phase(spread, phase)
            window.append(slide)
            taps = taps.slice(axis, first, slide.taps, step)
            part = part.slice(axis, phase, slide.outputs, spread.stride)
        if taps.count:
            convolve(builder, x.move(1, -1), taps, bias, part, window)
        elif bias:
            builder.copy(bias, part)
        else:
            builder.map(lambda: literal(0, y.dtype), to=part)
    return y if node[0].rank == 4 else y.select(2, 0)
