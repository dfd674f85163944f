# SPDX-License-Identifier: MIT
"""Builds models, runs them, and holds streams up."""

import ctypes
from contextlib import contextmanager

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import tvm
import weir_tvm
from tvm.relax.frontend.onnx import from_onnx

libweir = ctypes.CDLL("libweir.so.1")  # the one that weir_tvm has loaded


def floats(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def parse(graph, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> graph {graph}')
    for name, value in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def build(model, device=None):
    return tvm.compile(from_onnx(model), weir_tvm.target(device))


def run(executable, device, *inputs):
    machine = tvm.relax.VirtualMachine(executable, device)
    return machine["main"](*(tvm.runtime.tensor(each, device) for each in inputs)).numpy()


def expect(model, *inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    names = (each.name for each in session.get_inputs())
    return session.run(None, dict(zip(names, inputs, strict=True)))[0]


@contextmanager
def held(stream):
    """Nothing that is queued on @stream meanwhile can start.  TVM's handle is weir's."""
    fence = ctypes.c_void_p()
    assert libweir.weir_fence_create(ctypes.byref(fence)) == 0
    assert libweir.weir_stream_wait(ctypes.c_void_p(stream), fence) == 0
    try:
        yield
    finally:
        assert libweir.weir_fence_signal(fence, 0) == 0
        libweir.weir_fence_unref(fence)


@contextmanager
def current(device, stream):
    device.set_raw_stream(stream)
    try:
        yield
    finally:
        device.set_raw_stream(0)
