# SPDX-License-Identifier: MIT
"""
A random graph as it grows. ONNX Runtime computes each node as it is added, so every value's
shape and elements are known. moves.py has the ways in which it can grow.
"""

from dataclasses import dataclass
from random import Random

import numpy as np
import onnx
from harness import declare_outputs, expect, make_model
from table import random_values

OPSET = 21
MAX_COUNT = 40_000
MAX_FLOAT = 40  # beyond it, a softmax or a sine would magnify rounding past any useful tolerance


class Unfit(Exception):
    """The move does not suit the values at hand, and another is tried."""


def require(condition):
    if not condition:
        raise Unfit


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    array: np.ndarray
    # Whether it is free of rounding in every precision. Only then may a comparison depend on it.
    exact: bool

    shape = property(lambda self: self.array.shape)
    rank = property(lambda self: self.array.ndim)
    dtype = property(lambda self: self.array.dtype)
    is_float = property(lambda self: self.array.dtype.kind == "f")


class Graph:
    def __init__(self, seed, real):
        self.random, self.arrays = Random(seed), np.random.default_rng(seed)
        self.real = np.dtype(real)  # the type of its floats
        self.nodes, self.inputs, self.constants = [], {}, {}
        self.values = []  # that moves may go on from
        self.count = 0

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def between(self, low, high):
        return self.random.randint(low, high)

    def size(self):
        return self.pick(1, 2, 3, 4, 4, 5, 7, 8, 8, 9, 12, 13, 17)

    def axis(self, x):
        require(x.rank)
        return self.between(-x.rank, x.rank - 1)

    def _value(self, array, exact):
        self.count += 1
        return Value(f"v{self.count}", np.asarray(array), exact)

    def given(self, array, constant=True):
        value = self._value(array, True)
        (self.constants if constant else self.inputs)[value.name] = value.array
        return value

    def fresh(self, shape, dtype=None, scale=1, within=None, constant=0.5):
        """An input, or with the probability @constant a constant. Its floats fit in f16."""
        array = random_values(self.arrays, dtype or self.real, tuple(shape), within)
        if array.dtype.kind == "f":
            array = np.asarray(array * scale).astype("f2").astype(array.dtype)
        return self.given(array, self.chance(constant))

    def operand(self, shape, dtype):
        """Something that broadcasts to @shape; often a value that has other uses."""

        def fits(value):
            pairs = zip(value.shape[::-1], shape[::-1], strict=False)
            return value.rank <= len(shape) and all(size in (1, full) for size, full in pairs)

        known = [value for value in self.values if value.dtype == dtype and fits(value)]
        if known and self.chance(0.5):
            return self.pick(*known)
        sizes = [size if self.chance(0.7) else 1 for size in shape]
        return self.fresh(sizes[self.pick(0, 0, self.between(0, len(shape))) :], dtype)

    def add(self, operator, *inputs, outputs=1, exact=False, **attributes):
        """With @exact, the operator does not round. Inputs that are no values become constants."""
        inputs = [v if v is None or isinstance(v, Value) else self.given(v) for v in inputs]
        domain, _, name = operator.rpartition(".")
        names = [value.name if value else "" for value in inputs]
        results = [f"v{self.count + 1 + index}" for index in range(outputs)]
        node = onnx.helper.make_node(name, names, results, domain=domain, **attributes)
        arrays = {value.name: value.array for value in inputs if value}
        found = expect(make_model([node], arrays, {}, results, OPSET), arrays).values()
        for array in found:
            require(0 < array.size <= MAX_COUNT and array.ndim <= 6)
            require(array.dtype.kind != "f" or np.abs(array).max() <= MAX_FLOAT)
        exact = exact and all(value.exact for value in inputs if value)
        values = [self._value(array, exact or array.dtype.kind != "f") for array in found]
        self.nodes.append(node)
        return values if outputs > 1 else values[0]

    def grow(self, move):
        """Applies @move to a value, mostly the newest. Says whether it was fit."""
        x = self.values[-1] if self.chance(0.75) else self.pick(*self.values)
        before = len(self.nodes), dict(self.inputs), dict(self.constants)
        try:
            made = move(self, x)
        except Unfit:
            del self.nodes[before[0] :]
            self.inputs, self.constants = before[1:]
            return False
        self.values += made if isinstance(made, list) else [made]
        return True

    def finish(self):
        """The model, its inputs, and its outputs: the values that nothing uses, and a few more."""
        used = {name for node in self.nodes for name in node.input}
        expected = {
            value.name: value.array
            for value in self.values
            if value.name not in self.inputs and (value.name not in used or self.chance(0.1))
        }
        model = make_model(self.nodes, self.inputs, self.constants, expected, OPSET)
        declare_outputs(model, expected)
        return model, self.inputs, expected
