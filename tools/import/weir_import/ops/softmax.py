# SPDX-License-Identifier: MIT
"""Softmax and LogSoftmax."""

from ..builder import Builder, stored
from ..dtypes import I32
from ..expression import Expression, call, cast, where
from ..tensor import Tensor
from . import Node, operator
from .reduce import reduce_axes, same, widened
from .rows import Rows


def softmax(builder: Builder, x: Tensor, axis: int) -> Tensor:
    rows = Rows(builder, x, [axis])
    if rows.parts == 1 and not builder.is_double(x.dtype):
        y = builder.like(x, x.shape, x.dtype)
        launch = rows.launch("softmax", same, x)
        launch.formulas["result"] = stored(rows.arrange(y), rows.ranks)
        builder.launch(launch)
        return y

    def shifted(value: Expression, largest: Expression) -> Expression:
        return widened(value) - widened(largest)

    def normalised(value: Expression, largest: Expression, total: Expression) -> Expression:
        return cast(call("exp", shifted(value, largest)) / total, x.dtype)

    largest = reduce_axes(builder, "maximum", [axis], same, x)
    total = reduce_axes(
        builder, "add", [axis], lambda *both: call("exp", shifted(*both)), x, largest
    )
    return builder.map(normalised, x, largest, total)


def log_softmax(builder: Builder, x: Tensor, axis: int) -> Tensor:
    """The terms of 1 are counted apart, so that a near certainty keeps its digits."""

    def term(value: Expression, largest: Expression) -> Expression:
        return where(value.equals(largest), 0, call("exp", widened(value) - widened(largest)))

    def finish(value: Expression, top: Expression, rest: Expression, n: Expression) -> Expression:
        total = call("log_one_plus", rest + cast(n - 1, rest.dtype))
        return cast(widened(value) - widened(top) - total, x.dtype)

    largest = reduce_axes(builder, "maximum", [axis], same, x)
    rest = reduce_axes(builder, "add", [axis], term, x, largest)
    ones = reduce_axes(builder, "add", [axis], lambda a, b: cast(a.equals(b), I32), x, largest)
    return builder.map(finish, x, largest, rest, ones)


@operator("Softmax", "LogSoftmax")
def softmax_operator(builder: Builder, node: Node) -> Tensor:
    lower = log_softmax if node.operator == "LogSoftmax" else softmax
    return lower(builder, node[0], node.get("axis", -1))
