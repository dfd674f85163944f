# SPDX-License-Identifier: MIT
"""
ranges.py check|bench FOLDER [NAME]...: one plan of a real model runs at many shapes, and agrees
with ONNX Runtime at each. Or it is timed, $ROUNDS times, beside a plan fixed at one of them.
"""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from check import WAYS, Checks, check_import
from plans import WEIR, Command, Failure, Plan, call, save_limits
from reference import Reference
from zoo import Folder, Pictures, Tensors, chosen

ROUNDS = int(os.environ.get("ROUNDS", "3"))
TARGET = 1.2


def _sentences(batch: int, length: int) -> Tensors:
    """Seeded words. Each sentence but the first is padded."""
    random = np.random.default_rng(length)
    mask = np.arange(length) < np.append(length, random.integers(1, length + 1, batch - 1))[:, None]
    ids = random.integers(1000, 30000, (batch, length)) * mask
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}


def _page(height: int, width: int) -> Tensors:
    return {"x": Pictures((width, height), 0.5, 0.5).batch(["page.png"])}


@dataclass(frozen=True)
class Ranged:
    shape: str  # with a place for each of the two sizes
    ranges: tuple[str, str]
    sample: Callable[[int, int], Tensors]
    sizes: tuple[tuple[int, int], ...]  # the first are those that are timed


RANGED = {
    "minilm": Ranged(
        "input_ids={}x{}",
        ("1..8", "1..256"),
        _sentences,
        ((1, 12), (1, 1), (3, 37), (8, 5), (1, 256), (8, 256)),
    ),
    "ppocr": Ranged(
        "x=1x3x{}x{}",
        ("32..960", "32..960"),
        _page,
        ((480, 640), (96, 160), (224, 928), (736, 352)),
    ),
}


def _folder(root: Path, name: str, sizes: tuple[int, int], shape: tuple[object, object]) -> Folder:
    (model,), ranged = chosen([name]), RANGED[name]
    option = f"--shape={ranged.shape.format(*shape)}"
    return Folder(root, replace(model, sample=partial(ranged.sample, *sizes), options=(option,)))


def _agrees(plan: Plan, folder: Folder, way: str) -> str:
    reference = Reference(folder)
    error = max(reference.check(each, index=n) for n, each in enumerate(plan.run(WAYS[way])))
    return f"largest error {error:.1e}"


def _race(ranged: Plan, fixed: Plan) -> str:
    command: Command = [WEIR, "bench", "--device=vulkan", "--json"]
    reports = (call([*command, *plan.inputs()]) for plan in (ranged, fixed) * ROUNDS)
    times = [json.loads(report.stdout)["min_ms"] for report in reports]
    ours, theirs = min(times[::2]), min(times[1::2])
    return f"{ours:.1f} ms against {theirs:.1f}: {ours / theirs:.2f}, for a target of {TARGET}"


def check(checks: Checks, root: Path, name: str, timed: bool) -> None:
    ranged = RANGED[name]
    folder = _folder(root, name, ranged.sizes[0], ranged.ranges)
    limits = save_limits(folder.path / "lavapipe.json", WAYS["lavapipe"])
    for kind, options, way in ("fitted", limits, "lavapipe"), ("default", [], "the daemon"):
        plan, title = Plan(folder, f"ranged-{kind}", options), f"{name}, {kind} plan with ranges"
        checks.attempt(f"{title}, import", partial(check_import, plan))
        if timed:
            fixed = Plan(_folder(root, name, ranged.sizes[0], ranged.sizes[0]), "fixed", options)
            checks.attempt(f"{title}, at {ranged.sizes[0]}", partial(_race, plan, fixed))
            continue
        # The default plan is slow on lavapipe, so it is spared the largest shapes.
        for sizes in ranged.sizes if options else ranged.sizes[:3]:
            inputs = _folder(root, name, sizes, ranged.ranges)  # which rewrites the plan's files
            checks.attempt(f"{title}, {sizes} on {way}", partial(_agrees, plan, inputs, way))


def main(task: str, root: str, *names: str) -> int:
    checks = Checks()
    for model in chosen(names, [*RANGED]):
        try:
            check(checks, Path(root), model.name, task == "bench")
        except Failure as failure:
            checks.fail(model.name, failure)
    return 1 if checks.failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
