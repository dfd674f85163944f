# SPDX-License-Identifier: MIT
"""Imports and runs a model of the zoo as a user would, through weir-import and weir."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from zoo import Array, Folder

BUILD = Path(os.environ["WEIR_BUILD"])
WEIR = BUILD / "tools/weir/weir"
IMPORTER = Path(sys.executable).with_name("weir-import")

Command = Sequence[str | Path]


class Failure(Exception):
    """What a command said when it failed, or how a result is wrong."""


def call(command: Command) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr.strip() or f"exit status {done.returncode}")
    return done


def save_limits(file: Path, wrapper: Command = ()) -> list[str]:
    """Describes the best Vulkan device in @file, and returns the importer's option for it."""
    file.write_text(call([*wrapper, WEIR, "info", "--device=vulkan", "--json"]).stdout)
    return [f"--limits={file}"]


class Plan:
    """A model, freshly imported into a folder of this @name beside its ONNX file."""

    def __init__(
        self, folder: Folder, name: str, options: Sequence[str] = (), wrapper: Command = ()
    ) -> None:
        self.folder = folder
        self.path = folder.path / name
        self.file = self.path / "plan.json"
        self.result = self.path / "result.npy"
        began = time.monotonic()
        command = [IMPORTER, folder.source, f"--output={self.path}"]
        done = call([*wrapper, *map(str, command), *folder.model.options, *options])
        self.report, self.warnings = done.stdout, done.stderr
        self.import_seconds = time.monotonic() - began
        self.contents = json.loads(self.file.read_text())

    def inputs(self) -> list[str]:
        """What gives weir the plan and its inputs."""
        files = self.folder.input_files
        return [str(self.file), *(f"--input={name}={file}" for name, file in files.items())]

    def output(self) -> str:
        """What has weir write the first output to self.result."""
        return f"--output={self._outputs()[0]}={self.result}"

    def _outputs(self) -> list[str]:
        buffers = self.contents["buffers"]
        return [name for name in buffers if buffers[name].get("role") == "output"]

    def run(self, wrapper: Command) -> list[Array]:
        files = {name: self.path / f"result{n}.npy" for n, name in enumerate(self._outputs())}
        for file in files.values():
            file.unlink(missing_ok=True)
        outputs = (f"--output={name}={file}" for name, file in files.items())
        call([*wrapper, WEIR, "run", *self.inputs(), *outputs])
        return [np.load(file) for file in files.values()]

    def weights_mib(self) -> float:
        return (self.path / str(self.contents["weights"])).stat().st_size / 2**20

    def scratch_mib(self) -> float:
        return sum(int(each.get("bytes", 0)) for each in self.contents["buffers"].values()) / 2**20
