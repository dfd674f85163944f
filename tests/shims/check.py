# SPDX-License-Identifier: MIT
"""check.py PLAN [GPU]...: weir on the boards' own drivers.  "make check-shims" runs it."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from counts import check_bounds, count
from gpus import (
    BUILD,
    DRIVERS,
    TESTS,
    Failure,
    Result,
    attempt,
    on_lavapipe,
    on_shim,
    run,
    validated,
)
from profiles import check_profile

Check = Callable[[str, str], Iterator[Result]]


def check_layer(gpu: str, _plan: str) -> Iterator[Result]:
    """A layer that fails to load is silent."""
    done = attempt(validated(on_shim(gpu, "validation/hazard", "between-submissions")))
    if not done.returncode or "SYNC-HAZARD-WRITE-AFTER-WRITE" not in done.stderr:
        raise Failure(f"a race went unreported\n{done.stderr}")
    yield Result("PASS", "the validation layer reports a race")


def drive(gpu: str, plan: str, debug: str) -> Iterator[Result]:
    output = run(validated(on_shim(gpu, "shims/drive", plan)), WEIR_DEBUG=debug)
    yield Result("PASS", f"every operation, validated, WEIR_DEBUG={debug}")
    if not debug:
        for what, why in re.findall(r"^(.*): skipped: (.*)$", output, re.MULTILINE):
            yield Result("SKIP", f"{what}: {why}")


def check_operations(gpu: str, plan: str) -> Iterator[Result]:
    return drive(gpu, plan, "")


def check_staged(gpu: str, plan: str) -> Iterator[Result]:
    return drive(gpu, plan, "staged")


def check_shipped(gpu: str, _plan: str) -> Iterator[Result]:
    """These drivers' batches end with a marker, which a shim never writes."""
    if gpu not in ("amd", "nvidia"):
        return
    plan = BUILD / "examples/digits/model/plan.json"
    done = attempt([TESTS / "rigs/with-shim", gpu, "bench", plan])
    if not done.returncode or "dropped" not in done.stderr:
        raise Failure(f"it took dropped work for done\n{done.stdout}\n{done.stderr}")
    yield Result("PASS", "the shipped library does not forgive")


def check_yardstick(_gpu: str, plan: str) -> Iterator[Result]:
    """Where kernels do run, the hand-written side computes what weir does, in valid Vulkan."""
    arguments = "--once", "--plan", plan
    pairs = count(on_lavapipe(BUILD / "tests/shims/count", *arguments))
    if wrong := [work for work, (weir, hand) in pairs.items() if weir.result != hand.result]:
        raise Failure(f"the results differ: {', '.join(wrong)}")
    run(validated(on_shim("amd", "shims/count", *arguments)))
    yield Result("PASS", "it is valid, and gives weir's results")


def run_checks(name: str, plan: str, *checks: Check) -> bool:
    good = True
    for check in checks:
        try:
            results = list(check(name, plan))
        except Failure as failure:
            results = [Result("FAIL", f"{check.__name__}: {failure}")]
        for verdict, text in results:
            print(f"{verdict}: {name}: {text}\n", end="", flush=True)
            good &= verdict != "FAIL"
    return good


def main(plan: str, *gpus: str) -> int:
    checks = check_layer, check_profile, check_shipped, check_operations, check_staged, check_bounds
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [pool.submit(run_checks, gpu, plan, *checks) for gpu in gpus or DRIVERS]
        runs.append(pool.submit(run_checks, "by hand", plan, check_yardstick))
    return int(not all(each.result() for each in runs))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
