# SPDX-License-Identifier: MIT
"""A binary search in running totals."""

from ..builder import Builder, stored
from ..dtypes import I32
from ..expression import load, vector_type
from ..launch import Formula, Launch, Operand
from ..tensor import Tensor

_STEPS = 31  # at most


def first_above(builder: Builder, totals: Tensor, targets: Tensor) -> Tensor:
    """
    Both are [row, column]. Gives for each target the first place in its row that exceeds it, or
    else the row's length.
    """
    (rows, columns), y = targets.shape, builder.empty(targets.shape, I32)
    launch = Launch(
        "search",
        inputs={"totals": Operand(totals, (1, 1), width=1)},
        formulas={
            "target": Formula(y.shape, (1, 1), width=1, value=load(targets)),
            "result": stored(y, (1, 1), width=1),
        },
        defines={"VALUE": vector_type(totals.dtype)},
        sizes={"rows": rows, "columns": columns, "row_length": totals.shape[1]},
        work=16 * _STEPS * y.count,
        iterations=_STEPS,
    )
    launch.cover(y.count)
    builder.launch(launch)
    return y
