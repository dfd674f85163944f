# SPDX-License-Identifier: MIT
"""Compares each simulated board with the real driver that it stands for."""

import json
from collections.abc import Iterator
from typing import Any

from gpus import BUILD, Command, Failure, Result, on_lavapipe, on_shim, run

PROFILES = {"v3d": "pi", "mali": "mali", "adreno740": "adreno", "amd": "amd"}

LOCAL, UNCACHED, INCOHERENT = 0x1, 0x6, 0xA
AMD_DEBUGGING_MEMORY = 0xC0

# Where a profile differs on purpose: what the driver says, and what the profile says instead.
DIFFERENCES: dict[tuple[str, str], tuple[object, object]] = {
    # Mesa 26.1 and older give less, and those are what distributions ship.
    ("pi", "maxComputeSharedMemorySize"): (32768, 16384),
    # The shim plays a kernel that has no cached mappings.
    ("mali", "memoryTypes"): (
        [(LOCAL, 0), (LOCAL | UNCACHED, 0)],
        [(LOCAL, 0), (LOCAL | INCOHERENT, 0), (LOCAL | UNCACHED, 0)],
    ),
}
# The processor's cache line, which an emulator makes up.
NOT_THE_DRIVERS = {("mali", "nonCoherentAtomSize")}


def describe(command: Command) -> dict[str, Any]:
    facts = json.loads(run(command))
    # RADV repeats its types for its own use, and has some that no program gets unless it asks.
    types = dict.fromkeys((each["flags"], each["heap"]) for each in facts["memoryTypes"])
    return facts | {"memoryTypes": [each for each in types if not each[0] & AMD_DEBUGGING_MEMORY]}


def check_profile(gpu: str, _plan: str) -> Iterator[Result]:
    if gpu not in PROFILES:
        yield Result("SKIP", "its profile: no simulated board stands for this driver")
        return
    profile, program = PROFILES[gpu], BUILD / "tests/shims/describe"
    real = describe(on_shim(gpu, "shims/describe"))
    beneath = describe(on_lavapipe(program))
    simulated = describe(on_lavapipe(BUILD / "tests/layer/with-board", profile, program))

    wrong = []
    for name, value in real.items():
        # The layer cannot raise what lavapipe offers.
        capped = name.startswith("max") or name == "minorVersion"
        expected = value, min(value, beneath[name]) if capped else value
        expected = DIFFERENCES.get((profile, name), expected)
        if (value, simulated[name]) != expected and (profile, name) not in NOT_THE_DRIVERS:
            wrong.append(f"{name}: the driver has {value}, and '{profile}' {simulated[name]}")
    if wrong:
        raise Failure("\n".join(["see tests/layer/profiles.c", *wrong]))
    yield Result("PASS", f"the profile '{profile}' agrees")
