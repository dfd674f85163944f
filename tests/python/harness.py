# SPDX-License-Identifier: MIT
"""What the tests share with the programs that they start."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import weir

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["WEIR_BUILD"])
# A release tarball has its kernels among the sources.
AXPY = next(f for f in (BUILD / "tests/python/axpy.spv", HERE / "axpy.spv") if f.exists())
PATIENCE = 60  # seconds after which something has hung


def axpy(device, rounds=1):
    return weir.Kernel(device, AXPY.read_bytes(), constants={3: np.uint32(rounds)})


def params(a, count):
    return np.float32(a), np.uint32(count)


def floats(*shape, seed=0):
    """Small whole numbers, whose sums and products are exact."""
    return np.random.default_rng(seed).integers(-99, 99, shape).astype(np.float32)


def hold(stream):
    """Later work on the stream waits until the fence that this returns is signalled."""
    gate = weir.Fence()
    stream.wait(gate)
    return gate


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def write_plan(folder, **plan):
    (folder / "plan.json").write_text(json.dumps({"kernels": {}, **plan}))
    return folder


def axpy_plan(folder, count=64):
    """y = 2 * x + b"""
    tensor = {"dtype": "f32", "shape": [count]}
    launch = {"kernel": "axpy", "groups": [-(-count // 64), 1, 1], "bind": ["x", "y"]}
    return write_plan(
        folder,
        weir_plan=1,
        buffers={
            "x": {"role": "input", **tensor},
            "b": {"role": "input", **tensor},
            "y": {"role": "output", **tensor},
        },
        kernels={"axpy": {"spirv": str(AXPY)}},
        steps=[{"copy": "b", "to": "y"}, {**launch, "params": [{"f32": 2}, {"u32": count}]}],
    )


class Daemon:
    def __init__(self, folder):
        socket = folder / "socket"
        self.name = f"unix:{socket}"
        command = [BUILD / "tools/daemon/weir-daemon", "--listen", self.name]
        self.process = subprocess.Popen(command)
        eventually(socket.exists)

    def send(self, number):
        signal_daemon(self.process.pid, number)

    def end(self):
        self.send(signal.SIGKILL)
        self.process.wait()


def signal_daemon(main, number):
    """And its workers. They have stopped or ended on return, if that is the signal."""
    workers = Path(f"/proc/{main}/task/{main}/children").read_text().split()
    for pid in main, *map(int, workers):
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            os.kill(pid, number)
            if number != signal.SIGCONT:
                eventually(lambda pid=pid: _is_still(pid))


def _is_still(pid):
    states = (
        file.read_text().rpartition(") ")[2][0] for file in Path(f"/proc/{pid}").glob("task/*/stat")
    )
    return set(states) <= set("TZX")


@contextlib.contextmanager
def ctrl_c_soon():
    """The thread that sends it only runs if the block releases the GIL."""
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def run_program(code, *arguments, **variables):
    """Runs Python code in a process of its own, which must end well and say nothing on stderr."""
    prelude = "import os, sys, threading, time\nimport numpy as np\nimport weir\n"
    prelude += "from harness import *\n"
    path = os.pathsep.join([str(HERE), str(Path(weir.__file__).parents[1])])
    # glibc then unmaps an array of 64 KiB once it is freed, and spoils a smaller one.
    strict = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_PERTURB_": "165", "WEIR_LOG": "error"}
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": path, **strict, **variables},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stderr) == (0, ""), f"{done.returncode}: {done.stderr}"
    return done.stdout
