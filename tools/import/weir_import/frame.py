# SPDX-License-Identifier: MIT
"""Puts the conversion of a camera's frame before a model, so that the frame is the plan's input."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .errors import ModelError
from .frame_layout import Layout
from .glslang import compile_all, find_glslang
from .limits import Limits
from .plan import Json, Plan, module_path
from .program import WORD
from .tensor import round_up

MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
SITES = {"jpeg": (0.5, 0.5), "mpeg2": (0.0, 0.5), "cosited": (0.0, 0.0)}
FITS = ("stretch", "letterbox", "crop")

_SOURCE = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "frame.glsl"
"""
_KERNEL = "frame"
_TYPES = ("f32", "f16", "u8", "i8")  # as the kernel numbers them
_GROUP_SIDE = 8
_MAX_SIDE = 8192  # of the model's input, which keeps the kernel's indices within 31 bits
_MAX_SHRINK = 64  # lavapipe silently leaves the loops of an invocation after 65,535 turns
_LAUNCH_PIXELS = 1 << 21  # of the frame, so that a small GPU's watchdog lets a launch finish
_MIN_LEVELS = 8
_SD_HEIGHT = 576  # up to which video is taken to be of standard definition


@dataclass(frozen=True)
class Frame:
    """What --frame and its companions ask for. The defaults are the GStreamer element's."""

    layout: Layout
    input: str = ""  # of the model, unless it has only one
    matrix: str | None = None
    range: str | None = None
    chroma_site: str | None = None
    fit: str = "stretch"
    pad: int = 114
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    bgr: bool = False

    def with_defaults(self) -> "Frame":
        is_sd = self.layout.height <= _SD_HEIGHT
        return replace(
            self,
            matrix=self.matrix or ("bt601" if is_sd else "bt709"),
            range=self.range or ("limited" if self.layout.format.is_yuv else "full"),
            chroma_site=self.chroma_site or ("jpeg" if is_sd else "mpeg2"),
        )


@dataclass(frozen=True)
class _Picture:
    """The model's input."""

    name: str
    dtype: str
    width: int
    height: int
    channels: int
    channels_first: bool

    @property
    def size(self) -> int:
        return self.width * self.height * self.channels * int(self.dtype[1:]) // 8


def _picture(plan: Plan, wanted: str) -> _Picture:
    inputs = plan.ports("input")
    if wanted not in inputs and (wanted or len(inputs) != 1):
        names = ", ".join(map(repr, inputs)) or "none"
        raise ModelError(f"--frame must name one of the inputs, as in NAME=NV12:640x480: {names}")
    name = wanted or next(iter(inputs))
    dtype, shape = inputs[name]["dtype"], [*inputs[name]["shape"]]
    if not all(isinstance(size, int) for size in shape):
        raise ModelError(f"--frame needs one shape for {name!r}: give it with --shape")
    if dtype not in _TYPES:
        raise ModelError(f"--frame makes {', '.join(_TYPES)}, but {name!r} has type {dtype}")
    sizes = shape[-3:]
    if shape[:-3] not in ([], [1]) or len(sizes) < 3 or not {sizes[0], sizes[2]} & {1, 3}:
        raise ModelError(
            f"--frame makes one picture with 1 or 3 channels, first or last; {name!r} is {shape}"
        )
    first = sizes[0] in (1, 3) and (sizes[2] not in (1, 3) or sizes[0] >= sizes[2])
    channels, height, width = sizes if first else (sizes[2], *sizes[:2])
    if not 1 <= min(width, height) <= max(width, height) <= _MAX_SIDE:
        raise ModelError(f"--frame needs the sides of {name!r} to be from 1 to {_MAX_SIDE}")
    return _Picture(name, dtype, width, height, channels, first)


def _place(frame: Frame, picture: _Picture) -> tuple[int, int, int, int]:
    """The corner and the size of the frame, in the model's input."""
    wide, high = frame.layout.width, frame.layout.height
    width, height = picture.width, picture.height
    is_wider = wide * height > high * width
    if frame.fit != "stretch" and is_wider == (frame.fit == "letterbox"):
        height = max(int(width * high / wide + 0.5), 1)
    elif frame.fit != "stretch":
        width = max(int(height * wide / high + 0.5), 1)
    if wide > _MAX_SHRINK * width or high > _MAX_SHRINK * height:
        raise ModelError(
            f"--frame cannot shrink {wide}x{high} to {width}x{height}, "
            f"more than {_MAX_SHRINK} times"
        )
    return int((picture.width - width) / 2), int((picture.height - height) / 2), width, height


def _check_levels(picture: _Picture, black: float, white: float) -> None:
    """A float model's mean and std would round a quantised model's input to a few levels."""
    least = {"u8": 0, "i8": -128}.get(picture.dtype)
    if least is None:
        return
    low, high = sorted(min(max(end, least), least + 255) for end in (black, white))
    if high - low < _MIN_LEVELS:
        raise ModelError(
            f"black and white would become {black:g} and {white:g}, which leaves the "
            f"{picture.dtype} input {picture.name!r} fewer than {_MIN_LEVELS} levels: "
            "leave out --frame-mean and --frame-std"
        )


def _normalisation(frame: Frame, picture: _Picture) -> Sequence[float]:
    """Three scales, then three biases."""
    if frame.mean is None and frame.std is None:
        scale, bias = {"u8": (255, 0), "i8": (255, -128)}.get(picture.dtype, (1, 0))
        return [scale] * 3 + [bias] * 3
    means, stds = frame.mean or (0,), frame.std or (1,)
    for option, values in ("mean", means), ("std", stds):
        if len(values) not in (1, picture.channels):
            raise ModelError(
                f"--frame-{option} has {len(values)} numbers for {picture.channels} channels"
            )
    means, stds = (means * 3)[:3], (stds * 3)[:3]
    biases = [-mean / std for mean, std in zip(means, stds, strict=True)]
    for black, std in zip(biases, stds, strict=True):
        _check_levels(picture, black, black + 1 / std)
    return [1 / std for std in stds] + biases


def _kernel(frame: Frame, picture: _Picture, path: str) -> Json:
    form = frame.layout.format
    numbers = *form.steps, *form.shared_by, _TYPES.index(picture.dtype), picture.channels
    constants: list[Json] = [{"u32": number} for number in numbers]
    constants += {"bool": picture.channels_first}, {"bool": frame.bgr}
    return {"spirv": path, "constants": {str(n): each for n, each in enumerate(constants)}}


def _launches(frame: Frame, picture: _Picture, source: Json, target: str) -> Iterator[Json]:
    layout, form, place = frame.layout, frame.layout.format, _place(frame, picture)
    site = zip(SITES[str(frame.chroma_site)], form.shared_by, strict=True)
    fields: list[tuple[str, Sequence[float]]] = [  # as frame.glsl has them
        ("i32", (layout.width, layout.height, picture.width, picture.height, *place)),
        ("f32", [offset * (pixels > 1) for offset, pixels in site]),
        ("f32", MATRICES[str(frame.matrix)] if form.is_yuv else (0, 0)),
        ("i32", [layout.offsets[plane] + byte for plane, byte in form.components]),
        ("i32", [layout.strides[plane] for plane, _ in form.components]),
        ("f32", [*_normalisation(frame, picture), frame.pad / 255]),
        ("i32", [int(frame.range == "full")]),
    ]
    params = [{dtype: value} for dtype, values in fields for value in values]
    rows = max(_LAUNCH_PIXELS * place[3] // (layout.width * layout.height), 1)
    band = round_up(rows, _GROUP_SIDE)
    for first in range(0, picture.height, band):
        sides = picture.width, min(band, picture.height - first), 1
        yield {
            "kernel": _KERNEL,
            "groups": [math.ceil(side / _GROUP_SIDE) for side in sides],
            "bind": [source, source, source, {"buffer": target}],
            "params": [*params, {"i32": first}],
            "nodes": ("--frame",),
        }


def _renamed(value: Any, old: str, new: str) -> Any:
    """Steps, with another buffer in their slices."""
    if isinstance(value, list):
        return [_renamed(item, old, new) for item in value]
    if isinstance(value, dict) and value.get("buffer") == old:
        return value | {"buffer": new}
    if isinstance(value, dict):
        return {key: _renamed(item, old, new) for key, item in value.items()}
    return value


def _add_scratch(plan: Plan, size: int) -> str:
    name = next(f"frame.{n}" for n in itertools.count() if f"frame.{n}" not in plan.buffers)
    plan.buffers[name] = {"bytes": round_up(size, WORD)}
    return name


def _describe(plan: Plan, frame: Frame) -> None:
    """Dimensions with one value each tell an app what to ask of its camera."""
    layout = frame.layout
    facts = {
        "fourcc": layout.format.fourcc,
        "width": layout.width,
        "height": layout.height,
        "stride": layout.strides[0],
        "matrix": int(str(frame.matrix).removeprefix("bt")) if layout.format.is_yuv else 0,
        "full_range": int(frame.range == "full"),
    }
    for name, value in facts.items():
        if f"frame.{name}" in plan.dimensions:
            raise ModelError(f"--frame needs the name of the model's dimension frame.{name}")
        plan.dimensions[f"frame.{name}"] = {"min": value, "max": value}


def with_frame(model: Plan, frame: Frame, limits: Limits) -> tuple[Plan, str]:
    """A copy of the plan whose input is the frame's bytes, and what there is to say about it."""
    frame, picture = frame.with_defaults(), _picture(model, frame.input)
    layout = frame.layout
    if not find_glslang():
        raise ModelError("--frame needs glslang and spirv-opt (Debian: glslang-tools)")
    if max(layout.size, picture.size) > min(limits.max_slice_size, 1 << 30) - WORD:
        raise ModelError(f"--frame: the frame or {picture.name!r} is more than a device can bind")

    parts = "dimensions", "buffers", "kernels", "entries", "modules"
    plan = replace(model, **{part: dict(getattr(model, part)) for part in parts})
    _describe(plan, frame)
    path = module_path(len(plan.modules))
    plan.modules[path] = compile_all([_SOURCE], unroll=False)[_SOURCE]
    plan.kernels[_KERNEL] = _kernel(frame, picture, path)
    plan.buffers[picture.name] = {"role": "input", "dtype": "u8", "shape": (layout.size,)}
    target = _add_scratch(plan, picture.size)

    source: Json = {"buffer": picture.name}
    steps: list[Json] = []
    if layout.size % WORD:  # the kernel reads whole words
        whole = {"buffer": _add_scratch(plan, layout.size)}
        steps.append({"copy": source, "to": whole | {"bytes": layout.size}, "nodes": ()})
        source = whole
    steps += _launches(frame, picture, source, target)

    for name, entry in model.entries.items():
        if picture.name in entry["inputs"]:
            variants = [
                each | {"steps": steps + _renamed(each["steps"], picture.name, target)}
                for each in entry["variants"]
            ]
            plan.entries[name] = entry | {"variants": variants}

    x, y, width, height = _place(frame, picture)
    colour = f"{frame.matrix}, chroma site {frame.chroma_site}, " * layout.format.is_yuv
    return plan, (
        f"{picture.name!r} is a frame ({colour}{frame.range} range), which the model sees "
        f"as {width}x{height} at {x},{y} of its {picture.width}x{picture.height}"
    )
