# SPDX-License-Identifier: MIT
"""A plan in memory, and its files. A failure to write them leaves an earlier plan as it was."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

PLAN_FILE = "plan.json"
NODES_FILE = "plan.nodes.json"
WEIGHTS_FILE = "weights.safetensors"
KERNEL_FOLDER = "kernels"
# An output that has an input's name is written with this after it, which libweir-plan takes off.
ALSO_OUTPUT = " (output)"

Json = dict[str, Any]


@dataclass
class Plan:
    """Its parts are as version 2 spells them, but sizes that vary are not yet text."""

    dimensions: dict[str, Json] = field(default_factory=dict)
    buffers: dict[str, Json] = field(default_factory=dict)
    kernels: dict[str, Json] = field(default_factory=dict)
    entries: dict[str, Json] = field(default_factory=dict)  # each has "variants"
    weights: dict[str, bytes] = field(default_factory=dict)  # by tensor name
    modules: dict[str, bytes] = field(default_factory=dict)  # by path

    @property
    def variants(self) -> list[Json]:
        return [variant for entry in self.entries.values() for variant in entry["variants"]]

    @property
    def steps(self) -> list[Json]:
        return [step for variant in self.variants for step in variant["steps"]]

    @property
    def nodes(self) -> list[tuple[str, ...]]:
        return [step.get("nodes", ()) for step in self.steps]

    def objections(self, dimensions: Mapping[str, int]) -> int:
        """How many of its requirements they fail."""
        required = (each for variant in self.variants for each in variant.get("require", ()))
        return sum(each["that"].fails(dimensions) for each in required)

    @property
    def version(self) -> int:
        """The first that can hold it, so that older libraries run what they can."""
        return 2 if self.dimensions or self.ports("state") or len(self.variants) > 1 else 1

    def ports(self, role: str, entry: str = "") -> dict[str, Json]:
        """Those of one @entry or of all, by the names under which libweir-plan shows them."""

        def shown(name: str) -> str:
            stem = name.removesuffix(ALSO_OUTPUT)
            is_input = self.buffers.get(stem, {}).get("role") == "input"
            return stem if is_input and role == "output" else name

        names = self.entries[entry][f"{role}s"] if entry else self.buffers
        return {shown(n): self.buffers[n] for n in names if self.buffers[n].get("role") == role}


def module_path(number: int) -> str:
    return f"{KERNEL_FOLDER}/dispatch_{number}.spv"


def _text(value: object, depth: int = 0) -> str:
    """JSON with one dimension, buffer, kernel or step on each line."""

    def holds_steps(each: object) -> bool:
        if isinstance(each, dict):
            return "steps" in each or any(map(holds_steps, each.values()))
        return isinstance(each, list) and any(map(holds_steps, each))

    is_table = isinstance(value, list) and any(isinstance(item, dict) for item in value[:1])
    if isinstance(value, dict) and (depth < 2 or holds_steps(value)):
        ends, lines = "{}", [f"{json.dumps(k)}: {_text(v, depth + 1)}" for k, v in value.items()]
    elif isinstance(value, list) and is_table:
        ends, lines = "[]", [_text(item, depth + 1) for item in value]
    else:
        return json.dumps(value, default=str)
    indent = "\n" + "  " * depth
    return ends[0] + ",".join(f"{indent}  {line}" for line in lines) + indent + ends[1]


def _documents(plan: Plan) -> dict[str, Json]:
    """Version 1 has no place for nodes and work, so they get a file of their own."""
    head = {"weir_plan": plan.version, **({"weights": WEIGHTS_FILE} if plan.weights else {})}
    parts = {"buffers": plan.buffers, "kernels": plan.kernels}
    if plan.version == 2:
        return {
            PLAN_FILE: {**head, "dimensions": plan.dimensions, **parts, "entries": plan.entries}
        }
    notes = "nodes", "work"
    steps = [{key: step[key] for key in step if key not in notes} for step in plan.steps]
    labels = [
        {"kernel": step.get("kernel", "copy" if "copy" in step else "fill"), "nodes": ()}
        | {key: step[key] for key in notes if key in step}
        for step in plan.steps
    ]
    return {
        NODES_FILE: {"weir_nodes": 1, "steps": labels},
        PLAN_FILE: {**head, **parts, "steps": steps},
    }


def _write_weights(weights: dict[str, bytes], path: Path) -> None:
    """Straight to the file, since they may fill most of the memory."""
    tensors = {name: np.frombuffer(data, np.uint8) for name, data in weights.items()}
    path.touch()
    mode = path.stat().st_mode  # the library's own files are private
    try:
        safetensors.numpy.save_file(tensors, path)
    except safetensors.SafetensorError as error:
        raise OSError(f"the weights cannot be written: {error}") from error
    path.chmod(mode)


def write_plan(plan: Plan, folder: Path) -> None:
    """Replaces the plan in @folder and its kernels. Other files stay."""
    files = plan.modules | {n: f"{_text(d)}\n".encode() for n, d in _documents(plan).items()}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".weir-import.") as name:
        paths = [WEIGHTS_FILE, *files] if plan.weights else files
        staged = {path: Path(name, str(index)) for index, path in enumerate(paths)}
        if plan.weights:
            _write_weights(plan.weights, staged[WEIGHTS_FILE])
        for path, data in files.items():
            staged[path].write_bytes(data)
        (folder / KERNEL_FOLDER).mkdir(exist_ok=True)

        # The plan goes first and returns last, so it never meets another model's files.
        (folder / PLAN_FILE).unlink(missing_ok=True)
        (folder / NODES_FILE).unlink(missing_ok=True)
        for stale in (folder / KERNEL_FOLDER).glob("*dispatch_*.spv"):
            stale.unlink()
        for path, temporary in staged.items():
            temporary.replace(folder / path)
