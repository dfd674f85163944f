# SPDX-License-Identifier: MIT
"""counts.py PLAN [GPU]...: prints what each driver asks of the kernel, and holds the bounds."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from gpus import DRIVERS, Command, Failure, Result, on_shim, run

WORK = {
    "launch": "a launch and a sync",
    "trip": "a trip",
    "chain": "100 dependent launches",
    "rows": "a 1080-row copy",
    "fills": "200 small fills",
    "resnet": "one ResNet-18 run",
}
UNDER_TEN_JOBS = {("v3d", "rows"), ("v3d", "fills")}


class Counts(NamedTuple):
    batches: int
    ioctls: int
    jobs: int
    peak: int
    kept: int
    result: str


class Pair(NamedTuple):
    weir: Counts
    hand: Counts


def count(command: Command) -> dict[str, Pair]:
    rows = (line.split() for line in run(command).splitlines())
    found = {
        (work, way): Counts(*map(int, numbers), result)
        for work, way, *numbers, result in (row for row in rows if row and row[0] in WORK)
    }
    return {work: Pair(found[work, "weir"], found[work, "hand"]) for work in WORK}


def count_on(gpu: str, plan: str) -> dict[str, Pair]:
    return count(on_shim(gpu, "shims/count", "--plan", plan))


def judge(gpu: str, work: str, weir: Counts, hand: Counts) -> Result:
    if not (weir.batches and weir.jobs and hand.jobs and weir.peak and hand.peak):
        raise Failure(f"{work}: the tap counted nothing: {weir}, {hand}")
    most = min(hand.jobs, 9) if (gpu, work) in UNDER_TEN_JOBS else hand.jobs
    text = f"jobs for {WORK[work]}: {weir.jobs}, of at most {most}"
    return Result("PASS" if weir.jobs <= most else "FAIL", text)


def check_bounds(gpu: str, plan: str) -> Iterator[Result]:
    for work, pair in count_on(gpu, plan).items():
        yield judge(gpu, work, *pair)


def print_table(counted: dict[str, dict[str, Pair]]) -> None:
    print("| Driver | Work | Batches | Jobs | by hand | Ioctls | by hand | MiB | by hand |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for gpu, pairs in counted.items():
        driver = DRIVERS[gpu]
        for work, (weir, hand) in pairs.items():
            numbers = (weir.batches, weir.jobs, hand.jobs, weir.ioctls, hand.ioctls)
            memory = (f"{each.peak / 2**20:.1f}" for each in (weir, hand))
            print("|", " | ".join([driver, WORK[work], *map(str, numbers), *memory]), "|")
            driver = ""


def main(plan: str, *gpus: str) -> None:
    gpus = gpus or tuple(DRIVERS)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print_table(dict(zip(gpus, pool.map(lambda gpu: count_on(gpu, plan), gpus), strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
