# SPDX-License-Identifier: MIT
"""
Joins element-wise launches to the launches that produce their input, which then compute them on
each value before it is stored. Reshapes and transposes between the two are no obstacle.
"""

from collections import defaultdict
from dataclasses import replace

from ..expression import Call, Expression, Load, has_loops, substitute, walk
from ..launch import Formula, Launch
from ..options import Options
from ..tensor import Storage, Tensor, rebase

_MAX_CALLS = 48  # in one formula, which a kernel may hold several copies of

Stores = list[tuple[Tensor, Expression]]


class _Unfusable(Exception):
    pass


def _plain(tensor: Tensor) -> Tensor:
    """The stride of an axis of one element means nothing."""
    return tensor.broadcast(tensor.shape)


class _Fuser:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.kept: list[Launch] = []
        self.writers: dict[Storage, set[int]] = defaultdict(set)  # by their places in @kept
        self.last_reading = -1  # of a result dimension, which nothing may be moved before

    def keep(self, launch: Launch) -> None:
        if launch.dimension:
            self.last_reading = len(self.kept)
        for tensor in launch.writes():
            self.writers[tensor.storage].add(len(self.kept))
        self.kept.append(launch)

    def _last_write(self, tensor: Tensor) -> int:
        return max(self.writers[tensor.storage], default=-1)

    def _producers(self, read: Tensor) -> dict[int, Tensor]:
        """The launches that together store exactly @read, each with its part."""
        parts = {}
        for index in self.writers[read.storage]:
            launch = self.kept[index]
            if not launch.result or launch.outputs or index < self.last_reading:
                raise _Unfusable
            for tensor, _ in launch.result.stores:
                if rebase(tensor, read, read):
                    parts[index] = tensor
        if sum(part.count for part in parts.values()) != read.count:
            raise _Unfusable
        return parts

    def _translate(self, formula: Formula, read: Tensor, index: int, part: Tensor) -> Stores:
        """The stores of @formula, for the launch @index that stores @part of what it @read."""
        at_hand = {_plain(t): value for t, value in self.kept[index].formulas["result"].stores}

        def move(tensor: Tensor) -> Tensor:
            moved = rebase(part, read, tensor)
            if not moved:
                raise _Unfusable
            return moved

        def fetch(load: Load) -> Expression:
            tensor = move(load.tensor)
            updated = any(self.kept[writer].outputs for writer in self.writers[tensor.storage])
            if tensor in at_hand and not updated:
                return at_hand[tensor]
            if self._last_write(tensor) >= index:
                raise _Unfusable
            return Load(tensor)

        tensors = [move(tensor) for tensor, _ in formula.stores]
        return list(zip(tensors, substitute(formula.roots, fetch), strict=True))

    def _check_size(self, launch: Launch, stores: Stores) -> None:
        result = replace(launch.formulas["result"])
        result.stores = result.stores + stores
        grown = replace(launch, formulas=launch.formulas | {"result": result})

        def bindings(launch: Launch) -> int:
            """Constants can share one, and all but the last store usually turn out dead."""
            return len({t.storage if t.storage.data is None else 0 for t in launch.reads()}) + 1

        if (
            bindings(grown) > max(self.options.limits.max_storage_bindings, bindings(launch))
            or len(result.loads) > self.options.target.fused_loads
            or sum(isinstance(each, Call) for each in walk(result.roots)) > _MAX_CALLS
            # A kernel that stores many results in a loop would overrun MAX_ITERATIONS.
            or (launch.iterations and has_loops(value for _, value in stores))
        ):
            raise _Unfusable

    def join(self, launch: Launch) -> bool:
        formula = launch.formulas["result"]
        for read in sorted(formula.loads, key=self._last_write, reverse=True):
            try:
                added = {
                    index: self._translate(formula, read, index, part)
                    for index, part in self._producers(read).items()
                }
                for index, stores in added.items():
                    self._check_size(self.kept[index], stores)
            except _Unfusable:
                continue
            for index, stores in added.items():
                self.kept[index].formulas["result"].stores += stores
                self.kept[index].nodes += launch.nodes
                for tensor, _ in stores:
                    self.writers[tensor.storage].add(index)
            return True
        return False


def fuse(launches: list[Launch], options: Options) -> list[Launch]:
    fuser = _Fuser(options)
    for launch in launches:
        if launch.kernel != "map" or not fuser.join(launch):
            fuser.keep(launch)
    return fuser.kept
