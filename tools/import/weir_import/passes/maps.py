# SPDX-License-Identifier: MIT
"""Decides how a launch of element-wise operators alone walks through its tensors."""

import math

from ..expression import walk
from ..launch import Launch
from ..tensor import QUAD, coalesce, divide_up

_WORK_PER_ACCESS = 16  # memory is that much slower than arithmetic


def vectorise(launch: Launch) -> None:
    """It follows its result through memory, in rows that are as long as its tensors allow."""
    formula = launch.formulas["result"]
    order = formula.stores[-1][0].order
    formula.replace_tensors(lambda tensor: tensor.permute(order))
    formula.shape = shape = tuple(formula.shape[axis] for axis in order)
    tensors = [*formula.loads, *(tensor for tensor, _ in formula.stores)]

    def is_one_run(start: int) -> bool:
        return all(len(coalesce(t.shape[start:], t.strides[start:])) <= 1 for t in tensors)

    start = next(start for start in range(len(shape) + 1) if is_one_run(start))
    formula.ranks = start, len(shape) - start
    rows, quads = math.prod(shape[:start]), divide_up(math.prod(shape[start:]), QUAD)
    launch.sizes = {"rows": rows, "quads": quads}
    launch.cover(rows * quads)
    steps = _WORK_PER_ACCESS * len(tensors) + QUAD * len(list(walk(formula.roots)))
    launch.work = rows * quads * QUAD * steps


def vectorise_maps(launches: list[Launch]) -> None:
    for launch in launches:
        if launch.kernel == "map":
            vectorise(launch)
