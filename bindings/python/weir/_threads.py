# SPDX-License-Identifier: MIT
"""The module's threads. They are daemons, so that none holds up the exit."""

import threading
from collections.abc import Callable

_SIGNAL_INTERVAL = 0.05  # seconds


def start(
    name: str, function: Callable[..., object], *arguments: object
) -> threading.Thread | None:
    """None once the interpreter has begun to exit, when a thread may never run."""
    if not threading.main_thread().is_alive():
        return None
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def interruptible(function: Callable[..., object], *arguments: object) -> None:
    """Makes a long call that Ctrl-C cannot end, but can leave to finish by itself."""
    failures: list[BaseException] = []

    def call() -> None:
        try:
            function(*arguments)
        except BaseException as failure:
            failures.append(failure.with_traceback(None))

    # Only the main thread gets signals.
    is_main = threading.current_thread() is threading.main_thread()
    thread = start("weir call", call) if is_main else None
    if thread is None:
        call()
    while thread and thread.is_alive():
        thread.join(_SIGNAL_INTERVAL)
    if failures:
        raise failures.pop()
