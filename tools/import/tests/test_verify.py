# SPDX-License-Identifier: MIT
"""--verify passes right plans, and names the node that is wrong in others."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from weir_import.cli import main
from weir_import.expression import call, cast, where
from weir_import.ops import elementwise

CHAIN = """(float[4, 8] x) => (float[4, 8] y) {
    [first] a = Relu(x)  [second] b = Tanh(a)  [third] y = Add(b, x)
}"""


def verdict(bench, *options):
    status = main([str(bench.model), "-o", str(bench.output), "--verify", *map(str, options)])
    said = bench.capsys.readouterr()
    assert status == 0, said.err
    return said.out


def test_the_verdict_lists_what_was_tried(bench):
    bench.build(
        """(int64[6] at, uint32[5] n, float[3] x) => (float[6] y, uint32[5] m, float[3] z) {
            y = Gather(table, at)  m = Mul(n, n)  z = Abs(x)
        }""",
        table=bench.floats(200),
    )
    lines = verdict(bench).partition("verified against ONNX Runtime:\n")[2].splitlines()
    titles = ["seeded inputs", "'at' over 8 bits", "'n' over 32 bits", "floats of every size"]
    assert lines == [f"  {title}: agrees" for title in titles]


def test_the_first_wrong_node_is_named(bench, monkeypatch):
    monkeypatch.setitem(elementwise._FUNCTIONS, "Tanh", lambda x: call("sigmoid", x))
    bench.build(CHAIN)
    assert "the first node that differs is operator Tanh (node 'second')" in bench.refusal(
        "--verify"
    )
    assert not bench.output.exists()


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "int64", "uint64"])
def test_a_fault_at_the_end_of_a_range_is_found(bench, monkeypatch, dtype):
    limit = np.iinfo(dtype).max // 2
    monkeypatch.setitem(elementwise._FUNCTIONS, "BitwiseNot", lambda x: where(x > limit, x, ~x))
    bench.build(f"({dtype}[40] x) => ({dtype}[40] y) {{ y = BitwiseNot(x) }}", opset=18)
    assert "operator BitwiseNot" in bench.refusal("--verify")


def test_the_users_inputs_are_tried(bench, monkeypatch):
    def wrong_at_seven(x):
        return call("hyperbolic_tangent", x) + cast(x.equals(7), x.dtype)

    monkeypatch.setitem(elementwise._FUNCTIONS, "Tanh", wrong_at_seven)
    bench.build(CHAIN)
    file = bench.folder / "a=b.npy"
    np.save(file, np.asfortranarray(np.arange(32, dtype=">f4").reshape(4, 8) + 8))
    assert "the given inputs: agrees" in verdict(bench, "-i", f"x={file}")
    np.save(file, np.full((4, 8), 7, "f4"))
    assert "on the given inputs, 32 of the 32" in bench.refusal("--verify", "-i", f"x={file}")


def test_bad_inputs_are_named(bench):
    bench.build(CHAIN)
    file = bench.folder / "x.npy"
    np.save(file, np.zeros((4, 8)))
    assert "holds float64 [4, 8]" in bench.refusal("--verify", "-i", f"x={file}")
    assert "the model's inputs are x" in bench.refusal("--verify", "-i", f"z={file}")
    file.write_text("1, 2, 3")
    assert "x.npy is not a usable .npy file" in bench.refusal("--verify", "-i", f"x={file}")


@pytest.mark.parametrize("form", list(quantization.QuantFormat))
def test_a_model_that_onnx_runtime_quantised_is_small_and_agrees(bench, form):
    layers = " ".join(
        f"c{n} = Conv<pads = [1, 1, 1, 1]>(x{n}, w{n}) r{n} = Relu(c{n}) x{n + 1} = Add(r{n}, x{n})"
        for n in range(4)
    )
    weights = {f"w{n}": bench.floats(32, 32, 3, 3) / 20 for n in range(4)}
    bench.build(f"(float[1, 32, 9, 9] x0) => (float[1, 32, 9, 9] x4) {{ {layers} }}", **weights)

    class Samples(quantization.CalibrationDataReader):
        left = iter([{"x0": bench.floats(1, 32, 9, 9)}])

        def get_next(self):
            return next(self.left, None)

    unsigned = {"activation_type": quantization.QuantType.QUInt8}
    quantization.quantize_static(onnx.load(bench.model), bench.model, Samples(), form, **unsigned)
    assert "seeded inputs: " in verdict(bench)
    floats = sum(each.nbytes for each in weights.values())
    assert (bench.output / "weights.safetensors").stat().st_size < 0.3 * floats


def test_near_ties_are_no_fault(bench):
    bench.build(
        "(float[2000, 16] x) => (int64[2000, 1] y) { s = MatMul(x, w) y = ArgMax<axis = 1>(s) }",
        w=bench.floats(16, 1) + bench.floats(16, 40) / 300,
    )
    assert "seeded inputs: each of 2 nodes agrees" in verdict(bench, "--fp16")


def test_ports_may_have_equals_in_their_names(bench):
    bench.build("(float[4] a, float[4] b) => (float[4] y) { y = Sub(a, b) }")
    model = onnx.load(bench.model)
    (node,) = model.graph.node
    model.graph.input[1].name = node.input[1] = "a=b"
    model.graph.output[0].name = node.output[0] = "y=a-b"
    onnx.save(model, bench.model)
    assert "y=a-b" in verdict(bench)
