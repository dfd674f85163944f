# SPDX-License-Identifier: MIT
"""The host's side of matvec.comp, the product for a decoder's one token and other few rows."""

import math
from dataclasses import dataclass

from ..builder import Builder
from ..launch import Formula, Launch, Operand
from ..size import most, sampled
from ..tensor import QUAD, divide_up, round_up
from .tile import Product
from .weights import Packed

_MAX_ROWS = 8  # each reads all the weights
_MAX_TURN = 32
_SPLITS = 1, 2, 4, 8, 16


@dataclass(frozen=True)
class Matvec:
    across: int  # the quads of columns in a group
    split: int = 1
    sharers: int = 1

    def __str__(self) -> str:
        return f"rows in {self.split}x{self.across}{' shared' if self.sharers > 1 else ''}"

    def turn(self, product: Product, weights: Packed) -> int:
        """It divides both the depth and a block, or else it is less than a step."""
        longest = QUAD * self.sharers if self.sharers > 1 or not weights.tables else _MAX_TURN
        block = weights.block if weights.block < int(product.depth) else 0
        return math.gcd(longest, block, round_up(int(product.depth), weights.step))

    def launch(self, product: Product, x: Operand, weights: Packed, y: Formula) -> Launch:
        blocks = divide_up(product.columns, QUAD * self.across)
        return Launch(
            "matvec",
            inputs={"x": x},
            formulas={"result": y},
            defines={
                "SPLIT": self.split,
                "SHARERS": self.sharers,
                "TURN": self.turn(product, weights),
                "PADDED": round_up(product.depth, QUAD) % weights.step != 0,
                "BIAS": False,
                "DOT": False,
            },
            sizes={
                "rows": product.rows,
                "columns": product.columns,
                "depth": product.depth,
                "column_blocks": blocks,
            },
            group_size=self.across * self.split,
            groups=product.batch * product.rows * blocks,
            work=QUAD * product.batch * product.rows * product.columns * product.depth,
            iterations=3 * product.steps,
            subgroup_size=self.sharers if self.sharers > 1 else 0,
        )


def rank_matvecs(builder: Builder, product: Product, weights: Packed) -> list[Matvec]:
    """First the one that splits the sums no further than it takes to keep the GPU busy."""
    target, lanes = builder.target, builder.limits.subgroup_size
    if most(product.rows) > _MAX_ROWS:
        return []
    found = [Matvec(lanes, 1, lanes)] if target.shares_weights else []
    found += [Matvec(max(target.group_size // split, 8), split) for split in _SPLITS]
    quads = product.batch * product.rows * divide_up(product.columns, QUAD)
    wanted = min(target.parallel / max(sampled(quads), 1), int(product.depth) / _MAX_TURN)
    found.sort(key=lambda each: each.split if each.split >= wanted else 1000 - each.split)
    return [each for each in found if each.turn(product, weights) >= weights.step]


def beats_tiles(product: Product, weights: Packed) -> bool:
    """A tile reads its weights once for several rows, which counts for less if they are narrow."""
    return most(product.rows) * max(weights.bits, 8) <= 32
