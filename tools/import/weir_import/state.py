# SPDX-License-Identifier: MIT
"""
Keeps carried values on the device. Each is a corner of a tensor of its largest shape, so a cache
grows without moving. An operator that appends to one finds the room in Builder.caches.
"""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import starmap

import onnx_ir as ir

from .builder import Builder
from .carried import PAST, TOTAL, Carried, symbols
from .dtypes import I32, DType
from .errors import ModelError
from .expression import parameter
from .model import port_of
from .size import Size, agree, dimensions_of, most, shapes_agree, substitute
from .tensor import QUAD, Shape, Storage, Tensor, dense, round_up

log = logging.getLogger(__name__)


def shape_of(value: ir.Value, sizes: Mapping[str, Size]) -> Shape:
    """That of an input, where the names of its axes stand for @sizes."""
    pairs = zip(value.shape or (), symbols(value), strict=True)
    return tuple(size if isinstance(size, int) else sizes[name] for size, name in pairs)


def _corner(tensor: Tensor, shape: Sequence[Size]) -> Tensor:
    for axis, size in enumerate(shape):
        tensor = tensor.slice(axis, 0, size)
    return tensor


@dataclass(frozen=True)
class _Handed:
    """What is no cache, but is written whole."""

    largest: Tensor
    shape: Shape  # over the plan's whole ranges
    stamp: str  # the state that has the values of its dimensions when it was written

    @property
    def dimensions(self) -> list[str]:
        return sorted(each.text for each in dimensions_of(self.shape))

    def view(self, sizes: Mapping[str, Size]) -> Tensor:
        shape = [substitute(size, sizes) for size in self.shape]
        return _corner(self.largest, shape) if shape else self.largest.select(0, 0)


class State:
    def __init__(
        self, builder: Builder, carried: Mapping[ir.Value, Carried], sizes: Mapping[str, Size]
    ) -> None:
        self.builder = builder
        self.carried = carried
        self.whole = sizes
        self.readers = {output: value for value, each in carried.items() for output in each.writers}
        self.handed: dict[str, _Handed] = {}  # by the name of the output
        self.stamped: set[tuple[str, bool]] = set()  # which the variant has checked, or written
        for value, each in carried.items():
            if each.axis is not None:
                self._add(str(value.name), port_of(value).dtype, self._grown(value, sizes))

    def begin_variant(self) -> None:
        self.stamped.clear()

    @staticmethod
    def _grown(cache: ir.Value, sizes: Mapping[str, Size]) -> Shape:
        return shape_of(cache, {**sizes, PAST: sizes[TOTAL]})

    def _add(self, name: str, dtype: DType, shape: Shape) -> Tensor:
        largest = [*map(most, shape)] or [1]
        largest[-1] = round_up(largest[-1], QUAD)
        stored = self.builder.memory_type(dtype, exact=False)
        storage = Storage(stored, math.prod(largest), pinned=True)
        try:
            self.builder.check_size(storage.count, stored)
        except ModelError as error:
            raise ModelError(f"{name!r}: {error}") from error
        self.builder.state[name] = dense(storage, dtype, largest)
        return self.builder.state[name]

    def _stamp(self, handed: _Handed, sizes: Mapping[str, Size], writing: bool) -> None:
        """A run must read at the shape that was written, which only the device remembers."""
        builder, names = self.builder, handed.dimensions
        if not names or (handed.stamp, writing) in self.stamped:
            return
        self.stamped.add((handed.stamp, writing))
        stamp = builder.state.get(handed.stamp) or self._add(handed.stamp, I32, (len(names),))
        for index, name in enumerate(names):
            if writing:
                builder.map(partial(parameter, sizes[name], I32), to=stamp.slice(0, index, 1))
            else:
                bounds = range(most(self.whole[name]) + 1)
                agree(builder.measure(stamp.select(0, index), f"kept_{name}", bounds), sizes[name])

    def read(self, value: ir.Value, sizes: Mapping[str, Size]) -> Tensor:
        carried, port = self.carried[value], port_of(value)
        if carried.axis is not None:
            whole = self.builder.state[port.name]
            past = _corner(whole, shape_of(value, sizes))
            self.builder.caches[past] = _corner(whole, self._grown(value, sizes))
            return past
        if not (handed := self.handed.get(carried.output)):  # a merged decoder is yet to make it
            return self.builder.empty([max(size, 0) for size in port.shape], port.dtype)
        tensor = handed.view(sizes)
        fixed = ((a, b) for a, b in zip(port.shape, tensor.shape, strict=False) if a != -1)
        same_rank = value.shape is None or len(port.shape) == tensor.rank
        if port.dtype != tensor.dtype or not same_rank or not all(starmap(agree, fixed)):
            raise ModelError(
                f"input {port.name!r} is {port.dtype} {value.shape}, and cannot take the output "
                f"{carried.output!r}, which is {tensor.dtype} {[*tensor.shape]}"
            )
        self._stamp(handed, sizes, writing=False)
        self.builder.space.claim(f"{port.name!r}, as an earlier run left it,")
        return tensor

    def _hand_on(self, output: ir.Value, result: Tensor, sizes: Mapping[str, Size]) -> None:
        """The first variant to do so must be the one that has the widest ranges."""
        name, reader = str(output.name), str(self.readers[output].name)
        if {each.text for each in dimensions_of(result.shape)} & self.builder.space.results:
            raise ModelError(f"the shape of {name!r} depends on the data, so it cannot be state")
        if name not in self.handed:
            shape = tuple(substitute(size, self.whole) for size in result.shape)
            # A decoder makes all its keys and values of the encoder's result in one run.
            stamp = "present" if reader.startswith("past") else reader
            stamp += f" ({', '.join(sorted(each.text for each in dimensions_of(shape)))})"
            self.handed[name] = _Handed(self._add(reader, result.dtype, shape), shape, stamp)
        room = self.handed[name].view(sizes)
        if result.dtype != room.dtype or not shapes_agree(result.shape, room.shape):
            raise ModelError(
                f"{name!r} is {result.dtype} {[*result.shape]} in one model, "
                f"and {room.dtype} {[*room.shape]} in another"
            )
        self.builder.copy(result, room)
        self._stamp(self.handed[name], sizes, writing=True)

    def write(self, output: ir.Value, result: Tensor, sizes: Mapping[str, Size]) -> None:
        builder, value = self.builder, self.readers[output]
        if self.carried[value].axis is None:
            self._hand_on(output, result, sizes)
            return
        room = _corner(builder.state[str(value.name)], self._grown(value, sizes))
        if not shapes_agree(result.shape, room.shape):
            raise ModelError(
                f"output {output.name!r} has the shape {[*result.shape]}, "
                f"and as a cache it should have {[*room.shape]}"
            )
        if result == room:
            return
        if sizes[PAST] == 0 and result.storage is not room.storage:
            builder.copy(result, room)
            return
        log.warning("%r is not its past with tokens appended, so each run copies it", output.name)
        builder.overwrite(builder.overwrite(result, builder.empty(room.shape, room.dtype)), room)
