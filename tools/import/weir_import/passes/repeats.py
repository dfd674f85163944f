# SPDX-License-Identifier: MIT
"""Drops an element-wise launch that repeats an earlier one, as a decoder's masks do."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from ..expression import Call, Expression, Load, Scalar, VaryingScalar, walk
from ..launch import Launch
from ..tensor import Storage, Tensor


def _spelling(to: Tensor, value: Expression, writes: Counter[Storage]) -> Hashable:
    """Equal for the same function of the same values, stored in the same layout."""
    numbers: dict[Expression, int] = {}
    parts: list[Hashable] = [to.storage.dtype, to.storage.count, to.shape, to.strides, to.offset]
    for each in walk([value]):
        numbers[each] = len(numbers)
        match each:
            case Load(tensor=tensor):
                parts.append((tensor, writes[tensor.storage]))
            case Scalar(dtype, number):
                parts.append((dtype, number.tobytes()))
            case VaryingScalar(size):
                parts.append(size)
            case Call(dtype, function, arguments):
                parts.append((dtype, function, *map(numbers.get, arguments)))
    return to.storage.padded_row, *parts


def drop_repeats(launches: list[Launch]) -> list[Launch]:
    writers = Counter(tensor.storage for launch in launches for tensor in launch.writes())
    writes: Counter[Storage] = Counter()
    made: dict[Hashable, Storage] = {}
    same: dict[Storage, Storage] = {}

    def earlier(tensor: Tensor) -> Tensor:
        return replace(tensor, storage=same[tensor.storage]) if tensor.storage in same else tensor

    kept = []
    for launch in launches:
        if any(tensor.storage in same for tensor in launch.reads()):
            launch.replace_tensors(earlier)
        if launch.kernel == "map":
            ((to, value),) = launch.formulas["result"].stores
            # A plain copy is left for passes/elide.py.
            if writers[to.storage] == 1 and not to.storage.pinned and isinstance(value, Call):
                first = made.setdefault(_spelling(to, value, writes), to.storage)
                if first is not to.storage:
                    same[to.storage] = first
                    continue
        writes.update(tensor.storage for tensor in launch.writes())
        kept.append(launch)
    return kept
