# SPDX-License-Identifier: MIT
"""
DFT and STFT, as products with a matrix of waves. A long transform is split into two shorter ones,
after Cooley and Tukey. Tensors here are [other axes, sample, part], with one part if they are real.
"""

import math
from dataclasses import replace

import numpy as np

from ..builder import Builder
from ..dtypes import Array
from ..errors import ModelError
from ..size import fits, fixed, larger
from ..tensor import Tensor, constant
from . import Node, operator
from .convert import as_type, at_least_32_bits
from .matmul import multiply
from .pad import pad_with

_MAX_DIRECT = 512  # samples; the matrix of a longer transform is larger than is worth it
_MAX_PRIME = 4096


def _waves(rows: int, columns: int, length: int, sign: int) -> Array:
    """[row, part, column, part]: the real matrix that multiplies by each complex wave."""
    angle = np.outer(np.arange(rows), np.arange(columns)) % length * (sign * 2 * np.pi / length)
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.stack([np.stack([cosine, sine], -1), np.stack([-sine, cosine], -1)], 1)


def _transform(builder: Builder, x: Tensor, length: int, kept: int, sign: int) -> Tensor:
    """The first @kept frequencies. Samples that @x lacks are zero."""
    others, (given, parts) = x.shape[:-2], fixed(x.shape[-2:])
    short = next(n for n in range(math.isqrt(length), 0, -1) if length % n == 0)
    if length <= _MAX_DIRECT or short == 1:
        if length > _MAX_PRIME:
            raise ModelError(f"its length has the prime factor {length}, over {_MAX_PRIME}")

        def matrix() -> Tensor:
            waves = _waves(given, kept, length, sign)[:, :parts]
            return constant(waves.reshape(given * parts, 2 * kept).astype(x.dtype))

        waves = builder.once(("waves", given, parts, kept, length, sign, x.dtype), matrix)
        y = multiply(builder, builder.reshape(x, (*others, 1, given * parts)), waves)
        return y.select(-2, 0).split(-1, kept, 2)

    long = length // short
    if given < length:
        x = pad_with(builder, x, {x.rank - 2: (0, length - given)}, constant(np.zeros((), x.dtype)))
    x = _transform(builder, x.split(-2, long, short).move(-2, -3), long, long, sign)
    turns = constant(_waves(short, long, length, sign).astype(x.dtype))
    real, imaginary = (x.slice(-1, part, 1) for part in range(2))
    turned = builder.empty((*others, long, short, 2), x.dtype)
    terms = real, turns.select(1, 0), imaginary, turns.select(1, 1)
    builder.map(lambda a, b, c, d: a * b + c * d, *terms, to=turned.move(-2, -3))
    y = _transform(builder, turned, short, short, sign).move(-2, -3)
    return builder.reshape(y, (*others, length, 2)).slice(-2, 0, kept)


def _signal(builder: Builder, x: Tensor) -> Tensor:
    if x.rank < 2 or x.shape[-1] not in (1, 2):
        raise ModelError(f"the last axis of {[*x.shape]} is neither real nor complex")
    return at_least_32_bits(builder, x)


@operator("DFT")
def dft(builder: Builder, node: Node) -> Tensor:
    x, inverse, onesided = _signal(builder, node[0]), node.get("inverse"), node.get("onesided")
    axis = x.axis((node.integers(2) or [node.get("axis", 1 if node.opset < 20 else -2)])[0])
    given = int(x.shape[axis])
    (length,) = node.integers(1) or [2 * (given - 1) if inverse and onesided else given]
    if axis == x.rank - 1 or length < 1:
        raise ModelError(f"it cannot take {length} samples along axis {axis} of {[*x.shape]}")
    half = length // 2 + 1
    x = x.move(axis, -2).slice(-2, 0, min(given, half if inverse and onesided else length))
    if inverse:
        scales = np.full((int(x.shape[-2]), 1), 1 / length, x.dtype)
        if onesided:  # these stand for their mirror images too
            scales[1 : (length + 1) // 2] *= 2
        x = builder.map(lambda a, b: a * b, x, constant(scales))
        y = _transform(builder, x, length, length, 1).slice(-1, 0, 1 if onesided else 2)
    else:
        y = _transform(builder, x, length, half if onesided else length, -1)
    return as_type(builder, y.move(-2, axis), node[0].dtype)


@operator("STFT")
def stft(builder: Builder, node: Node) -> Tensor:
    x = _signal(builder, node[0] if node[0].rank > 2 else node[0].insert(2))
    step, window, (batch, samples, parts) = node.constant(1).item(), node.optional(2), x.shape
    (length,) = node.integers(3) or [int(window.count if window else samples)]
    if step < 1 or length < 1 or not fits(length, samples):
        raise ModelError(f"{samples} samples give no frames of {length} with a step of {step}")
    shape = batch, larger(samples - length, 0) // step + 1, length, parts
    frames = replace(x, shape=shape, strides=(x.strides[0], step * x.strides[1], *x.strides[1:]))
    if window:
        window = as_type(builder, window, x.dtype).insert(1)
        frames = builder.map(lambda a, b: a * b, frames, window, to=builder.empty(shape, x.dtype))
    kept = length // 2 + 1 if node.get("onesided", 1) else length
    return as_type(builder, _transform(builder, frames, length, kept, -1), node[0].dtype)
