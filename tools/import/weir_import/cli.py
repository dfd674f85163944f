# SPDX-License-Identifier: MIT
"""The weir-import command."""

import argparse
import logging
import re
import shutil
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from .builder import Builder
from .device import Device
from .dtypes import Array
from .errors import ModelError
from .frame import with_frame
from .frame_options import add_frame_options, read_frame_options
from .glslang import find_glslang
from .head import Head
from .importer import compile_again, with_iree, with_own_kernels
from .limits import Limits, read_limits
from .model import Source, read_models
from .ops.random import STATE as RANDOM
from .options import Options
from .plan import PLAN_FILE, Plan, write_plan
from .pool import reserved
from .samples import read_inputs
from .shapes import parse_sizes
from .steady import REMARK, steady_copies
from .summary import summary
from .target import choose_target
from .tune import tune
from .tuning import load_tuning, tuning_file
from .verify import Verifier
from .verify_state import verify_in_turn

log = logging.getLogger(__name__)

_TUNE_SECONDS = 120
_TUNE_BOARDS = 4


class _Once(logging.Filter):
    """--tune and --verify compile a model many times, and would repeat its warnings."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self.said
        self.said.add(record.getMessage())
        return new


def _shape(text: str) -> tuple[str, tuple[range, ...]]:
    name, _, sizes = text.rpartition("=")
    try:
        return name, parse_sizes(sizes if name else "")
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} {error}") from error


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return float(text)


def _tune_device(text: str) -> Device:
    name, _, key = text.partition(",key=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} names no device")
    return Device(name, key)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="weir-import", description="Compile an ONNX model into a plan for weir."
    )
    add = parser.add_argument
    add("models", type=Path, nargs="+", metavar="MODEL.onnx", help="each becomes an entry")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help=f"where {PLAN_FILE} goes")
    add(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="NAME=SIZES",
        help="an input's shape (image=1x3x224x224) or a named dimension (batch=1); "
        "a size may be a range (1..8); repeatable",
    )
    add(
        "--limits",
        type=Path,
        metavar="FILE",
        help='a board\'s "weir info --json"; default: what every Vulkan device can take',
    )
    add("--device", metavar="NAME", help="which device of --limits, if it lists several")
    add(
        "--direct-convolutions",
        action="store_true",
        help="use no Winograd convolutions: less memory, but slower",
    )
    add("--fp16", action="store_true", help="halve weights and activations; sums stay in fp32")
    add(
        "--last-logits", action="store_true", help="a decoder gives only its last position's logits"
    )
    add("--next-token", action="store_true", help="a decoder gives its likeliest next token")
    add(
        "--verify",
        action="store_true",
        help="first run the plan on $WEIR_DEVICE, and fail unless it agrees with ONNX Runtime",
    )
    add(
        "-i",
        "--input",
        action="append",
        default=[],
        metavar="NAME=FILE.npy",
        help="an input of your own for --verify and --tune; repeatable",
    )
    add("--tune", action="store_true", help="time kernels on $WEIR_DEVICE, and take the fastest")
    add(
        "--tune-seconds",
        type=_seconds,
        metavar="N",
        help=f"start no round of --tune after this long; default: {_TUNE_SECONDS}",
    )
    add(
        "--tune-on",
        type=_tune_device,
        action="append",
        metavar="DEVICE[,key=FILE]",
        help="tune on this device instead of $WEIR_DEVICE; repeatable",
    )
    add(
        "--tune-reserve",
        action="append",
        metavar="TAG=VALUE",
        help="tune on labgrid places with this tag instead of $WEIR_DEVICE; repeatable",
    )
    add(
        "--tune-boards",
        type=int,
        metavar="N",
        help=f"the most places that --tune-reserve takes; default: {_TUNE_BOARDS}",
    )
    add(
        "--iree-module",
        type=Path,
        metavar="FILE",
        help="compile every node with IREE, and also keep a .vmfb for its runtime",
    )
    add("--version", action="version", version=f"weir-import {version('weir-import')}")
    add_frame_options(parser)
    arguments = parser.parse_intermixed_args(argv)
    arguments.frame = read_frame_options(parser, arguments)
    if arguments.device and not arguments.limits:
        parser.error("--device needs --limits")
    if arguments.input and not (arguments.verify or arguments.tune):
        parser.error("--input needs --verify or --tune")
    for option in "seconds", "on", "reserve":
        if getattr(arguments, f"tune_{option}") is not None and not arguments.tune:
            parser.error(f"--tune-{option} needs --tune")
    if (boards := arguments.tune_boards) is not None and (boards < 1 or not arguments.tune_reserve):
        parser.error("--tune-boards takes a number from 1 on, and needs --tune-reserve")
    if arguments.tune_on and len({each.name for each in arguments.tune_on}) != len(
        arguments.tune_on
    ):
        parser.error("--tune-on gives one device twice")
    if len(dict(arguments.shape)) != len(arguments.shape):
        parser.error("--shape gives one name twice")
    return arguments


def _options(arguments: argparse.Namespace) -> Options:
    limits = read_limits(arguments.limits, arguments.device) if arguments.limits else Limits()
    if arguments.limits and not limits.vendor_id:
        log.warning("%s names no vendor, so the tiles are those for any GPU", arguments.limits)
    return Options(limits, choose_target(limits), arguments.direct_convolutions, arguments.fp16)


def _iree_reason(arguments: argparse.Namespace) -> str | None:
    """Why IREE compiles the whole model, if it does."""
    why = None
    if arguments.iree_module:
        why = "--iree-module asks for that"
    elif not find_glslang():
        why = "glslang or spirv-opt is not installed (Debian: glslang-tools)"
    for option in "fp16", "tune":
        if why and getattr(arguments, option):
            raise ModelError(f"--{option} needs weir's own kernels, but IREE's are used: {why}")
    return why


def _verify(
    paths: Sequence[Path],
    source: Source,
    plan: Plan,
    read: Callable[[Sequence[Path]], Source],
    recompile: Callable[[Source], Plan],
    given: Mapping[str, Array],
    half: bool,
) -> str:
    if len(plan.variants) > 1 or plan.ports("state") or source.head:
        return verify_in_turn(paths, source, plan, given, half)
    verifier = Verifier(paths[0], plan, partial(read, paths), recompile, half, source.bounds)
    return verifier.verify(given)


def _import(arguments: argparse.Namespace) -> tuple[Plan, list[str]]:
    """The plan, and what there is to say about it."""
    options, why, remarks = _options(arguments), _iree_reason(arguments), []
    for option in "verify", "tune":
        if getattr(arguments, option) and not shutil.which("weir"):
            raise ModelError(f"--{option} needs the weir command on $PATH")
    wanted = arguments.last_logits, arguments.next_token
    head = Head(*wanted) if any(wanted) else None
    read = partial(read_models, shapes=dict(arguments.shape), head=head)
    source = read(arguments.models)
    given = read_inputs(arguments.input, source)

    if why:
        plan, module = with_iree(source, arguments.models[0], options, why)
    else:
        learnt = tuning_file(options.limits, options.target.name)
        if arguments.limits and not arguments.tune:
            options = replace(options, choices=load_tuning(learnt).best)
        builder = Builder(options)
        plan = with_own_kernels(source, builder)
        if any(choice.problem in options.choices for choice in builder.choices):
            remarks.append(f"tuned as {learnt} says")
    if arguments.frame:  # to refuse it now, not after minutes of tuning
        with_frame(plan, arguments.frame, options.limits)
    if arguments.tune:
        seconds = _TUNE_SECONDS if arguments.tune_seconds is None else arguments.tune_seconds
        with reserved(
            arguments.tune_reserve or [], arguments.tune_boards or _TUNE_BOARDS
        ) as boards:
            devices = [*(arguments.tune_on or []), *boards]
            compile_model = partial(with_own_kernels, source)
            choices, remark = tune(compile_model, options, given, seconds, devices)
        options = replace(options, choices=choices)
        plan = with_own_kernels(source, Builder(options))
        remarks.append(remark)
    if arguments.verify:
        recompile = partial(compile_again, options=options, iree=bool(why))
        verify = partial(_verify, read=read, recompile=recompile, given=given, half=options.fp16)
        if RANDOM in plan.ports("state"):
            with steady_copies(arguments.models) as paths:
                steady = read(paths)
                remarks += verify(paths, steady, recompile(steady)), f"  {REMARK}"
        else:
            remarks.append(verify(arguments.models, source, plan))
    if arguments.frame:
        plan, remark = with_frame(plan, arguments.frame, options.limits)
        remarks.append(remark)
    if arguments.iree_module:
        arguments.iree_module.write_bytes(module)
    return plan, remarks


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse(argv)
    handler = logging.StreamHandler()
    handler.addFilter(_Once())
    logging.basicConfig(format="weir-import: %(message)s", handlers=[handler], force=True)
    try:
        if arguments.output.exists() and not arguments.output.is_dir():
            raise ModelError(f"{arguments.output} is not a folder")
        plan, remarks = _import(arguments)
        write_plan(plan, arguments.output)
    except (ModelError, OSError) as error:
        log.error("%s", error)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f"{arguments.output / PLAN_FILE}: {summary(plan)}", *remarks, sep="\n")
    return 0


def command() -> int:
    """main() as a process of its own, where a signal to end removes the temporary folders too."""
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    return main()
