# SPDX-License-Identifier: MIT
"""Runs the programs of tests/shims on a GPU's driver, or on lavapipe."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("WEIR_BUILD", ".")).resolve()
TESTS = Path(__file__).resolve().parents[1]
TIMEOUT_S = 900

# with-shim's name for a GPU, and its driver.  The emulated ones take longest, so they go first.
DRIVERS = {"v3d": "V3DV", "mali": "PanVK", "adreno740": "Turnip", "amd": "RADV", "nvidia": "NVK"}

Command = list[str | Path]


class Failure(Exception):
    pass


class Result(NamedTuple):
    """As Automake's tests give it: PASS, FAIL or SKIP."""

    verdict: str
    text: str


def on_shim(gpu: str, program: str, *arguments: str | Path) -> Command:
    return [TESTS / "rigs/with-shim", gpu, "--forgiving", f"tests/{program}", *arguments]


def on_lavapipe(*command: str | Path) -> Command:
    manifest = f"/usr/share/vulkan/icd.d/lvp_icd.{os.uname().machine}.json"
    return ["env", f"VK_ICD_FILENAMES={manifest}", "WEIR_DEVICE=vulkan:0", *command]


def validated(command: Command) -> Command:
    return [TESTS / "with-validation", *command]


def attempt(command: Command, **variables: str) -> subprocess.CompletedProcess[str]:
    # A driver compiles each kernel once, however many programs use it.
    cache = str(BUILD / "tests/cache/shim-shaders")
    environment = os.environ | {"MESA_SHADER_CACHE_DIR": cache, "WEIR_LOG": "error"} | variables
    # This ends the command's children too.
    limited = ["timeout", str(TIMEOUT_S), *command]
    return subprocess.run(limited, env=environment, capture_output=True, text=True)


def run(command: Command, **variables: str) -> str:
    done = attempt(command, **variables)
    if done.returncode:
        words = " ".join(map(str, command))
        raise Failure(f"exit status {done.returncode}\n{words}\n{done.stdout}\n{done.stderr}")
    return done.stdout
