# SPDX-License-Identifier: MIT
"""check_detector.py FOLDER [NAME]...: a detector with its NonMaxSuppression, from each exporter."""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from check import WAYS, Checks, check_import
from plans import Failure, Plan, call, save_limits
from reference import FP32_TOLERANCE, Reference
from zoo import ALBUM, HERE, Folder, Model, Pictures, Tensors

PICTURES = Pictures((640, 640))


def _photo(name: str) -> Tensors:
    return {"image": PICTURES.batch([name])}


def _exported(exporter: str) -> Model:
    def make(file: Path) -> None:
        with tempfile.NamedTemporaryFile(suffix=".npy") as album:
            np.save(album.name, PICTURES.batch(ALBUM))
            call([HERE / "with-torch", HERE / "export_detector.py", exporter, album.name, file])

    return Model(f"detector-{exporter}", make, partial(_photo, ALBUM[0]))


DETECTORS = {model.name: model for model in map(_exported, ("dynamo", "script"))}


def check_boxes(plan: Plan, folder: Folder, way: str) -> str:
    """Boxes whose scores are nearly equal may change places."""
    reference, found = Reference(folder), plan.run(WAYS[way])
    boxes = reference.outputs[0]
    if found[0].shape != boxes.shape or not len(boxes):
        raise Failure(f"it finds {len(found[0])} boxes, and ONNX Runtime {len(boxes)}")
    reference.check(found[1], index=1)
    nearest = np.abs(boxes[:, None] - found[0]).max(2).argmin(1)
    errors = [reference.check(each[nearest], FP32_TOLERANCE, n) for n, each in enumerate(found)]
    return f"{len(boxes)} boxes, largest error {max(errors):.1e}"


def check(checks: Checks, root: Path, model: Model) -> None:
    folder = Folder(root, model)
    limits = save_limits(folder.path / "lavapipe.json", WAYS["lavapipe"])
    for kind, options, way in ("fitted", limits, "lavapipe"), ("default", [], "the daemon"):
        plan, title = Plan(folder, kind, options), f"{model.name}, {kind} plan"
        checks.attempt(f"{title}, import", partial(check_import, plan))
        for photo in ALBUM[:3] if options else ALBUM[:1]:
            inputs = Folder(root, replace(model, sample=partial(_photo, photo)))
            checks.attempt(f"{title}, {photo} on {way}", partial(check_boxes, plan, inputs, way))


def main(root: str, *names: str) -> int:
    checks = Checks()
    if unknown := set(names) - DETECTORS.keys():
        sys.exit(f"no model {', '.join(unknown)}: choose from {' '.join(DETECTORS)}")
    for name in names or DETECTORS:
        try:
            check(checks, Path(root), DETECTORS[name])
        except Failure as failure:
            checks.fail(name, failure)
    return 1 if checks.failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
