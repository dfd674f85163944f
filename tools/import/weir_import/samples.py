# SPDX-License-Identifier: MIT
"""Inputs to try a plan on: seeded ones, and the user's own."""

import math
import operator
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from .carried import symbols
from .dtypes import PLAN_TYPES, Array, DType, plan_name
from .errors import ModelError
from .model import Source, port_of
from .plan import Plan
from .shapes import spelt
from .size import fixed, substitute

_TYPES = {plan_name(dtype): dtype for dtype in PLAN_TYPES}
_SEARCHED = 128  # steps to each side, for a shape that a model takes

Signature = Mapping[str, tuple[DType, tuple[int, ...]]]


def dimensions_at(plan: Plan, fraction: float, given: Mapping[str, Array]) -> dict[str, int]:
    """
    Those that a caller sets: as in the @given inputs, or else so far up their ranges. If both ends
    are multiples of one number, as for images, then so is the value. It then moves to the nearest
    that meets the plan's requirements.
    """
    values = {}
    for name, each in plan.dimensions.items():
        if "value" not in each and "result" not in each:
            low, high = each["min"], each["max"]
            step = math.gcd(low, high) if low else 1
            middle = max(low, 1) * (high / max(low, 1)) ** fraction
            values[name] = round(middle / step) * step if fraction else low
    free = dict.fromkeys(values)
    for name, array in given.items():
        for size, actual in zip(plan.ports("input")[name]["shape"], array.shape, strict=True):
            if str(size) in values:
                values[str(size)] = actual
                free.pop(str(size), None)
    for name in free if plan.objections(values) else ():
        span = range(plan.dimensions[name]["min"], plan.dimensions[name]["max"] + 1)
        near = (values[name] + step * sign for step in range(_SEARCHED) for sign in (-1, 1))
        tried = (values | {name: value} for value in near if value in span)
        values = min(tried, key=plan.objections)
    return values


def signature(plan: Plan, dimensions: Mapping[str, int] | None = None) -> Signature:
    return {
        name: (_TYPES[p["dtype"]], fixed(substitute(n, dimensions or {}) for n in p["shape"]))
        for name, p in plan.ports("input").items()
    }


def integers(dtype: DType, shape: tuple[int, ...], bits: int) -> Array:
    """Of up to @bits bits with their sign. Each magnitude is as likely, and both ends occur."""
    random = np.random.default_rng(bits)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max)
    values = random.integers(low, high, shape, dtype, endpoint=True).ravel()
    shifts = random.integers(-bits, bits, values.size).clip(0).astype(dtype)
    values[:2], shifts[:2] = np.array([high, low], dtype)[: values.size], 0
    values = values >> (8 * dtype.itemsize - bits) >> shifts
    # Zero has its turn in the plain sample, and here it would only stop a division.
    return np.where(values == 0, 1, values).astype(dtype).reshape(shape)


def floats(dtype: DType, shape: tuple[int, ...]) -> Array:
    """Normal numbers of every exponent."""
    random, info = np.random.default_rng(0), np.finfo(dtype)
    mantissas = random.uniform(1, 1.99, shape) * random.choice([-1, 1], shape)
    return np.asarray(np.ldexp(mantissas, random.integers(info.minexp, info.maxexp, shape)), dtype)


def sample(inputs: Signature) -> dict[str, Array]:
    """Plain values, which nearly any model takes."""
    random = np.random.default_rng(0)

    def values(dtype: DType, shape: tuple[int, ...]) -> Array:
        if dtype.kind == "f":
            return np.asarray(random.standard_normal(shape), dtype)
        if dtype.kind in "iu" and dtype.itemsize == 1:
            return np.asarray(random.integers(256, size=shape)).astype(dtype)
        # Wide integers are mostly indices or masks, for which 0 and 1 are valid.
        return np.asarray(random.integers(2, size=shape), dtype)

    return {name: values(*each) for name, each in inputs.items()}


def read_inputs(arguments: Sequence[str], source: Source) -> dict[str, Array]:
    """@arguments are NAME=FILE, in which both may hold an equals sign."""
    inputs = {str(v.name): v for model in source.models.values() for v in model.graph.inputs}
    given = {}
    for argument in arguments:
        name = max((n for n in inputs if argument.startswith(f"{n}=")), key=len, default=None)
        if name is None:
            raise ModelError(f"--input {argument}: the model's inputs are {', '.join(inputs)}")
        if name in given:
            raise ModelError(f"--input gives {name!r} twice")
        file, port = Path(argument[len(name) + 1 :]), port_of(inputs[name])
        axes = zip(symbols(inputs[name]), fixed(port.shape), strict=True)
        shape = [source.ranges.get(symbol, range(size, size + 1)) for symbol, size in axes]
        try:
            with file.open("rb") as stream:
                values = np.lib.format.read_array(stream)
        except (ValueError, EOFError) as error:
            raise ModelError(f"{file} is not a usable .npy file: {error}") from error
        suits = values.ndim == len(shape) and all(map(operator.contains, shape, values.shape))
        if values.dtype.newbyteorder("=") != port.dtype or not suits:
            raise ModelError(
                f"{file} holds {values.dtype.name} {[*values.shape]}, "
                f"and {name!r} is {port.dtype} [{', '.join(map(spelt, shape))}]"
            )
        given[name] = values.astype(port.dtype, order="C")
    return given
