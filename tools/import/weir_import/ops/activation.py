# SPDX-License-Identifier: MIT
"""Activation functions. Each takes the node, for its attributes, and then its inputs."""

import math

from ..builder import Builder, Function
from ..expression import Expression, call, clamp, maximum, minimum, where
from ..tensor import Tensor
from . import Node, operator
from .elementwise import absolute


def relu(x: Expression) -> Expression:
    return where(x < 0, 0, x)


def sigmoid(x: Expression) -> Expression:
    return call("sigmoid", x)


def softplus(x: Expression) -> Expression:
    return relu(x) + call("log_one_plus", call("exp", -absolute(x)))


def gelu(x: Expression, approximate: bool = False) -> Expression:
    if approximate:
        return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))
    return 0.5 * x * (1 + call("error_function", x * math.sqrt(0.5)))


def _elu(x: Expression, alpha: float, inner: float = 1) -> Expression:
    return where(x < 0, alpha * call("exp_minus_one", x / inner), x)


def _shrink(node: Node, x: Expression) -> Expression:
    bias, limit = node.get("bias", 0), node.get("lambd", 0.5)
    return where(x < -limit, x + bias, where(x > limit, x - bias, 0))


ACTIVATIONS: dict[str, Function] = {
    "Celu": lambda n, x: _elu(x, n.get("alpha", 1), n.get("alpha", 1)),
    "Elu": lambda n, x: _elu(x, n.get("alpha", 1)),
    "Gelu": lambda n, x: gelu(x, n.get("approximate") == "tanh"),
    "HardSigmoid": lambda n, x: clamp(n.get("alpha", 0.2) * x + n.get("beta", 0.5), 0, 1),
    "HardSwish": lambda n, x: x * clamp(x * (1 / 6) + 0.5, 0, 1),
    "LeakyRelu": lambda n, x: where(x < 0, n.get("alpha", 0.01) * x, x),
    "Mish": lambda n, x: x * call("hyperbolic_tangent", softplus(x)),
    "PRelu": lambda n, x, slope: where(x < 0, slope * x, x),
    "Relu": lambda n, x: relu(x),
    "Selu": lambda n, x: n.get("gamma", 1.05070102) * _elu(x, n.get("alpha", 1.67326319)),
    "Shrink": _shrink,
    "Sigmoid": lambda n, x: sigmoid(x),
    "Softplus": lambda n, x: softplus(x),
    "Softsign": lambda n, x: x / (1 + absolute(x)),
    "Swish": lambda n, x: x * sigmoid(n.get("alpha", 1) * x),
    "ThresholdedRelu": lambda n, x: where(x > n.get("alpha", 1), x, 0),
}


@operator(*ACTIVATIONS)
def activation(builder: Builder, node: Node) -> Tensor:
    if node.operator == "Shrink":
        builder.require_floats(node[0])
    return builder.map(lambda *values: ACTIVATIONS[node.operator](node, *values), *node.inputs)


@operator("Clip")
def clip(builder: Builder, node: Node) -> Tensor:
    y = node[0]
    for bound, function in (node.optional(1), maximum), (node.optional(2), minimum):
        y = builder.map(function, y, builder.reshape(bound, ())) if bound else y
    return y
