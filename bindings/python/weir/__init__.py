# SPDX-License-Identifier: MIT
"""Run models and kernels on any Vulkan GPU, on this machine or on a remote board.

The common call is synchronous, and the stream call is asynchronous.
"""

from weir._core import (
    Buffer,
    Device,
    Fence,
    Graph,
    Instance,
    Kernel,
    Plan,
    Run,
    Stream,
    Timer,
    devices,
)
from weir._core import __version__ as __version__
from weir._errors import (
    Cancelled,
    DeviceLost,
    Error,
    ImportFailed,
    InvalidArgument,
    NotFound,
    Timeout,
    Unsupported,
)
from weir._info import DeviceInfo, Dimension, MemoryInfo, Port
from weir._session import InferenceSession

__all__ = [
    "Buffer",
    "Cancelled",
    "Device",
    "DeviceInfo",
    "DeviceLost",
    "Dimension",
    "Error",
    "Fence",
    "Graph",
    "ImportFailed",
    "InferenceSession",
    "Instance",
    "InvalidArgument",
    "Kernel",
    "MemoryInfo",
    "NotFound",
    "Plan",
    "Port",
    "Run",
    "Stream",
    "Timeout",
    "Timer",
    "Unsupported",
    "devices",
]
