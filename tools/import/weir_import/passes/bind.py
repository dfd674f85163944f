# SPDX-License-Identifier: MIT
"""Gives a launch its bindings. If the device has too few, some storages share one."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from ..errors import ModelError
from ..launch import Launch
from ..limits import Limits
from ..program import Command, Copy, Slice, allocate
from ..size import most
from ..tensor import Storage, round_up
from .pools import ALIGNMENT, Pools


@dataclass
class Bound:
    slices: list[Slice] = field(default_factory=list)
    places: dict[tuple[Storage, bool], tuple[int, int]] = field(default_factory=dict)
    before: list[Command] = field(default_factory=list)
    after: list[Command] = field(default_factory=list)


@dataclass
class _Binding:
    storages: list[Storage]
    written: bool

    @property
    def is_constant(self) -> bool:
        return self.storages[0].data is not None

    @property
    def size(self) -> int:
        return sum(_padded_size(storage) for storage in self.storages)


def _padded_size(storage: Storage, alignment: int = ALIGNMENT) -> int:
    return round_up(most(storage.count) * storage.dtype.itemsize, max(alignment, ALIGNMENT))


def _merge_cheapest(
    bindings: list[_Binding],
    limits: Limits,
    is_free: Callable[[list[Storage]], bool],
    state: Collection[Storage],
) -> bool:
    """
    What @is_free is simply stored together. Others must be copied, so the smallest go first, and
    @state last.
    """
    pairs = [
        (a, b)
        for index, a in enumerate(bindings)
        for b in bindings[index + 1 :]
        if (a.is_constant, a.written) == (b.is_constant, b.written)
        and a.size + b.size <= limits.max_slice_size
    ]
    if not pairs:
        return False

    def cost(pair: tuple[_Binding, _Binding]) -> tuple[bool, bool, bool, int]:
        a, b = pair
        both = a.storages + b.storages
        return not a.is_constant, not is_free(both), any(s in state for s in both), a.size + b.size

    a, b = min(pairs, key=cost)
    a.storages += b.storages
    bindings.remove(b)
    return True


class Binder:
    def __init__(self, limits: Limits, pools: Pools, state: Collection[Storage]) -> None:
        self.limits = limits
        self.pools = pools
        self.state = state
        self._memory: dict[tuple[Storage, ...], Slice] = {}

    def memory(self, storage: Storage) -> Slice:
        """Its own, and no pool's."""
        if (storage,) not in self._memory:
            data = None if storage.data is None else storage.data.tobytes()
            data = data and data.ljust(_padded_size(storage), b"\0")
            size = len(data) if data else storage.count * storage.dtype.itemsize
            self._memory[storage,] = allocate(size, data)
        return self._memory[storage,]

    def _can_house(self, storages: list[Storage]) -> bool:
        """Whether these can lie side by side for good, each where it can be bound alone."""
        size = sum(_padded_size(storage, self.limits.storage_alignment) for storage in storages)
        taken = any(s.pinned or s.data is not None or (s,) in self._memory for s in storages)
        return not taken and size <= self.limits.max_slice_size

    def _house(self, storages: list[Storage]) -> None:
        sizes = [_padded_size(storage, self.limits.storage_alignment) for storage in storages]
        whole = self._memory[tuple(storages)] = allocate(sum(sizes))
        for index, storage in enumerate(storages):
            size = storage.count * storage.dtype.itemsize
            self._memory[storage,] = whole.part(sum(sizes[:index]), size)

    def _bindings(self, launch: Launch) -> list[_Binding]:
        used = dict.fromkeys((o.tensor.storage, written) for o, written in launch.operands())
        bindings = [_Binding([storage], written) for storage, written in used]
        while len(bindings) > self.limits.max_storage_bindings:
            if not _merge_cheapest(bindings, self.limits, self._can_house, self.state):
                raise ModelError(
                    f"node {', '.join(map(repr, launch.nodes))}: its kernel needs "
                    f"max_storage_bindings of {len(bindings)}, and the limit is "
                    f"{self.limits.max_storage_bindings}; see --limits"
                )
        for binding in bindings:
            if len(binding.storages) > 1 and binding.is_constant:
                self.pools.together(binding.storages)
            elif len(binding.storages) > 1 and self._can_house(binding.storages):
                self._house(binding.storages)
        return bindings

    def _bind(self, launch: Launch, bindings: list[_Binding]) -> Bound:
        bound, nodes = Bound(), tuple(launch.nodes)
        for number, binding in enumerate(bindings):
            if binding.is_constant:
                pool, offsets = self.pools.together(binding.storages)
                bound.slices.append(pool)
                for storage, offset in zip(binding.storages, offsets, strict=True):
                    bound.places[storage, False] = number, offset
                continue
            several = len(binding.storages) > 1
            house = (
                self._memory.get(tuple(binding.storages))
                if several
                else self.memory(*binding.storages)
            )
            staged, whole = not house, house or allocate(binding.size)
            bound.slices.append(whole)
            offset = 0
            for storage in binding.storages:
                if staged:
                    own = self.memory(storage)
                    # What is written comes in too, since the launch may write only a part of it.
                    bound.before.append(Copy((own, whole.part(offset, own.size)), nodes))
                    if binding.written:
                        bound.after.append(Copy((whole.part(offset, own.size), own), nodes))
                elif several:
                    offset = self.memory(storage).offset
                bound.places[storage, binding.written] = number, offset
                offset += _padded_size(storage)
        return bound

    def bind(self, launches: Iterable[Launch]) -> dict[Launch, Bound]:
        """No storage gets its memory until it is known which must be neighbours."""
        bindings = {launch: self._bindings(launch) for launch in launches}
        return {launch: self._bind(launch, each) for launch, each in bindings.items()}
