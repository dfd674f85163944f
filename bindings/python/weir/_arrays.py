# SPDX-License-Identifier: MIT
"""Turns what users pass into numpy arrays whose bytes a device can take, or says why not."""

import math
import sys
from collections.abc import Mapping, Sequence
from operator import index as index
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]


class Shaped(Protocol):
    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> DType: ...


def describe(shape: Shape, dtype: DType) -> str:
    return f"{dtype}{list(shape)}"


def sizes(shape: int | Sequence[int]) -> Shape:
    given = tuple(map(index, shape if np.ndim(shape) else [shape]))  # type: ignore[arg-type]
    if min(given, default=0) < 0:
        raise ValueError(f"the shape {list(given)} has a negative size")
    return given


def layout(shape: int | Sequence[int], like: DTypeLike) -> tuple[Shape, DType, int]:
    """A buffer's shape, type and number of bytes."""
    shape, dtype = sizes(shape), np.dtype(like)
    if dtype.hasobject or dtype.subdtype or not dtype.itemsize or not dtype.isnative:
        raise TypeError(f"a buffer cannot have the type {dtype}")
    size = math.prod(shape) * dtype.itemsize
    if size >= 1 << 63:
        raise ValueError(f"{describe(shape, dtype)} is too large for any device")
    return shape, dtype, size


def recast(size: int, like: DTypeLike, shape: int | Sequence[int] | None) -> tuple[Shape, DType]:
    """Another shape and type for @size bytes."""
    if shape is None:
        shape = size // layout((), like)[2]
    shape, dtype, needed = layout(shape, like)
    if needed != size:
        raise ValueError(f"{describe(shape, dtype)} has {needed} bytes, and the buffer {size}")
    return shape, dtype


def part(shape: Shape, dtype: DType, key: int | slice) -> tuple[int, int, Shape]:
    """The offset, the number of bytes and the shape of an index or a slice of the first axis."""
    if not shape:
        raise IndexError("a buffer without axes cannot be indexed")
    rows, row_size = range(shape[0])[key], math.prod(shape[1:]) * dtype.itemsize
    if isinstance(rows, int):
        return rows * row_size, row_size, shape[1:]
    if rows.step != 1:
        raise ValueError("a buffer is dense, so a slice of it cannot have a step")
    return rows.start * row_size, len(rows) * row_size, (len(rows), *shape[1:])


def by_name(feed: object) -> dict[str, Any]:
    if not isinstance(feed, Mapping):
        raise TypeError(f"run() needs a dict of inputs, found {type(feed).__name__}")
    return dict(feed)


def view(source: Any, context: str = "") -> Array:
    """A numpy array in the memory of @source, which it keeps alive and in place."""
    if isinstance(source, np.ndarray):
        array = np.asarray(source)
    elif type(source).__module__ == "weir._core":
        raise TypeError("expected host memory: copy between buffers, or pass buffer.map()")
    elif hasattr(source, "__dlpack__"):
        array = np.from_dlpack(source)
    else:
        try:
            array = np.asarray(memoryview(source))
        except TypeError:
            expected, found = "an array, a DLPack tensor or bytes", type(source).__name__
            raise TypeError(f"{context}expected {expected}, found {found}") from None
    if array.dtype.hasobject:
        raise TypeError(f"{context}an array of Python objects cannot go to or from a device")
    return array


def _is_raw(source: object, array: Array) -> bool:
    """Bytes and their like have no type or shape of their own."""
    typed = isinstance(source, np.generic) or hasattr(source, "__dlpack__")
    return not typed and array.dtype == np.uint8 and array.ndim == 1


def check_type(found: DType, expected: DType, context: str = "") -> None:
    """Either byte order will do. ml_dtypes' bfloat16 stands for two raw bytes."""
    if found == expected or found.newbyteorder("=") == expected:
        return
    if found.name != "bfloat16" or expected != np.dtype("V2"):
        raise TypeError(f"{context}wrong type: found {found}, expected {expected}")


def check_like(found: Shaped, shape: Shape, dtype: DType) -> None:
    check_type(found.dtype, dtype)
    if found.shape != shape:
        raise ValueError(f"wrong shape: found {list(found.shape)}, expected {list(shape)}")


def in_place(array: Array, writable: bool) -> Array:
    """@array, if a device can use it where it is. A copy would miss what happens to it later."""
    if not array.flags.c_contiguous:
        raise ValueError("the array is not contiguous in C order: see numpy.ascontiguousarray()")
    if not array.dtype.isnative:
        raise ValueError(f"the array's type {array.dtype} is not in this machine's byte order")
    if writable and not array.flags.writeable:
        raise ValueError("the array is read-only")
    return array


def borrow(source: object, shape: Shape, dtype: DType, writable: bool) -> Array:
    """The memory of @source, for a queued copy to or from a buffer of this shape and type."""
    array = view(source)
    if not _is_raw(source, array):
        check_like(array, shape, dtype)
    return in_place(array, writable)


def _from_numbers(numbers: object, dtype: DType, context: str) -> Array:
    """Python's numbers have no width, so they take the one that is needed if they fit it."""
    given = np.asarray(numbers)
    if given.size and dtype.kind in "biu":
        exact = np.asarray(numbers, object)  # numpy makes floats of some large integers
        if not all(isinstance(number, int | np.integer | np.bool_) for number in exact.flat):
            raise TypeError(f"{context}expected integers, for {dtype}")
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if int(exact.min()) < low or int(exact.max()) > high:
            raise ValueError(f"{context}a number does not fit {dtype}")
        return exact.astype(dtype, order="C")
    if given.size and (dtype.kind not in "fc" or not np.can_cast(given.dtype, dtype, "same_kind")):
        raise TypeError(f"{context}wrong type: found {given.dtype}, expected {dtype}")
    with np.errstate(over="ignore"):
        rounded = given.astype(dtype, order="C")
    if given.size and (np.isinf(rounded) & np.isfinite(given)).any():
        raise ValueError(f"{context}a number does not fit {dtype}")
    return rounded


def convert(source: object, dtype: DType, context: str = "") -> Array:
    """The values of @source, dense and in this machine's byte order. Only numbers change type."""
    if isinstance(source, list | tuple | int | float) and not isinstance(source, np.generic):
        return _from_numbers(source, dtype, context)
    array = view(source, context)
    check_type(array.dtype, dtype, context)
    if array.dtype.name == "bfloat16":
        array = array.view(dtype)
    return array.astype(dtype, order="C", copy=False)


def dense(source: object, shape: Shape, dtype: DType) -> object:
    """@source or a copy of it, that borrow() will take if its type and shape are right."""
    if not isinstance(source, list | tuple | int | float):
        array = view(source)
        if _is_raw(source, array):
            return np.ascontiguousarray(array).data
    return convert(source, dtype)


def _scalar(value: object) -> bytes:
    if isinstance(value, bool | np.bool_):
        return np.uint32(value).tobytes()  # as in GLSL
    if isinstance(value, np.integer | np.floating):
        return value.tobytes()
    raise TypeError(f"{value!r} does not say what type the kernel has: write np.float32(1), say")


def constant(value: object) -> tuple[int, int]:
    """The size and the bits of a specialization constant."""
    data = _scalar(value)
    return len(data), int.from_bytes(data, sys.byteorder)


def pack(params: Any) -> bytes:
    """Push constants. Each scalar of a list goes at a multiple of its own size."""
    if not isinstance(params, list | tuple):
        array = view(params)
        return array.astype(array.dtype.newbyteorder("=")).tobytes()
    packed = b""
    for data in map(_scalar, params):
        packed += bytes(-len(packed) % len(data)) + data
    return packed
