# SPDX-License-Identifier: MIT
"""Several models in one plan, where one hands its result to the next."""

import numpy as np
import onnx
import onnx.parser
import pytest
from harness import run_in_turn
from weir_import.builder import Builder
from weir_import.device import DeviceError, Run
from weir_import.importer import with_own_kernels
from weir_import.model import read_models
from weir_import.options import Options
from weir_import.shapes import parse_sizes
from weir_import.verify_state import verify_in_turn

RANDOM = np.random.default_rng(0)
DOUBLE = "(float[n, 4] x) => (float[n, 4] h) { h = Add(x, x) }"
NEGATE = "(float[n, 4] x) => (float[n, 4] h) { h = Neg(x) }"
SUM = """(float[?, 4] h, float[n, 4] q) => (float[n, 4] y) <int64[1] rows = {0}> {
    total = ReduceSum(h, rows) y = Add(total, q) }"""
EMBED = "(float[1, n, 4] x) => (float[1, n, 4] inputs_embeds) { inputs_embeds = Tanh(x) }"
DECODER = """(float[1, n, 4] inputs_embeds, float[1, past, 4] past_key)
    => (float[1, n, 4] logits, float[1, ?, 4] present_key) <int64[1] tokens = {1}> {
    present_key = Concat<axis = 1>(past_key, inputs_embeds)
    total = ReduceSum(present_key, tokens) logits = Mul(total, inputs_embeds) }"""
PICK = "(float[1, n, 4] logits) => (float[1, n, 4] shares) { shares = Softmax(logits) }"


def imported(folder, shapes, **graphs):
    paths = [folder / f"{name}.onnx" for name in graphs]
    for path, text in zip(paths, graphs.values(), strict=True):
        onnx.save(
            onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {text}'), path
        )
    source = read_models(paths, {name: parse_sizes(text) for name, text in shapes.items()})
    return paths, source, with_own_kernels(source, Builder(Options()))


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def test_either_of_two_models_feeds_a_third(tmp_path):
    *_, plan = imported(tmp_path, {"n": "1..6"}, double=DOUBLE, negate=NEGATE, head=SUM)
    x, q = floats(5, 4), floats(5, 4)
    head = Run({"q": q}, "head")
    results = run_in_turn(plan, [Run({"x": x}, "double"), head, Run({"x": x}, "negate"), head])
    for result, factor in zip(results[1::2], (2, -1), strict=True):
        np.testing.assert_allclose(result["y"], factor * x.sum(0) + q, atol=1e-5)


@pytest.mark.parametrize("written", [[], [5]])
def test_state_is_read_only_at_the_shape_that_it_has(tmp_path, written):
    *_, plan = imported(tmp_path, {"n": "1..6"}, double=DOUBLE, head=SUM)
    runs = [Run({"x": floats(n, 4)}, "double") for n in written]
    with pytest.raises(DeviceError, match="'h', as an earlier run left it, cannot take"):
        run_in_turn(plan, [*runs, Run({"q": floats(2, 4)}, "head")])


@pytest.mark.parametrize("total", ["9", "1..9"])
def test_a_decoder_between_two_models(tmp_path, caplog, total):
    shapes = {"n": "1..4", "total_length": total}
    paths, source, plan = imported(tmp_path, shapes, embed=EMBED, decoder=DECODER, pick=PICK)
    assert "copies" not in caplog.text
    x, runs, pieces = floats(1, 6, 4), [], ((0, 3), (3, 4), (4, 6))
    for start, end in pieces:
        runs += [Run({"x": x[:, start:end]}, "embed"), Run({}, "decoder", {"total_length": end})]
        runs += [Run({}, "pick")]
    for (start, end), result in zip(pieces, run_in_turn(plan, runs)[2::3], strict=True):
        weights = np.exp(np.tanh(x[:, :end]).sum(1, keepdims=True) * np.tanh(x[:, start:end]))
        expected = weights / weights.sum(-1, keepdims=True)
        np.testing.assert_allclose(result["shares"], expected, atol=1e-5)
    assert verify_in_turn(paths, source, plan, {}, False).count("agrees") == 3
