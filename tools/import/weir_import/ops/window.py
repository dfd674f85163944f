# SPDX-License-Identifier: MIT
"""How the window of a convolution or a pooling slides over its input."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..builder import Builder
from ..dtypes import DType
from ..errors import ModelError
from ..size import Size, at_least, fixed, larger, smaller
from ..tensor import Tensor, divide_up
from . import Node


@dataclass(frozen=True)
class Slide:
    """Along one axis, tap t of output o reads input o * stride + t * dilation - pad."""

    outputs: Size = 1
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    pad: Size = 0
    pad_after: Size = 0

    @property
    def extent(self) -> int:
        return (self.taps - 1) * self.dilation + 1


def per_axis(node: Node, name: str, count: int, default: int) -> list[int]:
    values = list(node.get(name) or [default] * count)
    if len(values) != count or (default and min(values) < 1):
        raise ModelError(f"its {name} of {values} do not suit its input")
    return values


def slides(node: Node, sizes: Sequence[Size], window: Sequence[Size]) -> list[Slide]:
    rank, mode = len(sizes), node.get("auto_pad", "NOTSET")
    strides, dilations = per_axis(node, "strides", rank, 1), per_axis(node, "dilations", rank, 1)
    pads = per_axis(node, "pads", 2 * rank, 0) if mode == "NOTSET" else [0] * 2 * rank
    found = []
    for axis, (size, taps) in enumerate(zip(sizes, fixed(window), strict=True)):
        stride = strides[axis]
        before: Size = pads[axis]
        after: Size = pads[rank + axis]
        extent = (taps - 1) * dilations[axis] + 1
        if mode.startswith("SAME"):
            total = larger((divide_up(size, stride) - 1) * stride + extent - size, 0)
            before = total // 2 if mode == "SAME_UPPER" else total - total // 2
            after = total - before
        room = size + before + after - extent
        outputs = room // stride + 1
        # A last, partial window counts if it starts before the padding at the end.
        if node.get("ceil_mode"):
            starts = divide_up(size + before, stride)
            outputs = larger(outputs, smaller(divide_up(room, stride) + 1, starts))
        outputs = at_least(outputs, 1, f"its window of {extent} is larger than its input of {size}")
        found.append(Slide(outputs, taps, stride, dilations[axis], before, after))
    return found


def new_image(builder: Builder, shape: Sequence[Size], dtype: DType, exact: bool = False) -> Tensor:
    """Its shape is ONNX's, with the channels second, but in memory they are last."""
    return builder.empty(shape, dtype, (0, *range(2, len(shape)), 1), padded=True, exact=exact)
