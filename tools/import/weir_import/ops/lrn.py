# SPDX-License-Identifier: MIT
"""LRN, which normalises each channel by its neighbours."""

from dataclasses import replace

import numpy as np

from ..builder import Builder
from ..errors import ModelError
from ..expression import Expression, cast, parameter
from ..tensor import Tensor, constant
from . import Node, operator
from .elementwise import raised
from .pad import pad_with
from .reduce import reduce_axes, widened


@operator("LRN")
def lrn(builder: Builder, node: Node) -> Tensor:
    x, size = node[0], node.get("size")
    if size < 1:
        raise ModelError(f"its size is {size}")
    padded = pad_with(
        builder, x, {1: ((size - 1) // 2, size // 2)}, constant(np.zeros((), x.dtype))
    )
    windows = replace(padded, shape=(size, *x.shape), strides=(padded.strides[1], *padded.strides))
    sums = reduce_axes(builder, "add", [0], lambda x: raised(widened(x), 2), windows)

    def normalised(total: Expression, value: Expression) -> Expression:
        scale = parameter(node.get("alpha", 1e-4) / size, total.dtype)
        divisor = raised(node.get("bias", 1) + scale * total, node.get("beta", 0.75))
        return cast(widened(value) / divisor, x.dtype)

    return builder.map(normalised, sums.select(0, 0), x)
