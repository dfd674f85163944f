# SPDX-License-Identifier: MIT
"""The routes through IREE: one node among weir's kernels, and the whole model."""

import numpy as np
import pytest
from weir_import import cli
from weir_import.fallback import compiler
from weir_import.ops import operators

DETERMINANT = """({0}[5, 3, 3] x) => ({0}[5] y) {{
    t = Transpose<perm = [0, 2, 1]>(x) a = Add(t, x) [volume] d = Det(a) y = Neg(d)
}}"""


@pytest.fixture(autouse=True)
def no_determinant(monkeypatch):
    monkeypatch.delitem(operators(), "Det")


def warnings(bench, *options):
    status, messages = bench.attempt(*options)
    assert status == 0, messages
    return messages


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"), [("float", "f4", 1e-4), ("float16", "f2", 2e-2)]
)
@pytest.mark.parametrize("features", [False, True])
def test_one_node(bench, name, dtype, tolerance, features):
    bench.build(DETERMINANT.format(name))
    messages = warnings(bench, *(bench.limits() if features else ()))
    assert "(node 'volume') has no kernel in weir" in messages and "unchecked" not in messages
    bench.compare({"x": bench.floats(5, 3, 3).astype(dtype)}, tolerance)


def test_a_function_of_f64(bench, monkeypatch):
    monkeypatch.delitem(operators(), "Exp")
    bench.build("(double[5, 3] x) => (double[5, 3] y) { a = Neg(x) y = Exp(a) }")
    assert "runs on IREE's" in warnings(bench, *bench.limits())
    bench.compare({"x": bench.floats(5, 3).astype("f8")}, 1e-5)


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("bool", np.array([True, False, True, True, False])),
        ("uint8", np.uint8([0, 127, 128, 255, 7])),
        ("int8", np.int8([0, 127, -128, -1, 7])),
        ("int64", np.int64([0, 2**31 - 1, -(2**31), -1, 7])),
        ("float16", np.float16([0, 65504, -1e-3, -1, 7])),
    ],
)
def test_types_at_a_boundary(bench, monkeypatch, name, values, features):
    """Few operators that IREE compiles take these types, so weir's own Concat is taken away."""
    monkeypatch.delitem(operators(), "Concat")
    bench.build(f"({name}[5] x) => ({name}[10] y) {{ y = Concat<axis = 0>(x, x) }}")
    assert "runs on IREE's" in warnings(bench, *(bench.limits() if features else ()))
    bench.compare({"x": values})


def test_wrong_kernels_are_refused(bench, monkeypatch):
    translate = compiler._translate

    def miscompile(model, path):
        next(each for each in model.graph.node if each.op_type == "Exp").op_type = "Tanh"
        translate(model, path)

    monkeypatch.setattr(compiler, "_translate", miscompile)
    monkeypatch.delitem(operators(), "Exp")
    bench.build("(float[5] x) => (float[5] y) { y = Exp(x) }")
    assert "wrong results" in bench.refusal()
    assert "wrong results" in bench.refusal("--iree-module", bench.folder / "model.vmfb")


def test_without_a_device_nodes_are_unchecked(bench, monkeypatch):
    monkeypatch.setenv("WEIR_DEVICE", "vulkan:99")
    bench.build(DETERMINANT.format("float"))
    assert "(node 'volume') are unchecked" in warnings(bench)


def test_without_glslang(bench, monkeypatch):
    monkeypatch.setattr(cli, "find_glslang", lambda: None)
    bench.build("(float[2, 8] x) => (float[2, 4] y) { y = MatMul(x, w) }", 11, w=bench.floats(8, 4))
    assert "glslang or spirv-opt is not installed" in warnings(bench)
    bench.compare({"x": bench.floats(2, 8)})


def test_launches_of_too_many_groups_are_split(bench):
    graph = "(float[1, 3, 33, 41] x) => (float[1, 16, 31, 39] y) { y = Conv(x, w) }"
    bench.build(graph, w=bench.floats(16, 3, 3, 3))
    limits = bench.limits(max_groups=[23, 2, 2])
    plan = bench.plan("--iree-module", bench.folder / "model.vmfb", *limits)
    assert max(step.get("groups", [0])[0] for step in plan["steps"]) == 23
    bench.compare({"x": bench.floats(1, 3, 33, 41)})


def test_kernels_of_too_many_bindings_share_them(bench):
    bench.build(
        """(float[2, 3, 4] x, int64[1, 1, 4] i, float[1, 1, 4] u) => (float[2, 3, 4] y) {
            y = ScatterElements<axis = 1>(x, i, u)
        }"""
    )
    bench.plan("--iree-module", bench.folder / "model.vmfb")
    places = np.int64([[[2, 0, 1, 1]]])
    bench.compare({"x": bench.floats(2, 3, 4), "i": places, "u": bench.floats(1, 1, 4)})


def test_a_compiler_that_hangs(bench, monkeypatch):
    tool = bench.folder / "hang"
    tool.write_text("#!/bin/sh\nexec sleep 100\n")
    tool.chmod(0o755)
    monkeypatch.setattr(compiler, "find_tool", lambda name: tool)
    monkeypatch.setattr(compiler, "PATIENCE", -1)
    bench.build(DETERMINANT.format("float"))
    message = bench.refusal()
    assert "node 'volume'" in message and "gave no answer" in message


def test_nodes_after_a_refused_one_are_judged(bench):
    bench.build(
        """(float[2, 4, 4] x) => (float[2, 4, 4] y) {
            [one] a = Pad<mode = "reflect">(x, far)
            [two] y = MatMul(a, w)
        }""",
        w=bench.floats(3, 4),
        far=[0, -5, 0, 0, 5, 0],
    )
    message = bench.refusal()
    assert "(node 'one'): its pads" in message and "(node 'two'): it is malf" in message
