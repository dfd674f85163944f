# SPDX-License-Identifier: MIT
"""Cuts a launch of an IREE kernel into several, where it has more groups than the device takes."""

import itertools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from ..program import Dispatch
from ..size import fixed
from .spirv import HEADER_WORDS, instructions

_TYPE_VECTOR, _SPEC_CONSTANT, _SPEC_COMPOSITE, _FUNCTION, _LOAD = 23, 50, 51, 54, 61
_ACCESS_CHAIN, _DECORATE, _COPY, _ADD = 65, 71, 83, 128
_SPEC_ID, _BUILT_IN = 1, 11
_GROUP_COUNT, _GROUP_ID = 24, 26
_BOUND = 3  # the header's word that is above every id


@cache
def _movable(spirv: bytes) -> bytes:
    """Specialization constants 0 to 2 are added to its group's id, and 3 to 5 are the counts."""
    header = list(struct.unpack_from(f"<{HEADER_WORDS}I", spirv))
    code = [[opcode, *operands] for opcode, operands in instructions(spirv)]
    built_in = {op[1]: op[3] for op in code if op[0] == _DECORATE and op[2] == _BUILT_IN}
    grid = {name: kind for name, kind in built_in.items() if kind in (_GROUP_COUNT, _GROUP_ID)}
    # The compiler loads them whole, and has no such constants of its own.
    assert not any(op[0] == _ACCESS_CHAIN and op[3] in grid for op in code)
    assert not any(op[0] == _SPEC_CONSTANT for op in code)
    vector = next(op[1] for op in code if op[0] == _LOAD and op[3] in grid)
    scalar = next(op[2] for op in code if op[:2] == [_TYPE_VECTOR, vector])

    ids = itertools.count(header[_BOUND])
    first, counts, *words = itertools.islice(ids, 8)
    added = {
        _DECORATE: [[_DECORATE, word, _SPEC_ID, n] for n, word in enumerate(words)],
        _FUNCTION: [
            *([_SPEC_CONSTANT, scalar, word, 0] for word in words),
            [_SPEC_COMPOSITE, vector, first, *words[:3]],
            [_SPEC_COMPOSITE, vector, counts, *words[3:]],
        ],
    }
    new = []
    for op in code:
        new += added.pop(op[0], [])
        if op[0] != _LOAD or op[3] not in grid:
            new.append(op)
        elif grid[op[3]] == _GROUP_COUNT:
            new.append([_COPY, vector, op[2], counts])
        else:
            own = next(ids)
            new += [_LOAD, vector, own, op[3]], [_ADD, vector, op[2], own, first]
    header[_BOUND] = next(ids)
    flat = header + [word for op in new for word in (len(op) << 16 | op[0], *op[1:])]
    return struct.pack(f"<{len(flat)}I", *flat)


def split(dispatch: Dispatch, limits: Sequence[int]) -> Iterator[Dispatch]:
    axes = list(zip(dispatch.groups, limits, strict=True))
    if all(count <= limit for count, limit in axes):
        yield dispatch
        return
    spirv = _movable(dispatch.kernel.spirv)
    for first in itertools.product(*(range(0, count, limit) for count, limit in axes)):
        kernel = replace(dispatch.kernel, spirv=spirv, constants=(*first, *fixed(dispatch.groups)))
        groups = (min(n - start, limit) for start, (n, limit) in zip(first, axes, strict=True))
        yield replace(dispatch, kernel=kernel, groups=tuple(groups))
