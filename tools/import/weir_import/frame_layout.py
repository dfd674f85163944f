# SPDX-License-Identifier: MIT
"""The formats of frames, and where their planes lie."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

_MAX_SIDE = 16384


@dataclass(frozen=True)
class Format:
    code: str  # V4L2's
    is_yuv: bool
    components: tuple[tuple[int, int], ...]  # the plane of Y, U, V or R, G, B, and its first byte
    steps: tuple[int, int]  # the bytes from sample to sample: of the first, and of the other two
    shared_by: tuple[int, int] = (1, 1)  # the pixels, across and down, of a sample of those two

    @property
    def fourcc(self) -> int:
        return int.from_bytes(self.code.encode(), "little")


def _packed(*first_bytes: int) -> tuple[tuple[int, int], ...]:
    return tuple((0, byte) for byte in first_bytes)


# By GStreamer's names.
FORMATS = {
    "NV12": Format("NV12", True, ((0, 0), (1, 0), (1, 1)), (1, 2), (2, 2)),
    "NV21": Format("NV21", True, ((0, 0), (1, 1), (1, 0)), (1, 2), (2, 2)),
    "NV16": Format("NV16", True, ((0, 0), (1, 0), (1, 1)), (1, 2), (2, 1)),
    "I420": Format("YU12", True, ((0, 0), (1, 0), (2, 0)), (1, 1), (2, 2)),
    "YV12": Format("YV12", True, ((0, 0), (2, 0), (1, 0)), (1, 1), (2, 2)),
    "YUY2": Format("YUYV", True, _packed(0, 1, 3), (2, 4), (2, 1)),
    "UYVY": Format("UYVY", True, _packed(1, 0, 2), (2, 4), (2, 1)),
    "RGB": Format("RGB3", False, _packed(0, 1, 2), (3, 3)),
    "BGR": Format("BGR3", False, _packed(2, 1, 0), (3, 3)),
    "RGBx": Format("XB24", False, _packed(0, 1, 2), (4, 4)),
    "BGRx": Format("XR24", False, _packed(2, 1, 0), (4, 4)),
    "GRAY8": Format("GREY", False, _packed(0, 0, 0), (1, 1)),
}


@dataclass(frozen=True)
class Layout:
    format: Format
    width: int
    height: int
    strides: tuple[int, ...]  # of each plane
    offsets: tuple[int, ...]
    size: int


def _planes(form: Format, width: int, height: int) -> list[tuple[int, int]]:
    """The bytes in a row of each, without padding, and its rows."""
    across, down = form.shared_by
    luma = width * form.steps[0], height
    chroma = math.ceil(width / across) * form.steps[1], math.ceil(height / down)
    last = max(plane for plane, _ in form.components)
    return [luma, *[chroma] * last] if last else [max(luma, chroma)]


def lay_out(
    form: Format, width: int, height: int, strides: Sequence[int], offsets: Sequence[int]
) -> Layout:
    """
    What is not given is as in a V4L2 buffer: the planes follow each other, and the first one's
    stride sets the others. Raises ValueError.
    """
    if not 1 <= min(width, height) <= max(width, height) <= _MAX_SIDE:
        raise ValueError(f"a frame's sides must be from 1 to {_MAX_SIDE}")
    lengths, rows = zip(*_planes(form, width, height), strict=True)
    if len(strides) == 1:
        chroma = math.ceil(strides[0] * form.steps[1] / form.shared_by[0])
        strides = [strides[0], *[chroma] * (len(rows) - 1)]
    strides = strides or lengths
    if len(strides) != len(rows) or len(offsets) not in (0, len(rows)):
        raise ValueError(f"give a stride or an offset for each plane; this format has {len(rows)}")
    for stride, length in zip(strides, lengths, strict=True):
        if stride < length:
            raise ValueError(f"a stride of {stride} is less than the {length} bytes of a row")

    sizes = [stride * count for stride, count in zip(strides, rows, strict=True)]
    offsets = offsets or [0, *itertools.accumulate(sizes[:-1])]
    end = max(offset + size for offset, size in zip(offsets, sizes, strict=True))
    return Layout(form, width, height, tuple(strides), tuple(offsets), end)
