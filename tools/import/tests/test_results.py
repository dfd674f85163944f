# SPDX-License-Identifier: MIT
"""Imported graphs give ONNX Runtime's results."""

import json
import re

import numpy as np
import onnx
import pytest
from weir_import.device import weir
from weir_import.fallback.spirv import reflect
from weir_import.ops import operators

ATTENTION = """(int64[batch, tokens] ids, int64[batch, tokens] mask) => (float[batch, tokens, 64] y)
{
    x = Gather(table, ids)
    q = MatMul(x, wq)
    k = Transpose<perm = [0, 2, 1]>(x)
    scores = MatMul(q, k)
    rows = Unsqueeze(mask, middle)
    bias = Cast<to = 1>(rows)
    masked = Add(scores, bias)
    p = Softmax<axis = -1>(masked)
    mixed = MatMul(p, x)
    y = LayerNormalization(mixed, gain)
}"""


def scratch(plan):
    return sum(buffer.get("bytes", 0) for buffer in plan["buffers"].values())


def test_convolutions_both_ways(bench):
    bench.build(
        """(float[1, 3, 18, 18] x) => (float[1, 5] y) {
            a = Conv<pads = [1, 1, 1, 1]>(x, w, b)
            pooled = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(a)
            c = Conv<group = 8>(pooled, depthwise)
            mean = GlobalAveragePool(c)
            flat = Flatten(mean)
            y = Gemm<transB = 1>(flat, dense)
        }""",
        w=bench.floats(8, 3, 3, 3),
        b=bench.floats(8) - 20,  # negative, so that padding with zeros would show
        depthwise=bench.floats(8, 1, 3, 3),
        dense=bench.floats(5, 8),
    )
    for options in ([], ["--direct-convolutions"]):
        bench.plan(*options)
        bench.compare({"x": bench.floats(1, 3, 18, 18)}, 1e-3)


def test_direct_convolutions_take_less_memory(bench):
    bench.build(
        "(float[1, 64, 34, 34] x) => (float[1, 64, 32, 32] y) { y = Conv(x, w) }",
        w=bench.floats(64, 64, 3, 3) / 24,
    )
    sizes = []
    for options in ([], ["--direct-convolutions"]):
        sizes.append(scratch(bench.plan(*options)))
        bench.compare({"x": bench.floats(1, 64, 34, 34)})
    assert sizes[1] < sizes[0]


def test_shapes_that_no_tile_divides(bench):
    bench.build(
        """(float[2, 6, 7, 9] x, float[1, 6, 11] line, float[7, 5] m) => (
            float[2, 6, 7, 9] depthwise, float[1, 6, 9] depthwise1d, float[2, 12, 5, 7] doubled,
            float[2, 4, 5, 7] grouped, float[2, 5, 3, 4] strided, float[2, 3, 15, 19] up,
            float[2, 6, 5, 7] mean, float[7, 6, 2] sums, float[7, 7] product,
            float[2, 6, 14, 18] large) {
            depthwise = Conv<group = 6, pads = [1, 1, 1, 1]>(x, w1)
            depthwise1d = Conv<group = 6>(line, w2)
            doubled = Conv<group = 6>(x, w3)
            grouped = Conv<group = 2>(x, w4)
            strided = Conv<strides = [2, 2]>(x, w5)
            up = ConvTranspose<strides = [2, 2]>(x, w6)
            mean = AveragePool<kernel_shape = [3, 3]>(x)
            s = ReduceMax<axes = [3], keepdims = 0>(x)
            sums = Transpose(s)
            p = MatMul(m, w7)
            e = Erf(p)
            product = Transpose(e)
            large = Resize(x, , scales)
        }""",
        w1=bench.floats(6, 1, 3, 3),
        w2=bench.floats(6, 1, 3),
        w3=bench.floats(12, 1, 3, 3),
        w4=bench.floats(4, 3, 3, 3),
        w5=bench.floats(5, 6, 3, 3),
        w6=bench.floats(6, 3, 3, 3),
        w7=bench.floats(5, 7),
        scales=np.float32([1, 1, 2, 2]),
    )
    bench.plan()
    bench.compare(
        {"x": bench.floats(2, 6, 7, 9), "line": bench.floats(1, 6, 11), "m": bench.floats(7, 5)}
    )


def test_verify_accepts_right_results_and_refuses_wrong_ones(bench):
    bench.build(
        """(int64[8] a, float[8] x) => (int64[8] b, float[8] y) {
            y = Exp(x)
            c = Mul(a, k)
            b = Mul(c, k)
        }""",
        k=2**20,
    )
    module = bench.folder / "model.vmfb"
    options = ["--verify", "--iree-module", module]
    assert "values of 'b' differ" in bench.refusal(*options)  # it overflows 32 bits
    assert not bench.output.exists()
    assert not module.exists()
    plan = bench.plan(*options, *bench.limits())
    for kernel in plan["kernels"].values():
        assert (bench.output / kernel["spirv"]).read_bytes() in module.read_bytes()


@pytest.mark.parametrize("fitted", [False, True], ids=["any-device", "this-device"])
def test_attention_with_dynamic_shapes(bench, fitted):
    bench.build(
        ATTENTION,
        table=bench.floats(50, 64),
        wq=bench.floats(64, 64) / 64,
        gain=bench.floats(64),
        middle=[1],
    )
    shapes = ["--shape", "batch=2", "--shape", "tokens=32"] if fitted else ["--shape", "ids=2x32"]
    plan = bench.plan(*shapes, *(bench.limits() if fitted else ()))
    assert plan["buffers"]["mask"] == {"role": "input", "dtype": "i64", "shape": [2, 32]}
    assert any("subgroup_size" in kernel for kernel in plan["kernels"].values()) == fitted
    integers = bench.random.integers
    bench.compare({"ids": integers(-50, 50, (2, 32)), "mask": integers(-3, 1, (2, 32))})


def test_int64_keeps_its_type_and_sign_without_int64(bench):
    bench.build(
        """(int64[5] a, float[3, 7] x) => (int64[5] minus, int64[3] best) {
            minus = Sub(zero, a)
            best = ArgMax<axis = 1, keepdims = 0>(x)
        }""",
        zero=0,
    )
    assert bench.attempt() == (0, "")
    bench.compare({"a": np.array([0, 1, -1, 2**63 - 1, -(2**40)]), "x": bench.floats(3, 7)})

    status, messages = bench.attempt("--iree-module", bench.folder / "model.vmfb")
    assert status == 0
    assert "must fit in 32 bits" in messages
    bench.compare({"a": np.array([0, 1, -1, 2**31 - 1, -(2**30)]), "x": bench.floats(3, 7)})


def test_f16_and_u64_need_no_device_features(bench):
    bench.build(
        "(float16[3] h, uint64[3] u) => (float16[3] n, uint64[3] s) { n = Neg(h) s = Add(u, u) }"
    )
    bench.plan()
    assert not any(reflect(path.read_bytes()).features for path in bench.output.rglob("*.spv"))
    bench.compare({"h": np.float16([1, -65504, 6e-8]), "u": np.uint64([1, 2**63 + 5, 2**32])}, 0)


def test_two_bindings_are_enough_for_a_sum(bench):
    bench.build("(float[5] a, float[5] b) => (float[5] y) { y = Add(a, b) }")
    plan = bench.plan(*bench.limits(max_storage_bindings=2))
    assert max(len(step.get("bind", ())) for step in plan["steps"]) == 2
    bench.compare({"a": bench.floats(5), "b": bench.floats(5)})


def test_a_node_of_irees_among_our_own(bench, monkeypatch):
    monkeypatch.delitem(operators(), "Det")
    bench.build(
        """(float[3, 3, 5] x) => (float[5] y) {
            t = Transpose<perm = [2, 0, 1]>(x)
            [volume] d = Det(t)
            y = Softmax(d)
        }"""
    )
    status, messages = bench.attempt()
    assert status == 0
    assert messages == (
        "weir-import: operator Det (node 'volume') has no kernel in weir, and runs on IREE's\n"
    )
    last = json.loads((bench.output / "plan.nodes.json").read_text())["steps"][-1]
    assert last["kernel"].startswith("softmax")
    bench.compare({"x": bench.floats(3, 3, 5)})


def test_a_profile_names_the_nodes_of_each_step(bench):
    bench.build(
        """(float[4, 4] x) => (float[4, 4] y) {
            [product] p = MatMul(x, x)
            [rectifier] r = Relu(p)
            [shares] y = Softmax(r)
        }"""
    )
    bench.plan()
    steps = json.loads((bench.output / "plan.nodes.json").read_text())["steps"]
    assert [step["nodes"] for step in steps] == [["product", "rectifier"], ["shares"]]
    profile = weir("bench", "--profile", str(bench.output / "plan.json"))
    assert re.search(r"matmul.*product", profile)
    assert re.search(r"softmax.*shares", profile)


def test_wide_and_narrow_types_where_the_device_has_them(bench):
    bench.build(
        """(int64[3] a, float16[3] h, double[3] d) => (int64[3] aa, float16[3] hh, double[3] dd) {
            aa = Add(a, a)
            hh = Add(h, h)
            dd = Add(d, d)
        }"""
    )
    bench.plan(*bench.limits())
    values = np.array([1 + 1e-12, -2, 3])
    bench.compare({"a": np.array([2**40, -(2**50), 1]), "h": np.float16(values), "d": values}, 0)


@pytest.mark.parametrize("inner", ["float16", "double"])
def test_other_floats_are_computed_as_f32_without_limits(bench, inner):
    element = getattr(onnx.TensorProto, inner.upper())
    bench.build(
        f"""(float[4, 8] x) => (float[4, 8] y) {{
            a = Cast<to = {element}>(x)
            b = MatMul(a, w)
            y = Cast<to = 1>(b)
        }}""",
        w=bench.floats(8, 8).astype(inner),
    )
    status, messages = bench.attempt()
    assert status == 0, messages
    assert ("f64 values are computed as f32" in messages) == (inner == "double")
    assert {reflect(path.read_bytes()).features for path in bench.output.rglob("*.spv")} == {
        frozenset()
    }
    bench.compare({"x": bench.floats(4, 8)}, 1e-2 if inner == "float16" else 1e-5)


def test_bytes_that_end_within_a_word(bench):
    bench.build(
        """(uint8[7] x, int16[3] s) => (bool[7] large, float[7] wide, int16[3] square) {
            square = Mul(s, s)
            wide = Cast<to = 1>(x)
            large = Greater(wide, limit)
        }""",
        limit=np.float32(100),
    )
    bench.plan()
    bench.compare({"x": np.uint8([0, 255, 7, 101, 100, 3, 200]), "s": np.int16([-181, 0, 20])})


def test_outputs_that_no_kernel_writes(bench):
    bench.build(
        """(float[2, 3] x, float s, float[2] unused)
            => (float[6] same, float[4] fixed, float[4, 3] twice, float t, float again) {
            same = Reshape(x, flat)
            fixed = Identity(w)
            twice = Concat<axis = 0>(x, x)
            t = Exp(s)
            again = Identity(t)
        }""",
        flat=[6],
        w=bench.floats(4),
    )
    bench.plan()
    bench.compare({"x": bench.floats(2, 3), "s": bench.floats(), "unused": bench.floats(2)})


def test_padding_with_a_value_of_several_bytes(bench):
    bench.build(
        "(float[3, 5] x) => (float[153, 106] y) { y = Pad(x, pads, value) }",
        pads=[100, 1, 50, 100],
        value=np.float32(1.25),
    )
    bench.plan()
    bench.compare({"x": bench.floats(3, 5)})


def test_scratch_is_reused_and_fits_small_limits(bench):
    layers, activation = 12, 64 * 64 * 4
    body = "\n".join(f"m{n} = MatMul(x{n}, w{n}) x{n + 1} = Tanh(m{n})" for n in range(layers))
    weights = {f"w{n}": bench.floats(64, 64) / 8 for n in range(layers)}
    bench.build(f"(float[64, 64] x0) => (float[64, 64] x{layers}) {{ {body} }}", **weights)
    plan = bench.plan(*bench.limits(max_storage_size=4 * activation, storage_alignment=1024))

    assert scratch(plan) <= 3 * activation
    for step in plan["steps"]:
        for piece in step["bind"]:
            assert piece["bytes"] <= 4 * activation
            assert piece["offset"] % 1024 == 0
    bench.compare({"x0": bench.floats(64, 64)})


def test_old_opset_external_weights_and_awkward_names(bench):
    bench.build(
        "(float[2, 300] x, float[300] w) => (float[2, 300] y) { y = Mul(x, w) }",
        opset=9,
        w=bench.floats(300),
    )
    model = onnx.load(bench.model)
    model.graph.name = "../a graph"
    model.graph.input[0].name = model.graph.node[0].input[0] = "weights.0"
    model.graph.output[0].name = model.graph.node[0].output[0] = 'résultat "1"/:0'
    onnx.save(model, bench.model, save_as_external_data=True, location="w.bin")
    bench.plan()
    bench.compare({"weights.0": bench.floats(2, 300)})


def test_a_new_plan_replaces_the_old_and_spares_other_files(bench):
    bench.build("(float[4, 4] x) => (float[4, 4] y) { y = MatMul(x, x) }")
    bench.plan()
    (bench.output / "labels.txt").write_text("mine")
    bench.build("(float[4] x) => (float[4] y) { y = Relu(x) }")
    plan = bench.plan()

    files = {str(p.relative_to(bench.output)) for p in bench.output.rglob("*") if p.is_file()}
    assert files == {
        "plan.json",
        "plan.nodes.json",
        "labels.txt",
        *(k["spirv"] for k in plan["kernels"].values()),
    }
    bench.compare({"x": bench.floats(4)})
