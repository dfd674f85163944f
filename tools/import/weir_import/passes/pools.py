# SPDX-License-Identifier: MIT
"""
Stores each constant once for all of a plan's variants. Those that must share a binding lie in one
pool, which only grows at its end, so the places that launches already have stay right.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..dtypes import U8, Array
from ..program import Allocation, Slice
from ..tensor import Storage, round_up

ALIGNMENT = 16  # of a quad of 32-bit elements


def _bytes(storage: Storage) -> Array:
    assert storage.data is not None
    return storage.data.view(U8)


def _size(storage: Storage) -> int:
    return round_up(_bytes(storage).size, ALIGNMENT)


@dataclass
class _Pool:
    memory: Allocation = field(default_factory=lambda: Allocation(0, b""))
    offsets: dict[bytes, int] = field(default_factory=dict)  # by digest

    def add(self, digest: bytes, storage: Storage) -> None:
        data = self.memory.data or b""
        self.offsets[digest] = len(data)
        self.memory.data = data + _bytes(storage).tobytes().ljust(_size(storage), b"\0")
        self.memory.size = len(self.memory.data)


class Pools:
    def __init__(self, limit: int) -> None:
        """No pool gets more than @limit bytes."""
        self.limit = limit
        self._digests: dict[Storage, bytes] = {}
        self._homes: dict[bytes, _Pool] = {}

    def _digest(self, storage: Storage) -> bytes:
        if storage not in self._digests:
            self._digests[storage] = hashlib.sha256(_bytes(storage).data).digest()
        return self._digests[storage]

    def together(self, storages: Sequence[Storage]) -> tuple[Slice, list[int]]:
        """A slice that holds them all, and the offset of each. The others join the largest."""
        wanted = {self._digest(s): s for s in sorted(storages, key=_size, reverse=True)}
        pool = self._homes.get(next(iter(wanted))) or _Pool()
        more = sum(_size(s) for digest, s in wanted.items() if digest not in pool.offsets)
        if int(pool.memory.size) + more > self.limit:
            pool = _Pool()
        for digest, storage in wanted.items():
            if digest not in pool.offsets:
                pool.add(digest, storage)
            self._homes.setdefault(digest, pool)
        end = max(pool.offsets[digest] + _size(s) for digest, s in wanted.items())
        return Slice(pool.memory, 0, end), [pool.offsets[self._digest(s)] for s in storages]
