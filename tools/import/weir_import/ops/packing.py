# SPDX-License-Identifier: MIT
"""
Packs the constant side of a product as packed.glsl reads it. The layout is the same for every
kernel and tile, so weights are stored once however many rows meet them.
"""

import numpy as np

from ..dtypes import U8, U32, Array
from ..tensor import QUAD, divide_up, round_up

_PANEL = 8  # quads of columns: one word of each makes 128 bytes


def panel_quads(columns: int) -> int:
    """Columns that would fill only half a panel are not padded to one."""
    return _PANEL if 2 * columns > QUAD * _PANEL else 1


def in_nibbles(values: Array) -> Array:
    """Two of each row's bytes in one, the first in its low half."""
    return np.asarray(values[..., ::2] & 0xF | values[..., 1::2] << 4)


def in_panels(values: Array, bits: int, step: int) -> Array:
    """
    From [batch, tap, depth, column] to words: [batch, panel, tap, word, column of the panel]. Each
    holds as many depths as fit. The depth is padded to a multiple of @step.
    """
    batch, taps, depth, columns = values.shape
    width = QUAD * panel_quads(columns)
    rows = np.zeros((batch, taps, columns + -columns % width, depth + -depth % step), values.dtype)
    rows[..., :columns, :depth] = values.swapaxes(-1, -2)
    words = (in_nibbles(rows.view(U8)) if bits == 4 else rows).view(U32)
    return words.reshape(batch, taps, -1, width, words.shape[-1]).transpose(0, 2, 1, 4, 3)


def pieces(count: int, size: int, limit: int, least: int = 1) -> list[tuple[int, int]]:
    """
    Cuts @count columns, of @size bytes in all, into pieces that a binding of @limit bytes can hold
    with their padding. Gives the start and the count of each. A table is cut as weights are, so
    that passes/tie.py finds the same pieces.
    """
    most = count * (limit * 7 // 8) // max(size, 1)
    if most >= count:
        return [(0, count)]
    unit = max(min(QUAD * _PANEL, 1 << most.bit_length() >> 1), least)
    each = round_up(divide_up(count, divide_up(count, max(most - most % unit, unit))), unit)
    return [(start, min(each, count - start)) for start in range(0, count, each)]
