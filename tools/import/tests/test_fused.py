# SPDX-License-Identifier: MIT
"""Fused operators that ONNX Runtime has only for GPUs, against the graphs that they stand for."""

import pytest
from harness import TOLERANCE, declare_outputs, expect, import_model, mismatch, run
from table import const, f32, graph
from weir_import.options import Options

NORM = "GroupNormalization<num_groups = 3>"
INPUTS = {
    "x": f32(2, 12, 5, 12),
    "skip": f32(2, 12, 5, 12),
    "row": f32(2, 12),
    "g": const(f32(12)),
    "b": const(f32(12)),
    "w": const(f32(4, 3, 2, 12)),
    "image_axes": [1, 2],
}
TO_FIRST, TO_LAST = "Transpose<perm = [0, 3, 1, 2]>", "Transpose<perm = [0, 2, 3, 1]>"
PAIRS = {
    "GroupNorm<groups = 3, activation = 0, channels_last = 0>(x, g, b)": f"y = {NORM}(x, g, b)",
    "GroupNorm<groups = 3, activation = 1>(x, g, b)": f"""
        t = {TO_FIRST}(x) n = {NORM}(t, g, b) u = {TO_LAST}(n) s = Sigmoid(u) y = Mul(u, s)""",
    "SkipGroupNorm<groups = 3, activation = 0>(x, g, b, skip, g)": f"""
        s = Sum(x, skip, g) t = {TO_FIRST}(s) n = {NORM}(t, g, b) y = {TO_LAST}(n)""",
    "SkipGroupNorm<groups = 3, activation = 0>(x, g, b, row)": f"""
        r = Unsqueeze(row, image_axes) s = Add(x, r)
        t = {TO_FIRST}(s) n = {NORM}(t, g, b) y = {TO_LAST}(n)""",
    "BiasAdd(x, b, skip)": "y = Sum(x, b, skip)",
    "BiasSplitGelu(x, b)": """
        s = Add(x, b) p, q = Split<axis = -1, num_outputs = 2>(s) e = Gelu(q) y = Mul(p, e)""",
    "NhwcConv<strides = [2, 1]>(x, w)": f"""
        t = {TO_FIRST}(x) k = {TO_FIRST}(w) c = Conv<strides = [2, 1]>(t, k) y = {TO_LAST}(c)""",
}


@pytest.mark.parametrize("fused", PAIRS)
def test_against_plain_operators(fused):
    plain, inputs = graph(PAIRS[fused], **INPUTS).build()
    expected = expect(plain, inputs)
    declare_outputs(plain, expected)
    model, _ = graph(f"y = com.microsoft.{fused}", **INPUTS).build()
    for part in "initializer", "output":
        model.graph.ClearField(part)
        getattr(model.graph, part).extend(getattr(plain.graph, part))
    plan, _ = import_model(model, Options())
    assert not mismatch(run(plan, inputs)["y"], expected["y"], TOLERANCE)
