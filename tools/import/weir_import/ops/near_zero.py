# SPDX-License-Identifier: MIT
"""Log1p and Expm1, which keep the digits of small arguments."""

from ..builder import Builder
from ..expression import call, where
from ..tensor import Tensor
from . import Node, operator

_FUNCTIONS = {"Expm1": "exp_minus_one", "Log1p": "log_one_plus"}


@operator(*_FUNCTIONS)
def near_zero(builder: Builder, node: Node) -> Tensor:
    # A zero keeps its sign.
    return builder.map(lambda x: where(x.equals(0), x, call(_FUNCTIONS[node.operator], x)), node[0])
