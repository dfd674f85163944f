# SPDX-License-Identifier: MIT
"""Attention as decoders have it: one query on many keys, which several heads share."""

import numpy as np
import pytest
from harness import check, device_options, with_limits
from table import boolean, f16, f32, graph
from test_structure import kinds, scratch
from weir_import.options import Options

BOARD = with_limits(Options(), max_storage_bindings=8)
SCORES = "t = Transpose<perm = [0, 1, 3, 2]>(k) s = MatMul(q, t)"
MASKED = "m = Where(seen, s, never) n = Softmax(m) u = IsNaN(n) p = Where(u, zero, n)"


@pytest.mark.parametrize("keys, shared, size", [(2, 1, 8), (257, 5, 64), (1100, 3, 70)])
def test_one_query(keys, shared, size):
    seen = np.random.default_rng(0).random((4, 1, 1, keys)) < 0.5
    seen[1], seen[2, ..., :-1], seen[3, ..., 1:] = False, False, False
    line = graph(
        f"{SCORES} {MASKED} y = MatMul(p, v)",
        q=f32(4, shared, 1, 12, within=(-3, 3)),
        k=f32(4, 1, keys, 12),
        v=f32(4, 1, keys, size),
        seen=seen,
        never=-np.inf,
        zero=0.0,
    )
    for options in BOARD, device_options():
        assert kinds(check(line, options)) == ["attention_one"]


@pytest.mark.parametrize(
    "queries, kind, floats", [(1, "attention_one", f16), (9, "attention", f32)]
)
def test_repeated_and_scaled_keys_are_not_copied(queries, kind, floats):
    """As PyTorch spells attention for heads that share their keys."""
    repeat = "{0}1 = Unsqueeze({0}, two) {0}2 = Expand({0}1, wide) {0}3 = Reshape({0}2, heads) "
    text = f"""{repeat.format("k")} {repeat.format("v")} t = Transpose<perm = [0, 1, 3, 2]>(k3)
        c = Mul(t, root) s = MatMul(q, c) {MASKED} y = MatMul(p, v3)"""
    dtype = floats().dtype
    line = graph(
        text,
        q=floats(2, 6, queries, 16),
        k=floats(2, 2, 40, 16),
        v=floats(2, 2, 40, 16),
        seen=boolean(2, 1, queries, 40),
        two=[2],
        wide=[2, 2, 3, 40, 16],
        heads=[2, 6, 40, 16],
        **{n: np.array(v, dtype) for n, v in (("root", 0.3), ("never", -np.inf), ("zero", 0))},
    )
    plan = check(line, device_options(), BOARD)
    assert (kinds(plan), scratch(plan)) == ([kind], 0)


@pytest.mark.parametrize(
    "text",
    [
        "r = Reshape(e, flat) y = MatMul(x, r)",
        "t = Transpose<perm = [1, 0, 2, 3]>(e) r = Reshape(t, flat) y = MatMul(x, r)",
        "r = Reshape(e, flat) c = Mul(r, half) d = Mul(c, half) y = MatMul(x, d)",
        "r = Reshape(e, flat) c = ScatterND(r, at, new) y = MatMul(x, c)",
        "r = Reshape(e, across) t = Transpose<perm = [2, 1, 0]>(r) y = MatMul(x, t)",
    ],
    ids=["each", "all", "scaled twice", "updated", "across the matrices"],
)
def test_other_repeats(text):
    shapes = {"wide": [2, 3, 4, 5], "flat": [6, 4, 5], "across": [5, 4, 6]}
    update = {"at": [[1]], "new": f32(1, 4, 5)}
    text = f"e = Expand(w, wide) {text}"
    check(graph(text, x=f32(6, 3, 4), w=f32(2, 1, 4, 5), half=0.5, **shapes, **update))


@pytest.mark.parametrize("cut, steps", [(8, 1), (5, 3)], ids=["halves", "other parts"])
def test_spelled_out_rotary_embeddings(cut, steps):
    text = """a = Slice(x, start, cut, last) b = Slice(x, cut, end, last) n = Neg(b)
        j = Concat<axis = -1>(n, a) p = Mul(x, c) q = Mul(j, s) y = Add(p, q)"""
    places = {"start": [0], "cut": [cut], "end": [99], "last": [-1]}
    line = graph(text, x=f32(2, 3, 5, 16), c=f32(2, 1, 5, 16), s=f32(5, 16), **places)
    assert len(check(line, BOARD).steps) <= steps


@pytest.mark.parametrize("inverse", ["Div(one, r)", "Reciprocal(r)"])
def test_a_spelled_out_rms_norm_is_one_step(inverse):
    text = f"""p = Pow(x, two) m = ReduceMean(p, last) a = Add(m, small) r = Sqrt(a) i = {inverse}
        n = Mul(x, i) y = Mul(gain, n)"""
    numbers = {"one": 1.0, "two": 2.0, "small": 0.5, "last": [-1]}
    line = graph(text, x=f32(3, 50, within=(0, 900)), gain=f32(50), **numbers)
    assert kinds(check(line, BOARD, Options(fp16=True))) == ["norm"]


def test_the_layers_share_a_mask():
    layer = "m{0} = Where(seen, zero, low{0}) s{0} = MatMul(m{0}, w{0}) "
    text = "".join(map(layer.format, range(3))) + "y = Sum(s0, s1, s2)"
    inputs = {f"w{n}": f32(64, 4) for n in range(3)} | {"low0": -2.0, "low1": -2.0, "low2": -3.0}
    plan = check(graph(text, seen=boolean(64, 64), zero=0.0, **inputs), BOARD)
    assert {"Where of m0", "Where of m1", "Where of m2"} & set(sum(plan.nodes, ())) == {
        "Where of m0",
        "Where of m2",
    }
