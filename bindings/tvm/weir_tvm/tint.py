# SPDX-License-Identifier: MIT
"""Turns the WGSL that TVM writes into SPIR-V, with Dawn's translator."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

_SCALARS = re.compile(r"@group\(0\) @binding\(\d+\) var<uniform>")


def translate(name: str, wgsl: str) -> bytes:
    """The kernel @name, with its scalars as push constants."""
    if not shutil.which("tint"):
        raise RuntimeError("compiling for weir needs tint on $PATH (Debian: dawn-tools)")
    with tempfile.TemporaryDirectory(prefix="weir-tvm.") as folder:
        source, module = Path(folder, "kernel.wgsl"), Path(folder, "kernel.spv")
        source.write_text(_SCALARS.sub("var<immediate>", wgsl))
        command = ["tint", "--use-storage-input-output-16=false", "-o", module.name, source.name]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise RuntimeError(f"tint cannot translate the kernel {name}:\n{done.stderr.strip()}")
        return module.read_bytes()
