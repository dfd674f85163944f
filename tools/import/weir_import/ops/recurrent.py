# SPDX-License-Identifier: MIT
"""RNN, GRU and LSTM. One product projects the whole input, and the steps are unrolled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..builder import Builder, Function
from ..dtypes import I32
from ..errors import ModelError
from ..expression import Expression, call, clamp, where
from ..size import most, shapes_agree
from ..tensor import Tensor, constant
from . import Node, operator
from .activation import ACTIVATIONS
from .concat import concatenate
from .control import MAX_TURNS
from .matmul import multiply
from .pad import pad_with

_FUNCTIONS: dict[str, Function] = ACTIVATIONS | {
    "Affine": lambda n, x: n.get("alpha", 1) * x + n.get("beta", 0),
    "ScaledTanh": lambda n, x: n.get("alpha", 1) * call("hyperbolic_tangent", n.get("beta", 1) * x),
    "Tanh": lambda n, x: call("hyperbolic_tangent", x),
}
# The activations that ONNX allows, and how many of alpha and beta each takes from the node's lists.
_PARAMETERS = (
    dict.fromkeys(["Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"], 0)
    | dict.fromkeys(["Elu", "LeakyRelu", "ThresholdedRelu"], 1)
    | dict.fromkeys(["Affine", "HardSigmoid", "ScaledTanh"], 2)
)


def _activations(node: Node, defaults: list[str]) -> Iterator[Function]:
    names = {name.lower(): name for name in _PARAMETERS}
    lists = {key: list(node.get(f"activation_{key}", [])) for key in ("alpha", "beta")}
    for given in node.get("activations") or defaults:
        if not (name := names.get(given.lower())):
            raise ModelError(f"{given!r} is not an activation that it can have")
        taken = {key: lists[key].pop(0) for key in [*lists][: _PARAMETERS[name]] if lists[key]}
        own = Node(name, node.opset, [], taken)
        yield lambda x, own=own: _FUNCTIONS[own.operator](own, x)


@dataclass
class _Cell:
    """One direction. Its steps take the projected input and the state, and give the next state."""

    builder: Builder
    node: Node
    activations: list[Function]
    weights: Tensor  # [hidden, gates * hidden]
    bias: Tensor | None  # of the product with those
    peepholes: Tensor | None

    def activate(self, index: int, x: Expression) -> Expression:
        limit = self.node.get("clip")
        return self.activations[index](clamp(x, -limit, limit) if limit else x)

    def gates(self, x: Tensor) -> list[Tensor]:
        size = self.weights.shape[0]
        return [x.slice(-1, start, size) for start in range(0, x.shape[-1], size)]

    def product(self, h: Tensor, first: int, gates: int) -> Tensor:
        start, size = first * self.weights.shape[0], gates * self.weights.shape[0]
        bias = self.bias.slice(0, start, size) if self.bias else None
        return multiply(self.builder, h, self.weights.slice(1, start, size), bias)

    def rnn(self, x: Tensor, h: Tensor) -> list[Tensor]:
        return [self.builder.map(lambda a, b: self.activate(0, a + b), self.product(h, 0, 1), x)]

    def gru(self, x: Tensor, h: Tensor) -> list[Tensor]:
        apply, size = self.builder.map, h.shape[-1]
        both = self.product(h, 0, 2), x.slice(-1, 0, 2 * size)
        update, reset = self.gates(apply(lambda a, b: self.activate(0, a + b), *both))
        if self.node.get("linear_before_reset"):
            past = apply(lambda a, b: a * b, self.product(h, 2, 1), reset)
        else:
            past = self.product(apply(lambda a, b: a * b, h, reset), 2, 1)
        new = apply(lambda a, b: self.activate(1, a + b), past, self.gates(x)[2])
        return [apply(lambda new, z, h: (1 - z) * new + z * h, new, update, h)]

    def lstm(self, x: Tensor, h: Tensor, c: Tensor) -> list[Tensor]:
        apply = self.builder.map
        i, o, f, g = self.gates(apply(lambda a, b: a + b, self.product(h, 0, 4), x))

        def peeping(gate: Tensor, index: int, c: Tensor) -> Tensor:
            if not self.peepholes:
                return gate
            return apply(
                lambda gate, p, c: gate + p * c, gate, self.gates(self.peepholes)[index], c
            )

        def next_cell(i: Expression, f: Expression, g: Expression, c: Expression) -> Expression:
            i = self.activate(0, i)
            f = 1 - i if self.node.get("input_forget") else self.activate(0, f)
            return f * c + i * self.activate(1, g)

        c = apply(next_cell, peeping(i, 0, c), peeping(f, 2, c), g, c)
        h = apply(lambda o, c: self.activate(0, o) * self.activations[2](c), peeping(o, 1, c), c)
        return [h, c]


# The step, the number of gates and of states, and the default activations.
_KINDS: dict[str, tuple[Callable[..., list[Tensor]], int, int, list[str]]] = {
    "RNN": (_Cell.rnn, 1, 1, ["Tanh"]),
    "GRU": (_Cell.gru, 3, 1, ["Sigmoid", "Tanh"]),
    "LSTM": (_Cell.lstm, 4, 2, ["Sigmoid", "Tanh", "Tanh"]),
}


def _unroll(
    cell: _Cell, x: Tensor, state: list[Tensor], lengths: Tensor | None, backwards: bool
) -> list[Tensor]:
    """The hidden state after each step, and then the last state. Each has an axis of direction."""
    builder, step = cell.builder, _KINDS[cell.node.operator][0]
    zero = constant(np.zeros((), x.dtype))

    def if_running(time: int, new: Tensor, otherwise: Tensor) -> Tensor:
        if not lengths or (lengths.is_constant and lengths.array.min() > time):
            return new
        now = constant(np.array(time, lengths.dtype))
        inputs = new, otherwise, now, lengths.insert(1)
        return builder.map(lambda a, b, now, end: where(now < end, a, b), *inputs)

    hidden = {}
    for time in range(x.shape[0])[:: -1 if backwards else 1]:
        new = step(cell, x.select(0, time), *state)
        hidden[time] = if_running(time, new[0], zero).insert(0)
        state = [if_running(time, *pair) for pair in zip(new, state, strict=True)]
    y = concatenate(builder, [hidden[time] for time in sorted(hidden)], 0)
    return [each.insert(-3) for each in (y, *(if_running(0, last, zero) for last in state))]


@operator(*_KINDS)
def recurrent(builder: Builder, node: Node) -> tuple[Tensor, ...]:
    _, gates, states, defaults = _KINDS[node.operator]
    ways = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
    directions, batch_first = ways[node.get("direction", "forward")], node.get("layout")
    x, w, r = node[0].move(0, 1) if batch_first else node[0], node[1], node[2]
    (length, batch, width), size, count = x.shape, r.shape[-1], len(directions)
    steps, lengths = most(length), node.optional(4)
    if not 0 < steps <= MAX_TURNS:
        raise ModelError(f"it has {steps:,} steps, and from 1 to {MAX_TURNS:,} can be unrolled")
    columns, state_shape = (
        gates * size,
        (batch, count, size) if batch_first else (count, batch, size),
    )
    shapes = [(count, columns, width), (count, columns, size), (count, 2 * columns), (batch,)]
    for index, shape in enumerate([*shapes, state_shape, state_shape, (count, 3 * size)], 1):
        if node.optional(index) and not shapes_agree(node[index].shape, shape):
            raise ModelError(f"its input {index} is {[*node[index].shape]}, and not {[*shape]}")

    if steps != length:  # all the steps are taken, and those past the end change nothing
        x = pad_with(builder, x, {0: (0, steps - length)}, constant(np.zeros((), x.dtype)))
        lengths = lengths or builder.known(np.array([length]), I32)

    activations, results = list(_activations(node, defaults * count)), []
    for way, backwards in enumerate(directions):
        biases = node[3].select(0, way).split(0, 2, columns) if node.optional(3) else None
        before, after = (biases.select(0, part) if biases else None for part in range(2))
        peepholes = node[7].select(0, way) if node.optional(7) else None
        own = activations[way * len(defaults) :]
        cell = _Cell(builder, node, own, r.select(0, way).move(0, 1), after, peepholes)
        zeros = constant(np.zeros((), x.dtype)).broadcast((batch, size))
        state = [
            node[index].select(1 if batch_first else 0, way) if node.optional(index) else zeros
            for index in range(5, 5 + states)
        ]
        projected = multiply(builder, x, w.select(0, way).move(0, 1), before)
        y, *last = _unroll(cell, projected, state, lengths, backwards)
        results.append([y.slice(0, 0, length), *last])
    joined = (concatenate(builder, parts, -3) for parts in zip(*results, strict=True))
    return tuple(each.move(-2, 0) if batch_first else each for each in joined)
