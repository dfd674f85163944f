# SPDX-License-Identifier: MIT
"""Importing this makes TVM's target and device "webgpu" compile for weir, and run on it."""

import ctypes
import os
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import tvm

from . import kernels

__all__ = ["copy_async", "device", "target"]

ctypes.CDLL(str(Path(__file__).with_name(f"_native{EXTENSION_SUFFIXES[0]}")))
kernels.register()

_open = tvm.get_global_func("weir.open")
_copy_async = tvm.get_global_func("weir.copy_async")


def device(name: str = "", key: str | os.PathLike[str] = "") -> tvm.runtime.Device:
    """
    The weir device @name, or else $WEIR_DEVICE or the best one. @key is the key file for tcp://.
    A name gives the same device each time, until that is lost.
    """
    return tvm.device("webgpu", _open(name, os.fspath(key)))


def target(on: tvm.runtime.Device | None = None, host: str = "llvm") -> tvm.target.Target:
    """A target within the limits of the device @on, or else of every Vulkan device."""
    threads, shared = 128, 16384
    if on is not None:
        # TVM's schedules may put all of a group's threads along x.
        threads = min(on.max_threads_per_block, on.max_thread_dimensions[0], 256)
        shared = on.max_shared_memory_per_block
    limits = {"max_num_threads": threads, "max_shared_memory_per_block": shared}
    return tvm.target.Target({"kind": "webgpu", **limits}, host=host)


def copy_async(source: tvm.runtime.Tensor, target: tvm.runtime.Tensor, stream: int) -> None:
    """Queues a copy on @stream, and keeps both tensors alive until it has ended."""
    _copy_async(source, target, stream)
