# SPDX-License-Identifier: MIT
"""Compiles GLSL to SPIR-V."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import repeat
from pathlib import Path

from .errors import ModelError

_INCLUDES = [f"-I{Path(__file__).with_name(folder)}" for folder in ("glsl", "ops")]

# V3D's compiler moves the arrays that a loop indexes to memory before it unrolls the loop, so
# that is done here.
_TO_REGISTERS = ["--scalar-replacement=0", "--convert-local-access-chains", "--ssa-rewrite"]
_TIDY = ["--simplify-instructions", "--eliminate-dead-branches", "--eliminate-dead-code-aggressive"]
_PASSES = [
    *("--eliminate-dead-branches", "--merge-return", "--inline-entry-points-exhaustive"),
    *("--eliminate-dead-functions", "--private-to-local", *_TO_REGISTERS, *_TIDY),
    *("--loop-unroll", *_TIDY, *_TO_REGISTERS, *_TO_REGISTERS, "--vector-dce", *_TIDY),
    *("--merge-blocks", "--if-conversion", "--redundancy-elimination", *_TIDY, "--merge-blocks"),
]


def find_glslang() -> str | None:
    """It counts as installed only with spirv-opt, on which its packages depend."""
    glslang = shutil.which("glslangValidator") or shutil.which("glslang")
    return glslang if shutil.which("spirv-opt") else None


def _run(*command: str | Path, source: str = "") -> None:
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if done.returncode:
        said = (done.stdout + done.stderr).strip()
        raise ModelError(f"{command[0]} failed on a kernel of weir's own: {said}")


@cache  # --tune and --verify import one model many times
def _compile(source: str, unroll: bool) -> bytes:
    with tempfile.TemporaryDirectory(prefix="weir-import.") as folder:
        module = Path(folder, "kernel.spv")
        options = ["--quiet", "--target-env", "vulkan1.1", "--stdin", "-S", "comp", "-g0"]
        _run(str(find_glslang()), *options, *_INCLUDES, "-o", module, source=source)
        if unroll:
            _run("spirv-opt", "--target-env=vulkan1.1", *_PASSES, module, "-o", module)
        return module.read_bytes()


def compile_all(sources: Iterable[str], unroll: bool) -> dict[str, bytes]:
    wanted = list(dict.fromkeys(sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(wanted, pool.map(_compile, wanted, repeat(unroll)), strict=True))
