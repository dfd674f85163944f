# SPDX-License-Identifier: MIT
"""One run of a compiled model, as a flat list of commands on slices of memory."""

from dataclasses import dataclass, field

from .dtypes import DType
from .size import Condition, Size

WORD = 4  # kernels reach narrow types through whole words
MAIN = "main"  # the entry of a plan that has one model


@dataclass(frozen=True)
class Port:
    """An input, an output or state, as the model's user sees it."""

    name: str
    dtype: DType
    shape: tuple[Size, ...]  # -1 where ONNX cannot tell


@dataclass(eq=False)
class Allocation:
    size: Size
    data: bytes | None = None  # of a constant


@dataclass(frozen=True)
class Slice:
    allocation: Allocation
    offset: int
    size: Size

    def part(self, offset: int, size: Size) -> "Slice":
        return Slice(self.allocation, self.offset + offset, size)


def allocate(size: Size, data: bytes | None = None) -> Slice:
    return Slice(Allocation(size, data), 0, size)


@dataclass(frozen=True)
class Kernel:
    name: str
    spirv: bytes
    entry: str = "main"
    constants: tuple[int, ...] = ()  # specialization constants from id 0, as 32-bit words
    subgroup_size: int = 0  # that it relies on


@dataclass(frozen=True)
class Dispatch:
    slices: tuple[Slice, ...]
    kernel: Kernel
    groups: tuple[Size, ...]
    params: tuple[Size, ...]  # 32-bit words, which are signed if they vary
    nodes: tuple[str, ...] = ()
    work: tuple[Size, Size] | None = None  # its operations and its bytes


@dataclass(frozen=True)
class Copy:
    slices: tuple[Slice, ...]  # from, to
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fill:
    slices: tuple[Slice, ...]
    pattern: bytes
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Read:
    """The host takes a result dimension's value from the device."""

    slices: tuple[Slice, ...]
    dimension: str
    nodes: tuple[str, ...] = ()


Command = Dispatch | Copy | Fill | Read


@dataclass
class Program:
    inputs: dict[Port, Slice] = field(default_factory=dict)
    outputs: dict[Port, Slice] = field(default_factory=dict)
    commands: list[Command] = field(default_factory=list)
    state: dict[Port, Slice] = field(default_factory=dict)
    entry: str = MAIN
    condition: str = ""  # for the shapes that it serves, if it is one variant of several
    requirements: dict[Condition, str] = field(default_factory=dict)  # and who has each
