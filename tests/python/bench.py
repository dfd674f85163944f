# SPDX-License-Identifier: MIT
"""Times a small run through Python against the same from C, in turns in one process."""

import ctypes
import os
import random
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
    times, order = {name: [] for name in ways}, random.Random(0)
    for _ in range(ROUNDS):
        for name in order.sample(list(ways), len(ways)):
            wall, processor = time.perf_counter(), time.process_time()
            result = ways[name]()
            times[name].append((time.perf_counter() - wall, time.process_time() - processor))
            assert (result == 2 * feed["x"] + feed["b"]).all()

    print(f"Two inputs of 64 floats, a copy, a launch and one output, on {session.device.name}")
    print(f"{'':18}{'us':>8}{'over C':>9}{'in processor time':>19}")
    missed = False
    for name, each in times.items():
        wall, processor = np.median(np.divide(each, times["C"]), axis=0)
        missed |= wall > TARGET
        print(f"{name:18}{np.median(each, 0)[0] / RUNS * 1e6:8.1f}{wall:9.2f}{processor:19.2f}")
    print(f"The target of {TARGET} is {'MISSED' if missed else 'met'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
