# SPDX-License-Identifier: MIT
"""Times a small run through Python against the same from C, in turns in one process."""

import ctypes
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import weir
from harness import BUILD, axpy_plan, floats

TARGET = 1.3
ROUNDS, RUNS = 500, 20


def main():
    # On one core and without its thread pool, lavapipe is at its quickest and steadiest for so
    # little work, so Python's share is at its largest.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ.setdefault("LP_NUM_THREADS", "0")
    library = ctypes.CDLL(BUILD / "tests/python/bench.so")
    with tempfile.TemporaryDirectory() as folder:
        plan = axpy_plan(Path(folder)) / "plan.json"
        library.bench_open(os.fsencode(plan))
        session = weir.InferenceSession(plan)
    feed, y = {"x": floats(64), "b": floats(64, seed=1)}, np.zeros(64, np.float32)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (*feed.values(), y)]

    def from_c():
        library.bench_run(RUNS, *pointers)
        return y

    def to_list():
        for _ in range(RUNS):
            outputs = session.run(None, feed)
        return outputs[0]

    def to_dict():
        for _ in range(RUNS):
            outputs = session.run(feed)
        return outputs["y"]

    ways = {"C": from_c, "run(None, inputs)": to_list, "run(inputs)": to_dict}
    times = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            start = time.perf_counter()
            result = way()
            times[name].append((time.perf_counter() - start) / RUNS)
            assert (result == 2 * feed["x"] + feed["b"]).all()

    print(f"Two inputs of 64 floats, a copy, a launch and one output, on {session.device.name}")
    missed = False
    for name, each in times.items():
        ratio = statistics.median(a / b for a, b in zip(each, times["C"], strict=True))
        missed |= ratio > TARGET
        verdict = "" if name == "C" else f"{ratio:.2f} of C's time; the target is {TARGET}"
        print(f"{name:18}{statistics.median(each) * 1e6:7.1f} us  {verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
