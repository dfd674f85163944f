# SPDX-License-Identifier: MIT
"""What operators are lowered to, and what the later passes rewrite: launches of kernels."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from .dtypes import U32, DType
from .expression import Call, Expression, Load, substitute, walk
from .program import Program
from .size import Size
from .tensor import POSITIONS, QUAD, Shape, Storage, Tensor, coalesce, divide_up, round_up

Ranks = tuple[int, ...]


@dataclass(frozen=True)
class Operand:
    """
    A tensor as a kernel indexes it. The kernel's index i runs over the next @ranks[i] axes of the
    tensor, so one kernel serves every rank. It moves @width elements along its last index at once.
    """

    tensor: Tensor
    ranks: Ranks
    width: int = QUAD
    words: bool = False  # the kernel takes each aligned quad of bytes as one u32

    def in_words(self) -> "Operand":
        """The same memory, for a tensor of bytes whose quads are aligned."""
        old = self.tensor
        shape = *old.shape[:-1], divide_up(old.shape[-1], QUAD)
        strides = *(stride // QUAD for stride in old.strides[:-1]), 1
        storage = Storage(U32, old.storage.count // QUAD)
        return Operand(Tensor(storage, U32, shape, strides, old.offset // QUAD), self.ranks)

    def runs(self) -> list[list[tuple[Size, Size]]]:
        """For each index, the sizes and strides that it steps through."""
        assert sum(self.ranks) == self.tensor.rank
        found, start = [], 0
        for rank in self.ranks:
            axes = slice(start, start + rank)
            found.append(coalesce(self.tensor.shape[axes], self.tensor.strides[axes]))
            start += rank
        return found

    def moves_quads(self, writing: bool) -> bool:
        """Whether one aligned access to memory serves four elements."""
        *others, last = self.runs()
        storage, offset = self.tensor.storage, self.tensor.offset
        if self.width != QUAD or storage.dtype.itemsize > 4 or not last:
            return False
        size, stride = last.pop()
        outer = [run for runs in (*others, last) for run in runs]
        if stride != 1 or offset % QUAD or any(step % QUAD for _, step in outer):
            return False
        if size % QUAD == 0:
            return True
        if last:
            return False
        # The last quad reaches past the row. A load may see anything that is in bounds.
        if not writing:
            return storage.count % QUAD == 0
        pitch = round_up(storage.padded_row, QUAD)
        in_step = pitch != 0 and all(step % pitch == 0 for _, step in outer)
        return in_step and offset % pitch + size == storage.padded_row


@dataclass
class Formula:
    """
    Element-wise code that a kernel calls with the indices of an element, as for an Operand, and
    with a value of the type @argument if there is one. It returns @value, or makes @stores.
    All its tensors have the same shape.
    """

    shape: Shape
    ranks: Ranks
    width: int = QUAD
    argument: DType | None = None
    value: Expression | None = None
    stores: list[tuple[Tensor, Expression]] = field(default_factory=list)

    @property
    def roots(self) -> list[Expression]:
        return [self.value] if self.value else [value for _, value in self.stores]

    @property
    def loads(self) -> list[Tensor]:
        found = (each.tensor for each in walk(self.roots) if isinstance(each, Load))
        return list(dict.fromkeys(found))

    def operand(self, tensor: Tensor) -> Operand:
        return Operand(tensor, self.ranks, self.width)

    def replace_loads(self, change: Callable[[Load], Expression]) -> None:
        roots = substitute(self.roots, change)
        if self.value:
            (self.value,) = roots
        else:
            self.stores = [(old[0], new) for old, new in zip(self.stores, roots, strict=True)]

    def replace_tensors(self, change: Callable[[Tensor], Tensor]) -> None:
        self.replace_loads(lambda load: Load(change(load.tensor)))
        self.stores = [(change(tensor), value) for tensor, value in self.stores]


@dataclass(eq=False)
class Launch:
    """
    @kernel is the name of a .comp file. It sees each of the names below: @defines as macros and
    @sizes as integers. Sizes are passed at run time, so they may vary, and do not make a kernel
    of their own.
    """

    kernel: str
    inputs: dict[str, Operand] = field(default_factory=dict)
    outputs: dict[str, Operand] = field(default_factory=dict)
    formulas: dict[str, Formula] = field(default_factory=dict)  # "result" takes fused operators
    defines: dict[str, int | str] = field(default_factory=dict)
    sizes: dict[str, Size] = field(default_factory=dict)
    group_size: int = 64
    groups: Size = 0
    work: Size = 0  # about its time, in multiply-adds
    products: Size = 0  # the multiply-adds that it is there to make, for a profile
    iterations: Size = 0  # of all the loops of one invocation
    subgroup_size: int = 0  # that it relies on
    nodes: list[str] = field(default_factory=list)
    program: Program | None = None  # IREE's, instead of a kernel
    dimension: str = ""  # if it has no kernel, and the host reads its one input as this result

    @property
    def result(self) -> Formula | None:
        return self.formulas.get("result")

    def cover(self, invocations: Size) -> None:
        self.groups = divide_up(invocations, self.group_size)

    def operands(self) -> Iterator[tuple[Operand, bool]]:
        """All that is in memory, and whether it is written."""
        yield from ((operand, False) for operand in self.inputs.values())
        yield from ((operand, True) for operand in self.outputs.values())
        for formula in self.formulas.values():
            yield from ((formula.operand(t), False) for t in formula.loads if _in_memory(t))
            yield from ((formula.operand(tensor), True) for tensor, _ in formula.stores)

    def reads(self) -> list[Tensor]:
        return [operand.tensor for operand, written in self.operands() if not written]

    def writes(self) -> list[Tensor]:
        return [operand.tensor for operand, written in self.operands() if written]

    @property
    def operations(self) -> Size:
        """Each function of a formula counts as one, and so does each term that is gathered."""
        total = 2 * self.products
        for name, formula in self.formulas.items():
            calls = sum(isinstance(each, Call) for each in walk(formula.roots))
            total += math.prod(formula.shape) * (calls + (name == "term"))
        return total

    @property
    def traffic(self) -> Size:
        """The bytes that it reads or writes, each once. Of a table it reads only what it picks."""
        tensors = dict.fromkeys(operand.tensor for operand, _ in self.operands())
        picked = self.inputs["x"].tensor if "place" in self.formulas and self.result else None
        total: Size = 0
        for tensor in tensors:
            shape = self.formulas["result"].shape if tensor is picked else tensor.compact().shape
            total += math.prod(shape) * tensor.storage.dtype.itemsize
        return total

    def replace_tensors(self, change: Callable[[Tensor], Tensor]) -> None:
        for operands in (self.inputs, self.outputs):
            for name, operand in operands.items():
                operands[name] = replace(operand, tensor=change(operand.tensor))
        for formula in self.formulas.values():
            formula.replace_tensors(change)


def _in_memory(tensor: Tensor) -> bool:
    return tensor.storage is not POSITIONS
