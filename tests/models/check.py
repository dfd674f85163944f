# SPDX-License-Identifier: MIT
"""check.py FOLDER [NAME]...: imports the real models afresh, and holds them to ONNX Runtime."""

import os
import platform
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from plans import BUILD, WEIR, Command, Failure, Plan, call, save_limits
from reference import FP16_TOLERANCE, FP32_TOLERANCE, SINGLE_ONLY, Reference
from zoo import HERE, PHOTOS, Folder, chosen

MAX_IMPORT_SECONDS = 60

LOCAL: Command = ["env", "-u", "VK_DRIVER_FILES", "WEIR_DEVICE=vulkan:0"]
LAVAPIPE_ICD = f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
LAVAPIPE: Command = [*LOCAL, f"VK_ICD_FILENAMES={LAVAPIPE_ICD}"]
WAYS: dict[str, Command] = {
    "lavapipe": LAVAPIPE,
    "SwiftShader": [*LOCAL, HERE.parent / "rigs/with-driver", "swiftshader"],
    "the daemon": [*LAVAPIPE, HERE.parent / "remote/with-daemon", "unix", "vulkan:0"],
}
THROUGH_DAEMON = ("resnet18", "minilm")

# A word of the label that each of scikit-image's photographs must get first.
SUBJECTS = {"chelsea.png": "cat", "coffee.png": "espresso", "motorcycle_left.png": "moped"}

HEADER = """
| Model | Plan | Steps | Kernels | Weights, MiB | Scratch, MiB | Import, s | Largest error |
|---|---|--:|--:|--:|--:|--:|--:|"""


def check_import(plan: Plan) -> str:
    if "IREE" in plan.warnings:
        raise Failure(plan.warnings.strip())
    if plan.import_seconds > MAX_IMPORT_SECONDS:
        raise Failure(f"it took {plan.import_seconds:.0f} s")
    return f"{plan.import_seconds:.1f} s"


def check_classify(plan: Plan) -> str:
    labels = plan.path / "labels.txt"
    call([sys.executable, "-B", HERE.parents[1] / "examples/classify/labels.py", labels])
    command: Command = [*LAVAPIPE, BUILD / "examples/classify/classify", plan.file, labels]
    printed = call([*command, *(PHOTOS / name for name in SUBJECTS)]).stdout
    firsts = [" ".join(line.split()) for line in printed.splitlines()[1::4]]
    if not all(word in line for word, line in zip(SUBJECTS.values(), firsts, strict=True)):
        raise Failure(printed)
    return "; ".join(firsts)


class Checks:
    """Prints each verdict as it comes, and goes on after a failure."""

    def __init__(self) -> None:
        self.failures = 0
        self.rows: list[str] = []

    def fail(self, title: str, failure: Failure) -> None:
        print(f"FAIL: {title}: {failure}", flush=True)
        self.failures += 1

    def attempt(self, title: str, check: Callable[[], str]) -> None:
        try:
            print(f"PASS: {title}: {check()}", flush=True)
        except Failure as failure:
            self.fail(title, failure)

    def plan(self, folder: Folder, name: str, options: list[str], ways: list[str]) -> None:
        title = f"{folder.model.name}, {name} plan"
        try:
            plan = Plan(folder, name.lower(), options)
        except Failure as failure:
            self.fail(f"{title}, import", failure)
            return
        self.attempt(f"{title}, import", partial(check_import, plan))

        reference, errors = Reference(folder), []
        tolerance = FP16_TOLERANCE if "--fp16" in options else FP32_TOLERANCE

        def check_result(way: str) -> str:
            outputs = enumerate(plan.run(WAYS[way]))
            errors.append(max(reference.check(each, tolerance, index) for index, each in outputs))
            return f"largest error {errors[-1]:.1e}"

        for way in ways:
            self.attempt(f"{title}, on {way}", partial(check_result, way))
        if (folder.model.name, name) == ("resnet18", "default"):
            self.attempt(f"{title}, classify", partial(check_classify, plan))

        error = f"{max(errors):.1e}" if len(errors) == len(ways) else "failed"
        self.rows.append(
            f"| {folder.model.name} | {name} | {len(plan.contents['steps'])} "
            f"| {len(plan.contents['kernels'])} | {plan.weights_mib():.1f} "
            f"| {plan.scratch_mib():.1f} | {plan.import_seconds:.1f} | {error} |"
        )

    def quantised(self, folder: Folder, limits: list[str]) -> None:
        """Whole quantised models drift apart, and --verify then compares them node by node."""
        inputs = [f"--input={name}={file}" for name, file in folder.input_files.items()]
        path = f"PATH={WEIR.parent}{os.pathsep}{os.environ['PATH']}"

        def check(name: str, options: list[str]) -> str:
            plan = Plan(folder, name, [*options, "--verify", *inputs], [*LAVAPIPE, path])
            verdict = plan.report.partition("the given inputs: ")[2].partition("\n")[0]
            return f"{check_import(plan)} with --verify, {plan.weights_mib():.1f} MiB; {verdict}"

        for name, options in ("default", []), ("lavapipe", limits):
            self.attempt(f"{folder.model.name}, {name} plan", partial(check, name, options))

    def model(self, folder: Folder) -> None:
        drivers = ["lavapipe", "SwiftShader"]
        limits = {d: save_limits(folder.path / f"{d.lower()}.json", WAYS[d]) for d in drivers}
        if folder.model.float_form:
            self.quantised(folder, limits["lavapipe"])
            return
        remote = ["the daemon"] if folder.model.name in THROUGH_DAEMON else []
        self.plan(folder, "default", [], drivers + remote)
        for driver in drivers:
            self.plan(folder, driver, limits[driver], [driver])
        if folder.model.name not in SINGLE_ONLY:
            self.plan(folder, "fp16", ["--fp16", *limits["lavapipe"]], ["lavapipe"])


def main(root: str, *names: str) -> int:
    checks = Checks()
    for model in chosen(names):
        try:
            checks.model(Folder(Path(root), model))
        except Failure as failure:
            checks.fail(model.name, failure)
    print(HEADER, *checks.rows, sep="\n")
    return 1 if checks.failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
