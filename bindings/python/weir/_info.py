# SPDX-License-Identifier: MIT
"""Descriptions of devices and plans, and the names of libweir's numbers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

# Each in the order of its enum.
_DEVICE_TYPES = "other", "integrated", "discrete", "virtual", "software", "host"
_FEATURES = (
    "kernels",
    "device_clock",
    "unified_memory",
    "remote",
    "float16",
    "float64",
    "int8",
    "int16",
    "int64",
    "storage8",
    "storage16",
    "int64_atomics",
    "integer_dot",
    "subgroup_size",
    "dma_buf_import",
    "dma_buf_export",
    "sync_file_export",
    "indirect_launch",
    "wrap",
    "full_subgroups",
    "cooperative_matrix",
)
FALLBACKS = "software", "host_clock", "no_uring", "staged", "buffered", "weak_bounds"
DIMENSION_KINDS = "given", "derived", "result"
# ONNX's name and numpy's. numpy has no bfloat16, so it gets two raw bytes, as in a .npy file.
_TYPES = {
    1: ("float16", "float16"),
    2: ("bfloat16", "V2"),
    3: ("float", "float32"),
    4: ("double", "float64"),
    5: ("int8", "int8"),
    6: ("int16", "int16"),
    7: ("int32", "int32"),
    8: ("int64", "int64"),
    9: ("uint8", "uint8"),
    10: ("uint16", "uint16"),
    11: ("uint32", "uint32"),
    12: ("uint64", "uint64"),
    13: ("bool", "bool"),
}


@dataclass(frozen=True)
class DeviceInfo:
    """A device's features and limits, named as in `weir info --json`."""

    name: str
    model: str
    driver: str
    type: str
    n_queues: int
    features: frozenset[str]
    memory_size: int
    max_buffer_size: int
    max_storage_size: int
    max_uniform_size: int
    storage_alignment: int
    uniform_alignment: int
    max_storage_bindings: int
    max_uniform_bindings: int
    max_params_size: int
    max_shared_size: int
    max_groups: tuple[int, int, int]
    max_group_size: tuple[int, int, int]
    max_group_invocations: int
    subgroup_size: int
    min_subgroup_size: int
    max_subgroup_size: int
    subgroup_operations: int
    spirv_version: str
    vendor_id: int
    device_id: int
    driver_id: int


@dataclass(frozen=True)
class MemoryInfo:
    buffers: int  # how many exist, those that only queued work holds included
    used: int  # the sum of their sizes
    reserved: int  # bytes taken from the driver
    available: int  # bytes that can still be taken
    estimated: bool  # the driver has no budget, so that is weir's estimate


@dataclass(frozen=True)
class Dimension:
    """A named size. The caller gives it, it is derived from others, or a run computes it."""

    min: int
    max: int
    kind: Literal["given", "derived", "result"]


@dataclass(frozen=True)
class Port:
    """An input, an output or a state buffer. The first three members are ONNX Runtime's."""

    name: str
    type: str  # "tensor(float)"
    shape: list[int | str]  # a size that varies is an expression of dimensions
    dtype: np.dtype[Any]
    max_shape: list[int]


def device_info(members: dict[str, Any]) -> DeviceInfo:
    """From those of struct weir_device_info."""
    del members["size"]
    for name in "name", "model", "driver":
        members[name] = members[name].decode(errors="replace")
    for name in "max_groups", "max_group_size":
        members[name] = tuple(members[name])
    kind, bits, version = members["type"], members["features"], members["spirv_version"]
    members["type"] = _DEVICE_TYPES[kind if kind < len(_DEVICE_TYPES) else 0]
    members["features"] = frozenset(name for n, name in enumerate(_FEATURES) if bits >> n & 1)
    members["spirv_version"] = f"{version >> 16 & 0xFF}.{version >> 8 & 0xFF}"
    return DeviceInfo(**members)


def dtype(number: int) -> np.dtype[Any]:
    return np.dtype(_TYPES[number][1])


def port(name: str, number: int, shape: list[int | str], max_shape: list[int]) -> Port:
    return Port(name, f"tensor({_TYPES[number][0]})", shape, dtype(number), max_shape)
