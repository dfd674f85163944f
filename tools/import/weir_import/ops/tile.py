# SPDX-License-Identifier: MIT
"""The tiles of tile.glsl, and which of them suits a product."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..builder import Builder
from ..size import Size, most, sampled
from ..tensor import QUAD, divide_up

_FRACTIONS = 0.2, 0.4, 0.6, 0.8


@dataclass(frozen=True)
class Product:
    """@batch products of @rows x (@taps x @depth) by (@taps x @depth) x @columns."""

    batch: Size
    rows: Size
    columns: Size
    depth: Size
    taps: Size = 1

    @property
    def steps(self) -> Size:
        return self.taps * divide_up(self.depth, QUAD)

    def at(self, fraction: float) -> "Product":
        """With the sizes that it has so far up their ranges."""
        return Product(*(sampled(size, fraction) for size in vars(self).values()))


@dataclass(frozen=True)
class Tile:
    rows: int
    quads: int
    group_rows: int
    group_columns: int
    sharers: int = 1

    def __str__(self) -> str:
        shared = " shared" if self.sharers > 1 else ""
        return f"{self.rows}x{QUAD * self.quads} in {self.group_rows}x{self.group_columns}{shared}"

    @property
    def group_size(self) -> int:
        return self.group_rows * self.group_columns

    def blocks(self, product: Product) -> tuple[Size, Size]:
        """The groups that cover the rows, and the columns."""
        return (
            divide_up(product.rows, self.rows * self.group_rows),
            divide_up(product.columns, QUAD * self.quads * self.group_columns),
        )

    def cost(self, product: Product, builder: Builder) -> float:
        """About its time, in multiply-adds of quads, at its largest."""
        target, outputs = builder.target, self.rows * self.quads
        loads = self.rows + QUAD * self.quads / self.sharers
        step = target.load_cost * loads + min(most(product.depth), QUAD) * outputs
        invocations = product.batch * math.prod(self.blocks(product)) * self.group_size
        return max(most(invocations), target.parallel) * (
            most(product.steps) * step + target.load_cost * outputs
        )


def _tiles(builder: Builder, quantised: bool) -> Iterator[Tile]:
    target, lanes = builder.target, builder.limits.subgroup_size
    for rows, quads in target.tiles:
        if quantised and rows * quads > target.quantised_tile:
            continue
        if target.shares_weights and QUAD * quads % lanes == 0:
            yield Tile(rows, quads, lanes, 1, lanes)
        else:
            # Wide groups come first, since their loads and stores are the closest together.
            for columns in (8, 2, target.group_size):
                yield Tile(rows, quads, target.group_size // columns, columns)


def rank_tiles(builder: Builder, product: Product, quantised: bool = False) -> list[Tile]:
    """Where sizes vary, being slow by some factor counts the same at each of them."""
    samples = dict.fromkeys(product.at(fraction) for fraction in _FRACTIONS)
    return sorted(
        _tiles(builder, quantised),
        key=lambda tile: math.prod(tile.cost(each, builder) for each in samples),
    )
