# SPDX-License-Identifier: MIT
"""Det, by Gaussian elimination with the largest pivot of each column. The columns are unrolled."""

from ..builder import Builder
from ..errors import ModelError
from ..expression import Expression, where
from ..tensor import Tensor, positions
from . import Node, operator
from .convert import as_type, at_least_32_bits
from .elementwise import absolute
from .gather import pick
from .reduce import place_of_extreme, same


def _eliminated(
    value: Expression, first: Expression, above: Expression, pivot: Expression
) -> Expression:
    return where(pivot.equals(0), value, value - first / pivot * above)


@operator("Det")
def determinant(builder: Builder, node: Node) -> Tensor:
    x, factors = at_least_32_bits(builder, node[0]), []
    if int(x.shape[-1]) != int(x.shape[-2]) or not x.count:
        raise ModelError(f"the shape {[*x.shape]} is not that of square matrices")
    for size in range(x.shape[-1], 1, -1):
        magnitudes = builder.map(absolute, x.slice(-1, 0, 1))
        best = place_of_extreme(builder, magnitudes, -2, "maximum", last=False)
        columns, rest = x.move(-2, -1), size - 1
        top = pick(builder, columns.insert(-3), 1, same, best)
        rows = positions((*x.shape[:-2], rest, size), x.rank - 2)
        others = pick(
            builder, columns.insert(-3, rest), 1, lambda r, b: where(r < b, r, r + 1), rows, best
        )
        pivot = top.slice(-1, 0, 1)
        # Each row that the pivot's has passed turns the sign.
        factors.append(builder.map(lambda p, b: where((b & 1).equals(0), p, -p), pivot, best))
        terms = others.slice(-1, 1, rest), others.slice(-1, 0, 1), top.slice(-1, 1, rest), pivot
        x = builder.map(_eliminated, *terms)
    for factor in factors:
        x = builder.map(lambda a, b: a * b, x, factor)
    return as_type(builder, x.select(-1, 0).select(-1, 0), node[0].dtype)
