# SPDX-License-Identifier: MIT
"""Lays each constant out in the order and the precision in which its kernel reads it."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..builder import Builder
from ..dtypes import F16, F32, Array
from ..errors import ModelError
from ..launch import Formula, Launch, Operand
from ..tensor import QUAD, Storage, Tensor, constant

# Elements. Small tables of scales, frequencies and the like save nothing, and need their digits.
_WEIGHTS_HALVED_FROM, _TERMS_HALVED_FROM = 64, 4096


def _fits_half(values: Array) -> bool:
    largest = np.abs(values, where=np.isfinite(values), out=np.zeros_like(values)).max()
    return bool(largest == 0 or 1e-3 < largest <= np.finfo(F16).max)


def halved(builder: Builder, values: Array, least: int = _WEIGHTS_HALVED_FROM) -> Array:
    """What --fp16 makes of a constant."""
    halve = builder.options.fp16 and values.dtype == F32 and values.size >= least
    return values.astype(F16) if halve and _fits_half(values) else values


def _pack(builder: Builder, operand: Operand, halved_from: int) -> Tensor:
    tensor = operand.tensor
    with np.errstate(over="ignore"):
        values = tensor.compact().array.astype(builder.memory_type(tensor.dtype), copy=False)
    values = halved(builder, values, halved_from)
    row = values.shape[-1] if values.ndim else 1
    padded = operand.width == QUAD and operand.ranks[-1] == 1 and row > 1 and row % QUAD
    if padded:
        values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -row % QUAD)])
    builder.check_size(values.size, values.dtype)
    packed = constant(values).slice(-1, 0, row) if padded else constant(values)
    return replace(packed.broadcast(tensor.shape), dtype=tensor.dtype)


def _whole(builder: Builder, storage: Storage) -> Storage:
    """A constant of which the shapes choose a part keeps its order."""
    assert storage.data is not None
    builder.check_size(storage.count, storage.dtype)
    with np.errstate(over="ignore"):
        values = storage.data.astype(builder.memory_type(storage.dtype), copy=False)
    return constant(np.pad(values, (0, -values.size % QUAD))).storage


def pack_constants(launches: list[Launch], builder: Builder) -> None:
    def packed(operand: Operand, halved_from: int = _WEIGHTS_HALVED_FROM) -> Tensor:
        storage = operand.tensor.storage
        if storage.data is None:
            return operand.tensor
        if not operand.tensor.compact().is_constant:
            whole = builder.once(storage, partial(_whole, builder, storage))
            return replace(operand.tensor, storage=whole)
        return builder.once((operand, halved_from), partial(_pack, builder, operand, halved_from))

    def packed_for(formula: Formula, tensor: Tensor) -> Tensor:
        return packed(formula.operand(tensor), _TERMS_HALVED_FROM)

    for launch in launches:
        try:
            # Only now is it known which results ever reach memory.
            for tensor in launch.writes():
                builder.check_size(tensor.storage.count, tensor.storage.dtype)
            launch.inputs = {n: replace(o, tensor=packed(o)) for n, o in launch.inputs.items()}
            for formula in launch.formulas.values():
                formula.replace_tensors(partial(packed_for, formula))
        except ModelError as error:
            raise ModelError(f"node {', '.join(map(repr, launch.nodes))}: {error}") from error
