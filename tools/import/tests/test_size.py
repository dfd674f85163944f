# SPDX-License-Identifier: MIT
"""Seeded random expressions over dimensions give what Python's integers give, at every point."""

import itertools
import operator
from random import Random

import pytest
from weir_import.size import Varies, agree, always_fits, bounds, larger, smaller, substitute
from weir_import.space import Space

RANGES = {"a": range(9), "b": range(1, 7), "c": range(4, 9)}
POINTS = [dict(zip(RANGES, each, strict=True)) for each in itertools.product(*RANGES.values())]
STEPS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (operator.floordiv, operator.floordiv),
    (operator.mod, operator.mod),
    (larger, max),
    (smaller, min),
]


def expressions(seed, space):
    """Sizes, each with its value at all the points."""
    random = Random(seed)
    made = [(space.add(n, span), [p[n] for p in POINTS]) for n, span in RANGES.items()]
    while len(made) < 14:
        number = random.choice([-3, 1, 2, 3, 4, 6])
        (a, left), (b, right) = random.choices(
            [*made, *[(number, [number] * len(POINTS))] * 3], k=2
        )
        ours, plain = random.choice(STEPS)
        if plain in (operator.floordiv, operator.mod) and min(right) <= 0 <= max(right):
            continue
        values = list(map(plain, left, right))
        try:
            made += [(ours(a, b), values)] * (max(map(abs, values)) < 10_000)
        except Varies:  # a divisor that is not seen to keep its sign
            continue
    return made


@pytest.mark.parametrize("seed", range(25))
def test_values_text_and_bounds(seed):
    for size, values in expressions(seed, Space()):
        text = compile(str(size).replace("/", "//"), "size", "eval")
        assert [eval(text, dict(point)) for point in POINTS] == values, size
        assert [substitute(size, point) for point in POINTS[::23]] == values[::23], size
        low, high = bounds(size)
        assert low <= min(values) and max(values) <= high, size


@pytest.mark.parametrize("seed", range(25, 35))
def test_what_is_proven_holds_and_what_is_assumed_is_said(seed):
    space = Space()
    for (a, left), (b, right) in itertools.pairwise(expressions(seed, space)):
        assert not always_fits(a, b) or all(map(operator.le, left, right))
        space.assumed.clear()
        if not agree(a, b):
            assert not any(map(operator.eq, left, right))
        elif not space.assumed:
            assert left == right
