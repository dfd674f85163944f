# SPDX-License-Identifier: MIT
"""
Has a Gather read its table from a product's weights, if those hold the same numbers. A language
model's embeddings are then stored once, however its exporter tied them to the last layer.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..dtypes import F16, F32, I8, U8, DType
from ..launch import Launch, Operand
from ..ops.packing import panel_quads
from ..tensor import QUAD, Storage, Tensor, dense, divide_up

_ELEMENTS: dict[int | str, DType] = {32: F32, 16: F16, 8: I8, 4: U8}


def _tables(product: Launch) -> Iterator[Tensor]:
    """Its constants, each with two axes that count the columns and two for a column's values."""
    words, columns = product.inputs["w"].tensor.storage.data, int(product.sizes["columns"])
    assert words is not None
    values = words.view(_ELEMENTS[product.defines["WEIGHT_BITS"]])
    width = QUAD * panel_quads(columns)
    panels, per_word = divide_up(columns, width), words.itemsize // values.itemsize
    shape = panels, words.size // (panels * width), width, per_word
    storage = Storage(values.dtype, values.size, values)
    yield dense(storage, values.dtype, shape).permute((0, 2, 1, 3))
    for name in "scale", "shift":
        if name in product.inputs and product.inputs[name].tensor.rank == 2:
            yield product.inputs[name].tensor.move(0, 1).insert(0).insert(2)


def _holds(table: Tensor, wanted: Tensor) -> bool:
    rows, columns = map(int, wanted.shape)
    if table.storage.dtype != wanted.storage.dtype or table.count < wanted.count:
        return False

    def same(count: int) -> bool:
        values = table.array[: divide_up(count, table.shape[1])]
        values = values.reshape(-1, table.shape[2] * table.shape[3])[:count, :columns]
        return np.array_equal(values, wanted.array[:count], equal_nan=True)

    return same(1) and same(rows)


def tie_tables(launches: list[Launch]) -> None:
    products = [each for each in launches if each.defines.get("PACKED")]
    for gather in (each for each in launches if each.kernel == "gather"):
        x, ranks = gather.inputs["x"].tensor, gather.inputs["x"].ranks
        if not x.compact().is_constant or ranks[1:] != (1, 1) or any(x.strides[:-2]):
            continue
        wanted = replace(x, shape=x.shape[-2:], strides=x.strides[-2:])
        alike = (each for each in products if each.sizes["columns"] == wanted.shape[0])
        tables = (table for each in alike for table in _tables(each))
        if table := next((table for table in tables if _holds(table, wanted)), None):
            shape, strides = x.shape[:-2] + table.shape, (0,) * ranks[0] + table.strides
            tied = Tensor(table.storage, x.dtype, shape, strides, table.offset)
            gather.inputs["x"] = Operand(tied, (ranks[0], 2, 2), gather.inputs["x"].width)
