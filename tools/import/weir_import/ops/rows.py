# SPDX-License-Identifier: MIT
"""The host's side of rows.glsl: sees some axes of a tensor as rows, and shares those out."""

import math
from collections.abc import Sequence

from ..builder import Builder, Function
from ..errors import ModelError
from ..expression import load, vector_type
from ..launch import Formula, Launch
from ..size import most, sampled
from ..tensor import QUAD, Tensor, divide_up, round_up

_MAX_TEAM = 64
_MIN_STEPS = 4  # for each member, below which a larger team only waits at barriers
_MAX_STEPS = 1024  # for each member, which also bounds the rounding error of a sum


class Rows:
    def __init__(self, builder: Builder, x: Tensor, axes: Sequence[int]) -> None:
        """The rows run along @axes. They are walked in the order in which @x lies in memory."""
        reduced = {x.axis(axis) for axis in axes}
        if len(reduced) < len(axes):
            raise ModelError(f"the axes {[*axes]} name one twice")
        order = list(x.order)
        cut = max((place + 1 for place, axis in enumerate(order) if axis in reduced), default=0)
        if all(x.shape[axis] == 1 for axis in order[cut:]):
            cut = x.rank
        self.outer = [axis for axis in order[:cut] if axis not in reduced]
        self.axes = [axis for axis in order if axis in reduced]
        self.inner = order[cut:]
        self.shape = x.shape
        self.length = math.prod(x.shape[axis] for axis in self.axes)

        self.inner_quads = divide_up(math.prod(x.shape[axis] for axis in self.inner), QUAD)
        rows = math.prod(x.shape[axis] for axis in self.outer) * self.inner_quads
        steps = self.length if self.inner else divide_up(self.length, QUAD)
        self.team = 1
        while self.team < _MAX_TEAM and (
            most(steps) > self.team * _MAX_STEPS
            or (
                sampled(rows) * self.team < builder.target.parallel
                and sampled(steps) >= 2 * self.team * _MIN_STEPS
            )
        ):
            self.team *= 2
        self.parts = max(divide_up(most(steps), self.team * _MAX_STEPS), 1)
        self.span = round_up(divide_up(self.length, self.parts), QUAD)
        self.teams = rows * self.parts

    def arrange(self, tensor: Tensor) -> Tensor:
        return tensor.broadcast(self.shape).permute((*self.outer, *self.axes, *self.inner))

    @property
    def ranks(self) -> tuple[int, ...]:
        return (len(self.outer), len(self.axes), *([len(self.inner)] if self.inner else []))

    def launch(self, kernel: str, term: Function, *inputs: Tensor) -> Launch:
        """All of a launch but its result."""
        arranged = [self.arrange(tensor) for tensor in inputs]
        value = term(*map(load, arranged))
        launch = Launch(
            kernel,
            formulas={"term": Formula(arranged[0].shape, self.ranks, value=value)},
            defines={
                "ACROSS": bool(self.inner),
                "TEAM": self.team,
                "VALUE": vector_type(value.dtype),
            },
            sizes={
                "teams": self.teams,
                "inner_quads": self.inner_quads,
                "parts": self.parts,
                "span": self.span,
                "row_length": self.length,
            },
            group_size=max(self.team, 16) if sampled(self.teams) * self.team < 1024 else 64,
            work=64 * math.prod(self.shape),
            iterations=3 * _MAX_STEPS,
        )
        launch.cover(self.teams * self.team)
        return launch
