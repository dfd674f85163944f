# SPDX-License-Identifier: MIT
"""
Tensors that stand for scaled integers. dequantise() makes the floats with launches like any
others, and notes where they came from. A kernel that takes the integers instead leaves those
launches with no reader, and they are dropped.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..builder import Builder
from ..dtypes import F32, I4, I8, I16, I32, U4, U8, Array, DType, bounds, carrier, is_float
from ..errors import ModelError
from ..expression import Expression, call, cast, clamp
from ..size import most, shapes_agree
from ..tensor import Shape, Tensor, constant, divide_up, positions, rebase
from .gather import from_front, take
from .packing import in_nibbles

BYTES = (I8, U8, I4, U4)
_FOLDED_UP_TO = 4096  # elements; so small a constant is simply kept as floats


@dataclass(frozen=True)
class Scaling:
    """
    real = (integer - @zero) * @scale. Both have the rank of the integers. Along @axis each of
    their elements serves @block integers, and along the others they broadcast.
    """

    scale: Tensor
    zero: Tensor
    axis: int = 0
    block: int = 1

    def spread(self, builder: Builder, shape: Shape) -> tuple[Tensor, Tensor]:
        """The scale and the zero for each element, by launches if they come in blocks."""

        def spread(values: Tensor) -> Tensor:
            values = values.compact()
            if self.block > 1 and most(values.shape[self.axis]) > 1:
                blocks = constant(np.arange(int(shape[self.axis]), dtype=I32) // self.block)
                values = take(builder, values, blocks, self.axis)
            return values.broadcast(shape)

        return spread(self.scale), spread(self.zero)


@dataclass(frozen=True)
class Quantised:
    real: Tensor
    values: Tensor
    scaling: Scaling

    @property
    def is_constant(self) -> bool:
        return all(t.is_constant for t in (self.values, self.scaling.scale, self.scaling.zero))

    def take(self, builder: Builder, indices: Tensor, axis: int) -> Tensor:
        return take_quantised(builder, self.values, self.scaling, indices, axis)


@dataclass(frozen=True)
class Integers:
    """A view of quantised values, and the scale and the zero of each. @block is a hint."""

    values: Tensor
    scale: Tensor
    zero: Tensor
    block: int = 1


def scaling(
    x: Tensor, scale: Tensor, zero: Tensor | None, dtype: DType, axis: int = 1, block: int = 0
) -> Scaling:
    """As QuantizeLinear has it, for @x and integers of the type @dtype."""
    zero = zero or constant(np.zeros((), dtype))

    def fitted(values: Tensor) -> Tensor:
        if values.count == 1:
            values = values.reshape((1,) * x.rank) or values
            return values.broadcast(wanted) if block else values
        if block and shapes_agree(values.shape, wanted):
            return values
        if not block and values.rank > 1:  # for each row or column of a batch of matrices
            return values.broadcast(x.shape).compact()
        if block or not shapes_agree(values.shape, [x.shape[axis]]):
            raise ModelError(f"{[*values.shape]} scales or zero points do not suit {[*x.shape]}")
        return values.split(0, *(n if other == axis else 1 for other, n in enumerate(x.shape)))

    if scale.count == zero.count == 1:
        axis = block = 0
    else:
        axis = x.axis(axis)
    wanted = tuple(divide_up(n, block or 1) if a == axis else n for a, n in enumerate(x.shape))
    return Scaling(fitted(scale), fitted(zero), axis, block or 1)


def real_value(value: Expression, scale: Expression, zero: Expression) -> Expression:
    if is_float(value.dtype):
        raise ModelError(f"no kernel dequantises {value.dtype}")
    return cast(cast(cast(value, I32) - cast(zero, I32), F32) * cast(scale, F32), scale.dtype)


def _repeated(tensor: Tensor, how: Scaling, shape: Shape) -> Tensor:
    if how.block > 1:
        blocks = np.arange(int(shape[how.axis])) // how.block
        kept = tensor.compact()
        tensor = kept if kept.shape[how.axis] == 1 else constant(kept.array.take(blocks, how.axis))
    return tensor.broadcast(shape)


def _real_array(values: Tensor, scale: Tensor, zero: Tensor) -> Array:
    steps = values.array.astype(I32) - zero.array.astype(I32)
    return np.asarray(steps.astype(F32) * scale.array.astype(F32)).astype(scale.dtype)


def dequantise(builder: Builder, x: Tensor, how: Scaling) -> Tensor:
    if Quantised(x, x, how).is_constant and (x.count <= _FOLDED_UP_TO or x.rank == 1):
        both = (_repeated(each, how, x.shape) for each in (how.scale, how.zero))
        real = constant(_real_array(x, *both))
    else:
        real = builder.like(x, x.shape, how.scale.dtype, exact=x.dtype not in BYTES)
        builder.map(real_value, x, *how.spread(builder, x.shape), to=real)
    builder.quantised[real.storage] = Quantised(real, x, how)
    return real


def _take_nibbles(builder: Builder, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """For a constant, which then takes half a byte for each element."""
    values = np.pad(x.array.astype(I8).view(U8), [(0, 0)] * (x.rank - 1) + [(0, x.shape[-1] % 2)])
    pairs = take(builder, constant(in_nibbles(values)), indices, axis)

    def nibble(pair: Expression, place: Expression) -> Expression:
        return cast(call("shift_right", cast(pair, I32), 4 * place), x.dtype)

    y = builder.empty((*pairs.shape, 2), x.dtype)
    builder.map(nibble, pairs.insert(-1), positions((2,), 0), to=y)
    return builder.reshape(y, (*pairs.shape[:-1], values.shape[-1])).slice(-1, 0, x.shape[-1])


def _as_signed(x: Tensor, how: Scaling) -> tuple[Tensor, Scaling]:
    """As a product stores them, so that passes/tie.py can find a table among its weights."""
    dtype = I4 if x.dtype == U4 else I8
    values, zero = (constant(each.astype(dtype)) for each in signed(x, how.zero))
    return values.broadcast(x.shape), replace(how, zero=zero.broadcast(how.zero.shape))


def take_quantised(builder: Builder, x: Tensor, how: Scaling, indices: Tensor, axis: int) -> Tensor:
    """Gathers the integers, and dequantises only those."""
    axis = x.axis(axis)
    if x.dtype in (U4, U8) and x.is_constant and how.zero.is_constant:
        x, how = builder.once(("signed", x, how), lambda: _as_signed(x, how))
    size, packs = x.shape[axis], x.is_constant and x.dtype in (I4, U4) and axis < x.rank - 1
    values = (_take_nibbles if packs else take)(builder, x, indices, axis)
    if axis == how.axis and how.block > 1:
        block = how.block
        indices = builder.map(lambda index: from_front(index, size) / block, indices)
        how = replace(how, block=1)

    def taken(parameters: Tensor) -> Tensor:
        parameters = parameters.compact()
        if most(parameters.shape[axis]) > 1:
            return take(builder, parameters, indices, axis)
        return parameters.split(axis, *[1] * indices.rank)

    moved = how.axis + (indices.rank - 1) * (how.axis > axis)
    return dequantise(builder, values, Scaling(taken(how.scale), taken(how.zero), moved, how.block))


def quantise(builder: Builder, x: Tensor, how: Scaling) -> Tensor:
    dtype = how.zero.dtype

    def nearest(value: Expression, scale: Expression, zero: Expression) -> Expression:
        steps = call("roundEven", cast(value, F32) / cast(scale, F32)) + cast(zero, F32)
        low, high = bounds(dtype)
        return cast(clamp(steps, low, min(high, 2**31 - 128)), dtype)

    return builder.map(nearest, x, *how.spread(builder, x.shape))


def integers_of(builder: Builder, x: Tensor) -> Integers | None:
    """What @x was dequantised from, if those are bytes or nibbles."""
    source: Quantised | None = builder.quantised.get(x.storage)
    if not source or source.values.dtype not in BYTES:
        return None
    how = source.scaling
    if how.block > 1 and not source.is_constant:
        return None
    parts = source.values, *(_repeated(t, how, source.real.shape) for t in (how.scale, how.zero))
    values, scale, zero = (rebase(x, source.real, part) for part in parts)
    return Integers(values, scale, zero, how.block) if values and scale and zero else None


def constant_integers_of(builder: Builder, w: Tensor) -> Integers | None:
    source: Quantised | None = builder.quantised.get(w.storage)
    return integers_of(builder, w) if source and source.is_constant else None


def as_constant(builder: Builder, w: Tensor) -> Tensor:
    """@w as floats that are known now, if they can be."""
    found = None if w.is_constant else constant_integers_of(builder, w)
    return constant(_real_array(found.values, found.scale, found.zero)) if found else w


def signed(values: Tensor, zero: Tensor) -> tuple[Array, Array]:
    """Both moved by the same amount, so that the values are signed."""
    low, high = bounds(values.dtype)
    middle = int(low + high + 1) // 2
    moved = values.compact().array.astype(carrier(values.dtype)).astype(I16) - middle
    return moved.astype(I8), zero.compact().array.astype(carrier(zero.dtype)).astype(I16) - middle


@dataclass(frozen=True)
class IntegerProduct:
    """A matrix product or a convolution. The last axis of its weights is their columns."""

    # Sums (x - zero) * w into a new tensor of i32, given bytes x, constant i8 w, and that zero.
    run: Callable[[Tensor, Tensor, Tensor], Tensor]
    # Takes what is shaped like the weights but the same throughout each column, for the result.
    per_column: Callable[[Tensor], Tensor]
    summed: int  # how many axes of the weights, before the last, it sums over


def integer_product(
    builder: Builder, product: IntegerProduct, x: Tensor, x_zero: Tensor, w: Tensor, w_zero: Tensor
) -> Tensor:
    """Sums (@x - @x_zero) * (@w - @w_zero)."""
    values, zero = signed(w, w_zero.broadcast(w.shape))
    x_zero = builder.reshape(x_zero.compact(), ())
    y = product.run(x, constant(values).broadcast(w.shape), x_zero)
    if not zero.any():
        return y
    ones = constant(np.ones((*w.shape[:-1], 1), I8))
    totals = product.run(x, ones, x_zero)
    # A convolution has a total for each of its groups.
    groups = totals.shape[-1]
    columns = y.shape[-1] // groups
    shift = product.per_column(constant(zero.astype(I32)).broadcast(w.shape)).broadcast(y.shape)
    shifted = builder.like(y, y.shape, I32)
    y_parts, shift, to = (each.split(-1, groups, columns) for each in (y, shift, shifted))
    builder.map(lambda y, total, shift: y - total * shift, y_parts, totals.insert(-1), shift, to=to)
    return shifted


def scaled_product(
    builder: Builder,
    product: IntegerProduct,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    y: Tensor,
) -> bool:
    """Fills @y through integers, if @x has one scale and @w one for each column."""
    left = integers_of(builder, x)
    right = constant_integers_of(builder, w) if left else None
    if not left or not right or left.scale.compact().count * left.zero.compact().count != 1:
        return False
    if any(any(each.strides[-1 - product.summed : -1]) for each in (right.scale, right.zero)):
        return False
    sums = integer_product(builder, product, left.values, left.zero, right.values, right.zero)
    x_scale, w_scale = builder.reshape(left.scale.compact(), ()), product.per_column(right.scale)
    if x_scale.is_constant:
        scale = constant(x_scale.array.astype(F32) * w_scale.compact().array.astype(F32))
    else:
        scale = builder.map(lambda a, b: cast(a, F32) * cast(b, F32), x_scale, w_scale.compact())

    def real(total: Expression, scale: Expression, *offset: Expression) -> Expression:
        return cast(sum((cast(each, F32) for each in offset), cast(total, F32) * scale), y.dtype)

    builder.map(real, sums, scale, *([bias] if bias else []), to=y)
    return True
