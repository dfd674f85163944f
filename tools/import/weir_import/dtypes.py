# SPDX-License-Identifier: MIT
"""Element types. The importer names them by their numpy types."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from .errors import Unsupported

DType = np.dtype[Any]
Array = NDArray[Any]

BOOL = np.dtype(np.bool_)
F16, F32, F64 = np.dtype("f2"), np.dtype("f4"), np.dtype("f8")
I8, I16, I32, I64 = np.dtype("i1"), np.dtype("i2"), np.dtype("i4"), np.dtype("i8")
U8, U16, U32, U64 = np.dtype("u1"), np.dtype("u2"), np.dtype("u4"), np.dtype("u8")
PLAN_TYPES = (BOOL, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64)


def from_onnx(element_type: int) -> DType:
    return onnx.helper.tensor_dtype_to_np_dtype(element_type)


BF16 = from_onnx(onnx.TensorProto.BFLOAT16)
I4, U4 = from_onnx(onnx.TensorProto.INT4), from_onnx(onnx.TensorProto.UINT4)
_CARRIERS: dict[DType, DType] = {BF16: F32, I4: I8, U4: U8}


def carrier(dtype: DType) -> DType:
    """The type of a plan that holds the values of @dtype."""
    if dtype in PLAN_TYPES:
        return dtype
    if dtype not in _CARRIERS:
        raise Unsupported(f"no kernel takes the type {'string' if dtype.kind == 'O' else dtype}")
    return _CARRIERS[dtype]


def plan_name(dtype: DType) -> str:
    return "bool" if dtype == BOOL else f"{dtype.kind}{8 * dtype.itemsize}"


def is_float(dtype: DType) -> bool:
    return carrier(dtype).kind == "f"


def bounds(dtype: DType) -> tuple[float, float]:
    """The lowest and the highest value."""
    if is_float(dtype):
        return -np.inf, np.inf
    if dtype in (BOOL, I4, U4):
        return (0, 1) if dtype == BOOL else (-8, 7) if dtype == I4 else (0, 15)
    return np.iinfo(dtype).min, np.iinfo(dtype).max
