# SPDX-License-Identifier: MIT
"""Drops the stores that nothing reads, and the launches that are left with none."""

from collections.abc import Iterable

from ..launch import Launch
from ..tensor import Tensor


def prune(launches: list[Launch], outputs: Iterable[Tensor]) -> list[Launch]:
    live = {tensor.storage for tensor in outputs}
    kept = []
    for launch in reversed(launches):
        if launch.result:
            launch.result.stores = [s for s in launch.result.stores if s[0].storage in live]
        if launch.dimension or any(tensor.storage in live for tensor in launch.writes()):
            live.update(tensor.storage for tensor in launch.reads())
            kept.append(launch)
    return kept[::-1]
