# SPDX-License-Identifier: MIT
"""Builds the C++ part, on the headers of TVM's wheels and the libweir that pkg-config finds."""

import shlex
import subprocess
from importlib.metadata import distribution

from setuptools import Extension, setup


def weir(option: str) -> list[str]:
    return shlex.split(subprocess.check_output(["pkg-config", option, "weir"], text=True))


tvm = distribution("apache-tvm").locate_file("tvm/include")
ffi = distribution("apache-tvm-ffi").locate_file("tvm_ffi/include")
flags = ["-std=c++17", "-g0", "-fvisibility=hidden", "-Wall", "-Wextra"]

# TVM's libraries are not linked: "import tvm" has loaded them for everyone.
setup(
    ext_modules=[
        Extension(
            "weir_tvm._native",
            ["src/device.cc", "src/module.cc"],
            depends=["src/devices.h", "src/pool.h"],
            extra_compile_args=[*flags, f"-isystem{tvm}", f"-isystem{ffi}", *weir("--cflags")],
            extra_link_args=weir("--libs"),
        )
    ]
)
