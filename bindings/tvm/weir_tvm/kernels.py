# SPDX-License-Identifier: MIT
"""Makes a weir module wherever TVM would make one for WebGPU."""

from collections.abc import Mapping
from typing import Any

import tvm

from .dtypes import check_types
from .repairs import mend_cumsum, mend_kernel, mend_source
from .tint import translate

# The letters of a signature; see module.cc.
_LETTERS = {
    "handle": "b",
    "int32": "i",
    "uint32": "i",
    "float32": "f",
    "blockIdx.x": "x",
    "blockIdx.y": "y",
    "threadIdx.x": "-",
    "threadIdx.y": "-",
    "threadIdx.z": "-",
}


def _signature(name: str, function: Any) -> str:
    arguments = [*map(str, function.arg_types), *function.launch_param_tags]
    kinds = [each for each in arguments if not each.startswith("paramWriteAccess:")]
    for kind in kinds:
        if kind not in _LETTERS:
            raise TypeError(f"weir cannot pass {kind} to the kernel {name}")
    return "".join(_LETTERS[kind] for kind in kinds)


def _create(
    shaders: Mapping[str, bytes], _format: str, functions: Mapping[str, Any], _sources: object
) -> tvm.runtime.Module:
    sources = {name: mend_source(bytes(wgsl).decode()) for name, wgsl in shaders.items()}
    table = {
        name: (translate(name, wgsl), _signature(name, functions[name]))
        for name, wgsl in sources.items()
    }
    return tvm.get_global_func("weir.create_module")(table, "\n".join(sources.values()))


def _refuse_wgsl(_saved: bytes) -> None:
    """Its kernels can no longer be checked or mended."""
    raise RuntimeError("this module was compiled for WebGPU: import weir_tvm, and compile it again")


def register() -> None:
    tvm.register_global_func("ffi.Module.load_from_bytes.webgpu", _refuse_wgsl)
    generate = tvm.get_global_func("target.build.webgpu", allow_missing=True)
    if generate is None:  # only TVM's runtime is loaded
        return

    def build(module: Any, target: Any) -> tvm.runtime.Module:
        for name, kernel in module.functions.items():
            check_types(name.name_hint, kernel)
        mended = {name: mend_kernel(kernel) for name, kernel in module.functions.items()}
        return generate(tvm.IRModule(mended, attrs=module.attrs), target)

    tvm.register_global_func("target.build.webgpu", build, override=True)
    tvm.register_global_func("ffi.Module.create.webgpu", _create)
    mend_cumsum()
