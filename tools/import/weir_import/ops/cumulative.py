# SPDX-License-Identifier: MIT
"""CumSum, CumProd and LogCumSumExp. A long axis is cut into blocks, whose totals come first."""

import math

from ..builder import Builder, stored
from ..expression import Expression, literal, load, vector_type
from ..launch import Formula, Launch, Operand
from ..size import most
from ..tensor import QUAD, Tensor, divide_up
from . import Node, operator
from .convert import as_type, at_least_32_bits

_BLOCK = 64
_COMBINES = {"CumSum": "add", "CumProd": "multiply", "LogCumSumExp": "add_exponentials"}
_NEUTRAL = {"add": 0, "multiply": 1, "add_exponentials": -math.inf}


def _walk_blocks(
    builder: Builder, combine: str, mode: str, x: Tensor, starts: Tensor | None, y: Tensor
) -> None:
    ranks, length = (1, x.rank - 1), x.shape[0]
    blocks, quads = divide_up(length, _BLOCK), divide_up(math.prod(x.shape[1:]), QUAD)
    start: Expression = load(starts) if starts else literal(_NEUTRAL[combine], x.dtype)
    launch = Launch(
        "cumulative",
        inputs={"x": Operand(x, ranks)},
        formulas={
            "start": Formula((blocks, *x.shape[1:]), ranks, value=start),
            "result": stored(y, ranks),
        },
        defines={"BLOCK": _BLOCK, "COMBINE": combine, "MODE": mode, "VALUE": vector_type(x.dtype)},
        sizes={"steps": length, "blocks": blocks, "quads": quads},
        work=64 * length * quads * QUAD,
        iterations=_BLOCK,
    )
    launch.cover(blocks * quads)
    builder.launch(launch)


def accumulate(builder: Builder, combine: str, mode: str, x: Tensor, y: Tensor) -> None:
    """Along the first axis."""
    starts = None
    if most(x.shape[0]) > _BLOCK:
        shape = divide_up(x.shape[0], _BLOCK), *x.shape[1:]
        totals, starts = (builder.empty(shape, x.dtype, exact=True) for _ in range(2))
        _walk_blocks(builder, combine, "TOTAL", x, None, totals)
        accumulate(builder, combine, "EXCLUSIVE", totals, starts)
    _walk_blocks(builder, combine, mode, x, starts, y)


@operator(*_COMBINES)
def cumulative(builder: Builder, node: Node) -> Tensor:
    if node.operator == "LogCumSumExp":
        builder.require_floats(node[0])
        axis = node[0].axis(node.get("axis", 0))
    else:
        axis = node[0].axis(node.constant(1).item())
    if not node[0].count:
        return node[0]
    x = at_least_32_bits(builder, node[0])
    y = builder.like(x, x.shape, x.dtype, exact=True)
    views = [t.permute((axis, *(other for other in y.order if other != axis))) for t in (x, y)]
    if node.get("reverse"):
        views = [view.slice(0, view.shape[0] - 1, view.shape[0], -1) for view in views]
    mode = "EXCLUSIVE" if node.get("exclusive") else "INCLUSIVE"
    accumulate(builder, _COMBINES[node.operator], mode, *views)
    return as_type(builder, y, node[0].dtype)
