# SPDX-License-Identifier: MIT
"""What a plan needs to know about a SPIR-V module."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from ..program import Kernel

HEADER_WORDS = 5
_OP_ENTRY_POINT, _OP_EXECUTION_MODE, _OP_CAPABILITY = 15, 16, 17
_MODE_LOCAL_SIZE = 17
_CAPABILITY_SUBGROUPS = range(61, 69)
_CAPABILITY_FEATURES = {
    9: "float16",
    10: "float64",
    11: "int64",
    12: "int64_atomics",
    22: "int16",
    39: "int8",
    4433: "storage16",
    4448: "storage8",
}


@dataclass(frozen=True)
class Module:
    kernel: Kernel
    group_size: tuple[int, ...]
    features: frozenset[str]


def instructions(spirv: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The opcode and the operands of each."""
    words, at = struct.unpack(f"<{len(spirv) // 4}I", spirv), HEADER_WORDS
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        yield opcode, words[at + 1 : at + length]
        at += length


def reflect(spirv: bytes, subgroup_size: int = 0) -> Module:
    """Reads a module with one entry point, which is how the compiler writes them."""
    entry, capabilities = "", set()
    group_size: tuple[int, ...] = ()
    for opcode, operands in instructions(spirv):
        if opcode == _OP_CAPABILITY:
            capabilities.add(operands[0])
        elif opcode == _OP_ENTRY_POINT:
            text = struct.pack(f"<{len(operands) - 2}I", *operands[2:])
            entry = text.partition(b"\0")[0].decode()
        elif opcode == _OP_EXECUTION_MODE and operands[1] == _MODE_LOCAL_SIZE:
            group_size = operands[2:5]
    name = "iree_" + re.sub(r"\W", "_", re.sub(r"^.*dispatch_\d+_?", "", entry))[:200]
    uses_subgroups = not capabilities.isdisjoint(_CAPABILITY_SUBGROUPS)
    return Module(
        Kernel(name, spirv, entry, subgroup_size=subgroup_size if uses_subgroups else 0),
        group_size,
        frozenset(name for number, name in _CAPABILITY_FEATURES.items() if number in capabilities),
    )
