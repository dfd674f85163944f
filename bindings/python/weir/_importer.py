# SPDX-License-Identifier: MIT
"""Compiles ONNX models for a device, through the weir-import command."""

import dataclasses
import errno
import json
import os
import shutil
import subprocess
import sysconfig
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from weir._core import Device
from weir._errors import ImportFailed

Size = int | range
Sizes = Size | str | Sequence[Size]


def _spell(sizes: Sizes) -> str:
    """As --shape takes them."""
    if isinstance(sizes, range):
        if not sizes or sizes.step != 1:
            raise ValueError(f"{sizes} is empty or has a step, so it is not a range of sizes")
        return f"{sizes[0]}..{sizes[-1]}"
    if isinstance(sizes, Sequence) and not isinstance(sizes, str):
        return "x".join(map(_spell, sizes))
    return str(sizes)


def import_models(
    models: Sequence[Path],
    output: Path,
    device: Device,
    shapes: Mapping[str, Sizes],
    options: Sequence[str],
    scratch: Path,
) -> None:
    """Writes a plan in the folder @output. @scratch is a folder for other files."""
    # An environment's commands need not be on the PATH.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    importer = shutil.which("weir-import", path=path)
    if not importer:
        raise ImportFailed(
            errno.ENOENT,
            "an ONNX file needs the importer: pip install the folder tools/import of weir's source",
        )
    limits = scratch / "limits.json"
    limits.write_text(json.dumps({"devices": [dataclasses.asdict(device.info)]}, default=sorted))
    command = [importer, f"--output={output}", f"--limits={limits}", *options]
    command += [f"--shape={name}={_spell(sizes)}" for name, sizes in shapes.items()]
    done = subprocess.run(
        [*command, *(str(model.absolute()) for model in models)],
        env={**os.environ, "WEIR_DEVICE": device.name},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    said = done.stderr.strip()
    if done.returncode:
        if "--shape" in said and done.returncode == 1:
            said += "\nFrom Python, give each --shape as an item of the argument `shapes`."
        raise ImportFailed(errno.EINVAL, said or f"weir-import ended with {done.returncode}")
    if said:
        warnings.warn(said, stacklevel=4)
