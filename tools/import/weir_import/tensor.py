# SPDX-License-Identifier: MIT
"""
Tensors are strided views of storage, so that reshaping, transposing and slicing move no data.
Strides and offsets count elements. Like sizes, they may vary.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .dtypes import I32, Array, DType
from .errors import ModelError
from .size import Size, Varying, agree, always_fits, fixed, most, varies, whole_steps

Shape = tuple[Size, ...]
QUAD = 4  # kernels move and compute four elements at a time

S = TypeVar("S", int, int | Varying)


def divide_up(size: S, step: S) -> S:
    return (size + step - 1) // step


def round_up(size: S, step: S) -> S:
    return divide_up(size, step) * step


def _magnitude(stride: Size) -> Size:
    return stride if most(stride) > 0 else -stride


@dataclass(eq=False)
class Storage:
    """Memory for @count elements. Each is written once, unless a kernel updates it in place."""

    dtype: DType
    count: Size
    data: Array | None = None  # of a constant
    sizes: Array | None = None  # its values as objects, if they follow from shapes
    counting: tuple[Size, Size] | None = None  # if it has a Range's values: how many, and the last
    padded_row: Size = 0  # rows of this length are padded to whole quads
    pinned: bool = False  # something outside the kernels relies on its layout


# Its element n has the value n, and takes no memory.
POSITIONS = Storage(I32, 0)


@dataclass(frozen=True)
class Tensor:
    storage: Storage
    dtype: DType  # as the model sees it; the storage may have another precision
    shape: Shape
    strides: Shape
    offset: Size = 0

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> Size:
        return math.prod(self.shape)

    @property
    def varies(self) -> bool:
        return varies((*self.shape, *self.strides, self.offset))

    @property
    def is_constant(self) -> bool:
        """A view that varies is none, even of a constant's storage."""
        return self.storage.data is not None and not self.varies

    @property
    def is_known(self) -> bool:
        """Whether its values need no device: it is a constant, or follows from shapes."""
        return self.is_constant or (self.storage.sizes is not None and not self.varies)

    @property
    def last_count(self) -> "Size | None":
        """Its largest value, if it has all of a Range's."""
        counting = self.storage.counting
        return counting[1] if counting and self.compact().count == counting[0] else None

    @property
    def array(self) -> Array:
        """The values that are known."""
        shape, strides = [*fixed(self.shape)], [*fixed(self.strides)]
        if (data := self.storage.data) is None:
            assert self.storage.sizes is not None
            places: Array = int(self.offset) + np.tensordot(
                np.array(strides, int), np.indices(shape), 1
            )
            return self.storage.sizes.take(np.ravel(places)).reshape(shape)
        strides = [stride * data.itemsize for stride in strides]
        return np.lib.stride_tricks.as_strided(data[self.offset :], shape, strides, writeable=False)

    @property
    def order(self) -> tuple[int, ...]:
        """The axes from the slowest in memory to the fastest. Those that do not move lead."""

        def slowness(axis: int) -> float:
            moves = most(self.shape[axis]) > 1 and self.strides[axis]
            return most(_magnitude(self.strides[axis])) if moves else math.inf

        return tuple(sorted(range(self.rank), key=slowness, reverse=True))

    def axis(self, axis: int) -> int:
        """@axis counted from the front."""
        if not -self.rank <= axis < self.rank:
            raise ModelError(f"axis {axis} is outside the shape {[*self.shape]}")
        return axis % self.rank

    def permute(self, order: Sequence[int]) -> "Tensor":
        if sorted(order) != list(range(self.rank)):
            raise ModelError(f"{[*order]} is no order for the axes of {[*self.shape]}")
        shape = tuple(self.shape[axis] for axis in order)
        return replace(self, shape=shape, strides=tuple(self.strides[axis] for axis in order))

    def move(self, axis: int, to: int) -> "Tensor":
        order = [other for other in range(self.rank) if other != self.axis(axis)]
        order.insert(self.axis(to), self.axis(axis))
        return self.permute(order)

    def _splice(self, start: int, stop: int, shape: Shape, strides: Shape) -> "Tensor":
        return replace(
            self,
            shape=self.shape[:start] + shape + self.shape[stop:],
            strides=self.strides[:start] + strides + self.strides[stop:],
        )

    def slice(self, axis: int, start: Size, size: Size, step: int = 1) -> "Tensor":
        axis = self.axis(axis)
        stride = self.strides[axis]
        part = self._splice(axis, axis + 1, (size,), (stride * step,))
        return replace(part, offset=self.offset + start * stride)

    def select(self, axis: int, index: Size) -> "Tensor":
        """The slice at @index, without that axis."""
        axis = self.axis(axis)
        return self.slice(axis, index, 1)._splice(axis, axis + 1, (), ())

    def insert(self, axis: int, size: Size = 1) -> "Tensor":
        """Adds an axis along which the values repeat."""
        axis %= self.rank + 1
        return self._splice(axis, axis, (size,), (0,))

    def split(self, axis: int, *sizes: Size) -> "Tensor":
        """Makes several axes of one."""
        axis = self.axis(axis)
        if not agree(math.prod(sizes), self.shape[axis]):
            raise ModelError(f"axis {axis} of {[*self.shape]} does not divide into {[*sizes]}")
        strides = tuple(stride * self.strides[axis] for stride in dense_strides(sizes))
        return self._splice(axis, axis + 1, sizes, strides)

    def broadcast(self, shape: Sequence[Size]) -> "Tensor":
        pairs = zip(self.shape[::-1], shape[::-1], strict=False)
        if self.rank > len(shape) or not all(n == 1 or agree(n, wanted) for n, wanted in pairs):
            raise ModelError(f"the shape {[*self.shape]} does not broadcast to {[*shape]}")
        strides = [s if most(n) > 1 else 0 for n, s in zip(self.shape, self.strides, strict=True)]
        strides = [0] * (len(shape) - self.rank) + strides
        return replace(self, shape=tuple(shape), strides=tuple(strides))

    def compact(self) -> "Tensor":
        """Undoes a broadcast."""
        shape = (n if s else min(most(n), 1) for n, s in zip(self.shape, self.strides, strict=True))
        return replace(self, shape=tuple(shape))

    def reshape(self, shape: Sequence[Size]) -> "Tensor | None":
        """The same elements in the same order, or None if no strides describe that."""
        if not agree(math.prod(shape), self.count):
            raise ModelError(f"the shape {[*self.shape]} cannot become {[*shape]}")
        if not self.count:
            return replace(self, shape=tuple(shape), strides=(0,) * len(shape))
        runs = coalesce(self.shape, self.strides)
        if len(runs) <= 1:
            runs = [(math.prod(shape), runs[0][1] if runs else 0)]
        elif math.prod(shape) != self.count:
            return None
        strides: list[Size] = []
        left: Size = 1
        stride: Size = 0
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, stride = runs.pop()
            left, rest = whole_steps(left, size)
            if rest:
                return None
            strides.insert(0, stride if size != 1 else 0)
            stride *= size
        return replace(self, shape=tuple(shape), strides=tuple(strides))


def dense_strides(shape: Sequence[Size]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def dense(storage: Storage, dtype: DType, shape: Sequence[Size]) -> Tensor:
    return Tensor(storage, dtype, tuple(shape), dense_strides(shape))


def constant(values: Array) -> Tensor:
    """Keeps what @values repeats along an axis only once."""
    kept = values[tuple(slice(None if stride else 1) for stride in values.strides)]
    data = np.ascontiguousarray(kept, values.dtype).ravel()
    return dense(Storage(values.dtype, data.size, data), values.dtype, np.shape(kept)).broadcast(
        values.shape
    )


def positions(shape: Sequence[Size], *axes: int) -> Tensor:
    """Each element's index along @axes, taken together in that order."""
    strides: list[Size] = [0] * len(shape)
    for axis, stride in zip(axes, dense_strides([shape[axis] for axis in axes]), strict=True):
        strides[axis] = stride
    return Tensor(POSITIONS, I32, tuple(shape), tuple(strides))


def broadcast_shapes(*shapes: Sequence[Size]) -> Shape:
    """A size that varies is never stretched, even while it is 1."""
    found: list[Size] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(found) - len(shape)):
            if 1 not in (size, found[axis]) and not agree(size, found[axis]):
                listed = " and ".join(str([*shape]) for shape in shapes)
                raise ModelError(f"the shapes {listed} do not broadcast")
            if size != 1 and (found[axis] == 1 or len(str(size)) < len(str(found[axis]))):
                found[axis] = size
    return tuple(found)


def coalesce(shape: Sequence[Size], strides: Sequence[Size]) -> list[tuple[Size, Size]]:
    """The fewest (size, stride) pairs that walk the same elements in the same order."""
    runs: list[tuple[Size, Size]] = []
    for size, stride in zip(shape, strides, strict=True):
        if size == 1:
            continue
        if runs and runs[-1][1] == size * stride:
            size *= runs.pop()[0]
        runs.append((size, stride))
    return runs


def _coordinates(distance: Size, strides: Sequence[Size]) -> list[Size] | None:
    """Steps along each of @strides that add up to @distance."""
    found: list[Size] = []
    for stride in strides:
        within = always_fits(0, distance) and always_fits(distance + 1, stride)
        steps, distance = (0, distance) if within else whole_steps(distance, stride)
        found.append(steps)
    return None if distance else found


def rebase(view: Tensor, old: Tensor, new: Tensor) -> Tensor | None:
    """
    @old and @new have one shape, and @view shows some elements of @old.
    Gives the elements of @new at those places, or None if @view leaves @old or no strides do that.
    """
    if view.storage is not old.storage:
        return None
    axes: list[tuple[Size, Size, Size]] = []  # size, old stride, new stride
    for axis in old.order:
        size, before, after = old.shape[axis], old.strides[axis], new.strides[axis]
        if size == 1:
            continue
        if most(before) <= 0:
            return None
        if axes and axes[-1][1:] == (size * before, size * after):
            size *= axes.pop()[0]
        axes.append((size, before, after))
    sizes, old_strides, new_strides = ([axis[part] for axis in axes] for part in range(3))

    def new_distance(steps: Sequence[Size]) -> Size:
        return sum(step * stride for step, stride in zip(steps, new_strides, strict=True))

    first = _coordinates(view.offset - old.offset, old_strides)
    if first is None:
        return None
    lowest, highest, strides = [*first], [*first], []
    for size, stride in zip(view.shape, view.strides, strict=True):
        steps = _coordinates(_magnitude(stride) if most(size) > 1 else 0, old_strides)
        if steps is None or not all(always_fits(0, step) for step in steps):
            return None
        sign, ends = (1, highest) if most(stride) > 0 else (-1, lowest)
        for axis, step in enumerate(steps):
            ends[axis] += sign * step * (size - 1)
        strides.append(sign * new_distance(steps))
    for low, high, size in zip(lowest, highest, sizes, strict=True):
        if not (always_fits(0, low) and always_fits(high + 1, size)):
            return None
    offset = new.offset + new_distance(first)
    return replace(new, shape=view.shape, strides=tuple(strides), offset=offset)
