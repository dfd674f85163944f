# SPDX-License-Identifier: MIT
"""Gives a product's launch its weights: floats, scaled integers, or bytes for exact sums."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..builder import Builder
from ..dtypes import F16, F32, I4, I8, I16, I32, I64, U4, U8, Array, carrier
from ..expression import cast, load
from ..launch import Formula, Launch, Operand
from ..passes.constants import halved
from ..tensor import QUAD, Tensor, constant, divide_up, round_up
from .packing import in_panels, panel_quads
from .quantised import constant_integers_of, signed


@dataclass(frozen=True)
class Packed:
    """Constant weights, as packed.glsl reads them."""

    words: Tensor  # [batch axes, all]
    bits: int
    block: int = 0  # the depths that have one scale
    tables: dict[str, Tensor] = field(default_factory=dict)  # [batch axes, block, column]

    @property
    def step(self) -> int:
        return _step(self.bits)

    def bind(self, launch: Launch) -> None:
        batch = self.words.rank - 1
        launch.inputs["w"] = Operand(self.words, (batch, 1))
        launch.inputs |= {name: Operand(t, (batch, 1, 1)) for name, t in self.tables.items()}
        launch.defines |= {
            "PACKED": True,
            "PANEL": panel_quads(int(launch.sizes["columns"])),
            "WEIGHT_BITS": self.bits,
            "SCALED": "scale" in self.tables,
            "SHIFTED": "shift" in self.tables,
        }
        if self.tables:
            launch.sizes["block_depth"] = self.block


def _step(bits: int) -> int:
    """The depths that a kernel takes at a time: a quad, or else a word."""
    return max(QUAD, 32 // bits)


def _words(w: Tensor, values: Array, bits: int, step: int = 0) -> Tensor:
    """@values are those of @w, without the batches that only repeat."""
    kept = values.shape[:-4]
    flat = values.reshape(math.prod(kept), -1, *values.shape[-2:])
    words = constant(in_panels(flat, bits, step or _step(bits)).reshape(*kept, -1))
    return words.broadcast((*w.shape[:-4], words.shape[-1]))


def _distinct(w: Tensor) -> Array:
    """The values of a constant, without the batches that only repeat."""
    values = w.compact().array
    return np.broadcast_to(values, values.shape[:-4] + w.shape[-4:])


def _floats(builder: Builder, w: Tensor) -> Packed:
    values = halved(builder, _distinct(w).astype(F16 if w.dtype == F16 else F32, copy=False))
    return Packed(_words(w, values, 8 * values.itemsize), 8 * values.itemsize)


def _in_blocks(values: Tensor, block: int) -> Array | None:
    """[batch axes, block, column], if @values change only from one @block of depths to the next."""
    kept = values.compact().array
    firsts = kept[..., 0, 0, ::block, :]
    for start in range(min(block, kept.shape[-2])):
        others = kept[..., start::block, :]
        if not (others == firsts[..., None, None, : others.shape[-2], :]).all():
            return None
    return firsts


def _scaled(builder: Builder, w: Tensor) -> Packed | None:
    found = constant_integers_of(builder, w)
    if not found:
        return None
    block = found.block if found.block % QUAD == 0 else round_up(int(w.shape[-2]), QUAD)
    scale, zero = _in_blocks(found.scale, block), _in_blocks(found.zero, block)
    if scale is None or zero is None:
        return None
    values, shift = signed(found.values, constant(zero))
    bits = 4 if found.values.dtype in (I4, U4) else 8
    shape = *w.shape[:-4], divide_up(w.shape[-2], block), w.shape[-1]
    tables = {"scale": scale} | ({"shift": shift.astype(I8)} if shift.any() else {})
    words = _words(w, _distinct(constant(values).broadcast(w.shape)), bits)
    return Packed(words, bits, block, {n: constant(t).broadcast(shape) for n, t in tables.items()})


def pack(builder: Builder, w: Tensor) -> Packed | None:
    """
    @w is [batch axes, two axes of taps, depth, column] of floats. It stays as the integers that it
    came from, if it did and the kernels can take those. None if it is not known yet.
    """
    if w.is_constant:
        return builder.once(("packed", w), lambda: _floats(builder, w))
    source = builder.quantised.get(w.storage)
    if not source:
        return None
    key = "packed", source.values, source.scaling, w.shape, w.strides, w.offset
    return builder.once(key, lambda: _scaled(builder, w))


def bind_unpacked_weights(launch: Launch, w: Tensor) -> None:
    transposed = w.order[-1] == w.rank - 2
    launch.inputs["w"] = Operand(w.move(-1, -2) if transposed else w, (w.rank - 4, 2, 1, 1))
    launch.defines["TRANSPOSED"] = transposed


def bind_integer_weights(builder: Builder, launch: Launch, w: Tensor, zero: Tensor) -> None:
    dot, values = launch.defines["DOT"], _distinct(w)
    step = QUAD * QUAD if dot else QUAD
    Packed(builder.once((step, w), lambda: _words(w, values, 8, step)), 8).bind(launch)
    launch.formulas["zero_point"] = Formula((), (0,), value=cast(load(zero), I32))
    launch.defines |= {"BYTES": True, "RESULT": "ivec4", "UNSIGNED": carrier(zero.dtype) == U8}
    if dot:
        totals = constant(values.sum((-4, -3, -2), I32)).broadcast((*w.shape[:-4], w.shape[-1]))
        launch.inputs["bias"] = Operand(totals, (w.rank - 4, 1))
    else:
        largest = 255 * int(np.abs(values.astype(I16)).sum((-4, -3, -2), I64).max())
        launch.defines["LARGE"] = largest > 2**24
