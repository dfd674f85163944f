# SPDX-License-Identifier: MIT
"""The command's --frame, and the options that go with it."""

import argparse
import re

from .frame import FITS, MATRICES, SITES, Frame
from .frame_layout import FORMATS, lay_out

_LARGEST = 1e15  # so that a mean over a deviation fits in a float of 32 bits


def _frame(text: str) -> tuple[str, str, int, int]:
    found = re.fullmatch(r"(?:(.*)=)?(\w+):([0-9]{1,9})x([0-9]{1,9})", text, re.S)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not like NV12:1280x720")
    if found[2] not in FORMATS:
        raise argparse.ArgumentTypeError(f"{found[2]} is not one of {', '.join(FORMATS)}")
    return found[1] or "", found[2], int(found[3]), int(found[4])


def _bytes(text: str) -> list[int]:
    if not re.fullmatch(r"[0-9]{1,10}(,[0-9]{1,10})*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers of bytes")
    return [*map(int, text.split(","))]


def _level(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,3}", text) or int(text) > 255:
        raise argparse.ArgumentTypeError(f"{text!r} is not a level from 0 to 255")
    return int(text)


def _numbers(text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.split(",")))
        if all(abs(number) < _LARGEST for number in numbers):
            return numbers
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers")


def add_frame_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a camera's frame as the input")
    add = group.add_argument
    add(
        "--frame",
        type=_frame,
        metavar="[INPUT=]FORMAT:SIZE",
        help=f"convert a frame, such as NV12:1280x720, in the plan; one of {', '.join(FORMATS)}",
    )
    add("--frame-strides", type=_bytes, metavar="N,...", help="of the first plane, or of each")
    add("--frame-offsets", type=_bytes, metavar="N,...", help="where each plane starts")
    add("--frame-matrix", choices=MATRICES, help="default: bt601 up to 576 rows, else bt709")
    add("--frame-range", choices=("limited", "full"), help="default: limited for YUV")
    add("--frame-chroma-site", choices=SITES, help="default: jpeg up to 576 rows, else mpeg2")
    add("--frame-fit", choices=FITS, help=f"how it gets the input's shape; default: {Frame.fit}")
    add("--frame-pad", type=_level, metavar="N", help=f"a letterbox's grey; default: {Frame.pad}")
    add("--frame-mean", type=_numbers, metavar="X,...", help="to subtract from levels of 0 to 1")
    add("--frame-std", type=_numbers, metavar="X,...", help="to divide by after that")
    add("--frame-bgr", action="store_const", const=True, help="the model's first channel is blue")


def read_frame_options(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace
) -> Frame | None:
    given = {
        name.removeprefix("frame_"): value
        for name, value in vars(arguments).items()
        if name.startswith("frame_") and value is not None
    }
    if not arguments.frame:
        for name in given:
            parser.error(f"--frame-{name.replace('_', '-')} needs --frame")
        return None
    if any(abs(std) < 1 / _LARGEST for std in given.get("std", ())):
        parser.error("--frame-std cannot be 0")
    name, form, width, height = arguments.frame
    strides, offsets = given.pop("strides", ()), given.pop("offsets", ())
    try:
        return Frame(lay_out(FORMATS[form], width, height, strides, offsets), name, **given)
    except ValueError as error:
        parser.error(f"--frame: {error}")
