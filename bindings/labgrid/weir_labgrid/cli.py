# SPDX-License-Identifier: MIT
"""The weir-farm command."""

import argparse
import getpass
import json
import logging
import os
import select
import signal
import subprocess
import sys
from collections.abc import Sequence

from .errors import FarmError
from .farm import Farm, Stopped
from .identity import create_identity, identity_file, read_identity, user_line

log = logging.getLogger(__name__)


class _Signals:
    """Notes the signals that would end this process, so that it can release its places first."""

    def __init__(self) -> None:
        self.received: list[int] = []
        for number in signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda each, _: self.received.append(each))

    def any(self) -> bool:
        return bool(self.received)


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _tag(text: str) -> tuple[str, str]:
    tag, _, value = text.partition("=")
    if not (tag and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not TAG=VALUE")
    return tag, value


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 on")
    return int(text)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="weir-farm", description="Use the boards of the labgrid at $LG_COORDINATOR."
    )
    add = parser.add_subparsers(dest="action", required=True).add_parser
    add("identity", help="print your line for the boards' lists of users; make it if need be")
    run = add("run", help="run a command with a board as its $WEIR_DEVICE")
    hold = add("hold", help="print reserved boards as JSON, and hold them until stdin is closed")
    board = run.add_mutually_exclusive_group(required=True)
    board.add_argument("-p", "--place", help="a place that you have acquired")
    for each in board, hold:
        each.add_argument(
            "-t",
            "--tag",
            type=_tag,
            action="append",
            required=each is hold,
            metavar="TAG=VALUE",
            help="reserve a place with this tag, or with name=NAME; repeatable",
        )
    run.add_argument("command", nargs="+", metavar="COMMAND", help='with its arguments, after "--"')
    hold.add_argument("-n", "--boards", type=_count, default=1, metavar="N", help="take up to N")
    arguments = parser.parse_args(argv)
    if (tags := getattr(arguments, "tag", None)) and len(dict(tags)) != len(tags):
        parser.error("--tag gives one tag twice")
    return arguments


def _identity() -> int:
    path = identity_file()
    if not path.exists():
        create_identity(path)
        log.warning("made %s", path)
    print(user_line(os.environ.get("LG_USERNAME") or getpass.getuser(), read_identity(path)))
    return 0


def _run(arguments: argparse.Namespace, signals: _Signals) -> int:
    with Farm(signals.any) as farm:
        if arguments.place:
            board = farm.open(arguments.place)
        else:
            (board,) = farm.reserve(dict(arguments.tag), 1).values()
        if signals.any():
            raise Stopped
        child = subprocess.Popen(arguments.command, env=os.environ | board.environment)
        while child.poll() is None:
            farm.pause()
            while signals.any():
                number = signals.received.pop()
                # A terminal sends these two to the child as well.
                if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
                    child.send_signal(number)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _hold(arguments: argparse.Namespace, signals: _Signals) -> int:
    def stopped() -> bool:
        readable = select.select([sys.stdin], [], [], 0)[0]
        return signals.any() or bool(readable and not os.read(sys.stdin.fileno(), 4096))

    with Farm(stopped) as farm:
        boards = farm.reserve(dict(arguments.tag), arguments.boards)
        listed = [{"place": p, "device": b.device, "key": b.key_file} for p, b in boards.items()]
        print(json.dumps({"boards": listed}), flush=True)
        while not stopped():
            farm.pause()
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse(argv)
    logging.basicConfig(format="weir-farm: %(message)s", force=True)
    signals = _Signals()
    try:
        if arguments.action == "identity":
            return _identity()
        read_identity(identity_file())  # not after a long wait
        return (_run if arguments.action == "run" else _hold)(arguments, signals)
    except Stopped:
        return 128 + signals.received[0] if signals.any() else 0
    except (FarmError, OSError) as error:
        log.error("%s", error)
        return 1
