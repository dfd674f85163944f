# SPDX-License-Identifier: MIT
"""What Relax compiles, against ONNX Runtime."""

import shutil
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
import tvm
import weir_tvm
from support import build, current, expect, floats, held, parse, run

CNN = parse(
    """(float[1, 3, 16, 16] x) => (float[1, 10] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w, b)
        r = Relu(a)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(r)
        f = Flatten(p)
        m = MatMul(f, d)
        y = Softmax(m)
    }""",
    w=floats(8, 3, 3, 3) / 5,
    b=floats(8),
    d=floats(512, 10) / 20,
)
IMAGE = floats(1, 3, 16, 16, seed=2)
ADD = parse("(float[N] a, float[N] b) => (float[N] y) { y = Add(a, b) }")


@pytest.fixture(scope="module")
def cnn():
    return build(CNN)


@pytest.fixture(scope="module")
def add():
    return build(ADD)


def agrees(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)


def test_a_network(cnn, device):
    agrees(run(cnn, device, IMAGE), expect(CNN, IMAGE))


# The last needs more groups than a grid is wide.
@pytest.mark.parametrize("size", [0, 1, 1000, 128 * 65536 + 77])
def test_sizes_that_vary(add, device, size):
    a, b = floats(size), floats(size, seed=2)
    assert np.array_equal(run(add, device, a, b), a + b)


def test_a_folded_grid_runs_each_group_once(local):
    @tvm.script.tirx.prim_func(s_tir=True)
    def count(a: tvm.script.tirx.Buffer((65540,), "int32"), step: tvm.script.tirx.float32):
        for i in tvm.script.tirx.thread_binding(65537, thread="blockIdx.x"):
            a[i] = a[i] + tvm.script.tirx.Cast("int32", step * 2)

    counts = tvm.runtime.tensor(np.zeros(65540, np.int32), local)
    tvm.compile(count, weir_tvm.target(local))(counts, 1.5)
    assert counts.numpy().tolist() == [3] * 65537 + [0] * 3


@pytest.mark.parametrize("dtype", ["float16", "int32", "uint32"])
def test_the_other_types(local, dtype):
    model = parse(f"({dtype}[5, 7] a, {dtype}[7] b) => ({dtype}[5, 7] y) {{ y = Mul(a, b) }}")
    a, b = (abs(floats(*shape) * 50).astype(dtype) for shape in ((5, 7), (7,)))
    agrees(run(build(model, local), local, a, b), expect(model, a, b), 1e-3)


@pytest.mark.parametrize(
    "steps",
    [
        "i = IsInf(a) y = Cast<to = 1>(i)",
        "i = IsNaN(a) y = Cast<to = 1>(i)",
        "e = Equal(a, b) n = Not(e) y = Cast<to = 1>(n)",
    ],
)
def test_values_that_are_not_finite(local, steps):
    model = parse(f"(float[5] a, float[5] b) => (float[5] y) {{ {steps} }}")
    a, b = np.float32([1, np.inf, -np.inf, 3e38, np.nan]), np.ones(5, np.float32)
    agrees(run(build(model), local, a, b), expect(model, a, b))


@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize("step", ["Pow(a, b)", "Mod<fmod = 1>(a, b)"])
def test_operands_of_either_sign(local, dtype, step):
    model = parse(f"({dtype}[7, 1] a, {dtype}[7] b) => ({dtype}[7, 7] y) {{ y = {step} }}")
    a = np.array([[-3], [-1], [-0.5], [0], [0.25], [1], [2.5]], "f4" if dtype == "float" else "f2")
    b = np.array([-2, -1, 0.5, 0 if "Pow" in step else 4, 1, 2, 3], a.dtype)
    agrees(run(build(model), local, a, b), expect(model, a, b), 2e-3)


def test_functions_are_right_and_keep_a_nan(local):
    steps = "a = Atanh(x) r = Relu(x) e = Erf(x) m = Min(x, a) y = Concat<axis = 0>(a, r, e, m)"
    model, x = parse(f"(float[9] x) => (float[36] y) {{ {steps} }}"), np.tanh(floats(9))
    x[4] = np.nan
    agrees(run(build(model), local, x), expect(model, x), 1e-4)


def test_a_constant_keeps_every_digit(local):
    model = parse("(float[2] x) => (float[2] y) { y = Sub(x, k) }", k=np.float32(1234567.625))
    assert run(build(model), local, np.float32([1234567.875, 1234569])).tolist() == [0.25, 1.375]


def test_the_least_int32(local):
    model = parse("(int32[2, 3] x) => (int32[2, 1] y) { y = ReduceMax<axes = [1]>(x) }")
    x = np.int32([[-(2**31)] * 3, [-7, -2, -9]])
    agrees(run(build(model), local, x), expect(model, x), 0)


def test_cumsum_with_narrow_subgroups(local):
    model = parse("(float[3, N] x) => (float[3, N] y) { y = CumSum(x, a) }", a=np.int64(1))
    executable = build(model)
    for size in 1, 64, 129, 20000:
        x = np.round(floats(3, size) * 8)
        agrees(run(executable, local, x), expect(model, x))


def test_indices_may_come_from_a_tensor(local):
    relax, x, i = tvm.relax, floats(9, 4), np.array([8, 0, 3], np.int32)
    builder = relax.BlockBuilder()
    inputs = [relax.Var("v", relax.TensorType(v.shape, str(v.dtype))) for v in (x, i)]
    with builder.function("main", inputs):
        builder.emit_func_output(builder.emit(relax.op.take(*inputs, axis=0)))
    agrees(run(tvm.compile(builder.get(), weir_tvm.target()), local, x, i), x[i])


@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "int16", "uint16", "int64", "uint64", "bool", "bfloat16", "double"]
)
def test_a_tensor_of_another_type_is_refused_by_name(dtype):
    name = dtype.replace("double", "float64")
    with pytest.raises(TypeError, match=rf"cannot carry .*\b{name}\b.* the tensor x;"):
        build(parse(f"({dtype}[8] x) => (float[8] y) {{ y = Cast<to = 1>(x) }}"))


# TVM would compute the first in 32 bits, and overflow.
@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_such_a_type_within_a_kernel_is_refused_too(dtype):
    number = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    steps = f"w = Cast<to = {number}>(x) s = Mul(w, w) y = Cast<to = 1>(s)"
    with pytest.raises(TypeError, match=f"cannot carry {dtype}"):
        build(parse(f"(int32[8] x) => (float[8] y) {{ {steps} }}"))


def test_kernels_go_on_the_current_stream(add, device, stream):
    a = tvm.runtime.tensor(floats(100), device)
    machine = tvm.relax.VirtualMachine(add, device)
    kernel, result = machine.module.imports[0]["add"], tvm.runtime.tensor(0 * floats(100), device)
    with held(stream):
        with current(device, stream):
            kernel(a, a, result)
        assert not result.numpy().any()
    device.sync(stream)
    assert np.array_equal(result.numpy(), 2 * floats(100))


def test_memory_that_one_stream_still_needs_is_not_given_to_another(add, device, stream):
    main = tvm.relax.VirtualMachine(add, device)["main"]
    x = floats(100)
    a, b = tvm.runtime.tensor(x, device), tvm.runtime.tensor(-x, device)
    older = main(a, a)
    device.sync()
    with held(stream):
        with current(device, stream):
            result = main(main(a, a), older)
        del older
        others = [main(b, b) for _ in range(4)]
        device.sync()
    device.sync(stream)
    assert np.array_equal(result.numpy(), 4 * x)
    assert all(np.array_equal(each.numpy(), -2 * x) for each in others)


def test_a_tensor_on_the_wrong_device(add, local, remote):
    main = tvm.relax.VirtualMachine(add, local)["main"]
    here, there, host = (tvm.runtime.tensor(floats(4), each) for each in (local, remote, tvm.cpu()))
    for arguments in (here, there), (there, here), (there, there), (here, host), (host, host):
        with pytest.raises(ValueError, match=r"device_(id|type)|wrong device") as error:
            main(*arguments)
        print(error.value)
    assert np.array_equal(main(here, here).numpy(), 2 * floats(4))


def test_time_evaluator_takes_the_clock_of_the_device(device):
    """The function sleeps between two kernels, which only the host's clock would count."""
    relax, pause = tvm.relax, 0.4
    calls = []

    @tvm.register_global_func("test.sleep", override=True)
    def sleep(tensor):
        device.sync()
        time.sleep(pause * len(calls))  # not in the warm-up
        calls.append(1)
        return tensor

    builder, x = relax.BlockBuilder(), relax.Var("x", relax.TensorType((4096,), "float32"))
    with builder.function("main", [x]):
        y = builder.emit(relax.op.exp(x))
        y = builder.emit(relax.call_pure_packed("test.sleep", y, ty_args=y.ty))
        builder.emit_func_output(builder.emit(relax.op.add(y, y)))
    machine = relax.VirtualMachine(tvm.compile(builder.get(), weir_tvm.target()), device)
    evaluate = machine.time_evaluator("main", device, number=1, repeat=1)
    assert 0 < evaluate(tvm.runtime.tensor(floats(4096), device)).mean < pause
    assert len(calls) == 2


def test_a_saved_module_needs_neither_tint_nor_the_compiler(cnn, tmp_path):
    cnn.export_library(str(tmp_path / "cnn.so"))
    np.save(tmp_path / "x.npy", IMAGE)
    program = """if True:
        import os
        os.environ.update(PATH="/nonexistent", TVM_USE_RUNTIME_LIB="1")
        import numpy, tvm, weir_tvm
        from tvm.runtime.vm import VirtualMachine
        assert not tvm.get_global_func("target.build.webgpu", allow_missing=True)
        device = weir_tvm.device()
        main = VirtualMachine(tvm.runtime.load_module("./cnn.so"), device)["main"]
        numpy.save("y.npy", main(tvm.runtime.tensor(numpy.load("x.npy"), device)).numpy())
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    agrees(np.load(tmp_path / "y.npy"), expect(CNN, IMAGE))


def test_a_module_that_was_compiled_without_weir_is_refused(tmp_path):
    onnx.save(ADD, tmp_path / "add.onnx")
    program = """if True:
        import onnx, tvm
        from tvm.relax.frontend.onnx import from_onnx
        target = tvm.target.Target("webgpu", host="llvm")
        tvm.compile(from_onnx(onnx.load("add.onnx")), target).export_library("add.so")
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    with pytest.raises(RuntimeError, match="compile it again"):
        tvm.runtime.load_module(str(tmp_path / "add.so"))


def test_compiling_without_tint(monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    assert not shutil.which("tint")
    with pytest.raises(RuntimeError, match="needs tint"):
        build(ADD)
