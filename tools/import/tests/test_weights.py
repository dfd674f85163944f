# SPDX-License-Identifier: MIT
"""Each weight is stored once, whatever reads it, and every kernel reads it rightly."""

import numpy as np
import pytest
from harness import check, device_options, import_model, prepare, with_limits
from table import const, f16, f32, graph, i64
from test_structure import kinds, weights
from weir_import.options import Options

RANDOM = np.random.default_rng(0)
WORDS, DEPTH = 301, 96
IDS = i64(2, 3, within=(-WORDS, WORDS - 1))
TABLE = RANDOM.standard_normal((WORDS, DEPTH), "f4")
SLACK = 1.15  # for padding


def quantised(columns, depth, bits=4, block=32, zeros=False):
    """The text of a MatMulNBits, to be given its result and its rows, and its constants."""
    blocks = -(-depth // block)
    parts = {
        "q": RANDOM.integers(0, 256, (columns, blocks, block * bits // 8), "u1"),
        "s": RANDOM.uniform(0.01, 0.02, (columns, blocks)).astype("f4"),
    }
    if zeros:
        parts["z"] = RANDOM.integers(0, 256, (columns, -(-blocks * bits // 8)), "u1")
    sizes = f"K = {depth}, N = {columns}, bits = {bits}, block_size = {block}"
    return f"{{}} = com.microsoft.MatMulNBits<{sizes}>({{}}, {', '.join(parts)}) ", parts


def products():
    """One row and many, through the same weights."""
    plain = "{} = MatMul({}, w) "
    yield "f32", f32, 200, plain, {"w": const(f32(200, 70))}
    yield "f16", f16, 202, plain, {"w": const(f16(202, 70))}
    yield "narrow", f32, 999, plain, {"w": const(f32(999, 7))}
    yield "4 bits", f32, 192, *quantised(70, 192)
    yield "4 bits, ragged", f32, 195, *quantised(70, 195, block=16, zeros=True)
    yield "8 bits", f32, 192, *quantised(70, 192, 8, 64, zeros=True)


@pytest.mark.parametrize(
    "rows, depth, text, parts", [pytest.param(*rest, id=name) for name, *rest in products()]
)
def test_one_row_and_many_share_their_weights(rows, depth, text, parts):
    both = text.format("y", "one") + text.format("all", "many")
    line = graph(both, "y all", one=rows(1, depth), many=rows(40, depth), **parts)
    alone = prepare(graph(text.format("y", "one"), one=rows(1, depth), **parts))[0]
    for options in Options(), device_options():
        plan = check(line, with_limits(options, max_storage_bindings=8))
        assert kinds(plan) == ["matvec", "matmul"]
        assert weights(plan) == weights(import_model(alone, options)[0])


def test_every_split_of_a_row():
    text, parts = quantised(37, 300, zeros=True)
    line = graph(text.format("p", "x") + "y = Add(p, b)", x=f32(3, 300), b=f32(37), **parts)
    _, (choice,) = import_model(prepare(line)[0], Options())
    splits = [each for each in choice.candidates if each.startswith("rows")]
    assert len(splits) > 3
    for each in splits:
        assert "matvec" in kinds(check(line, Options(choices={choice.problem: each})))


@pytest.mark.parametrize(
    "head, copy",
    [
        ("w = Transpose(t) y = MatMul(x, w)", {}),
        ("y = Gemm<transB = 1>(x, t)", {}),
        ("y = MatMul(x, w)", {"w": TABLE.T.copy()}),
    ],
    ids=["Transpose", "Gemm", "copy"],
)
def test_tied_embeddings(head, copy):
    line = graph(f"e = Gather(t, ids) {head}", "e y", ids=IDS, x=f32(1, DEPTH), t=TABLE, **copy)
    assert weights(check(line)) < SLACK * TABLE.nbytes
    assert weights(check(line, Options(fp16=True))) < SLACK * TABLE.nbytes / 2


def test_tied_embeddings_that_no_binding_can_hold():
    text = "e = Gather(t, ids) y = Gemm<transB = 1>(x, t)"
    line = graph(text, "e y", ids=IDS, x=f32(9, DEPTH), t=TABLE)
    plan = check(line, with_limits(Options(), max_storage_size=1 << 16))
    assert kinds(plan).count("gather") > 1
    assert weights(plan) < SLACK * TABLE.nbytes


def test_a_table_that_differs_in_one_place_is_not_tied():
    other = TABLE.T.copy()
    other[-1, -1] += 1
    text = "e = Gather(t, ids) y = MatMul(x, w)"
    line = graph(text, "e y", ids=i64(1, within=(-1, -1)), x=f32(1, DEPTH), t=TABLE, w=other)
    assert weights(check(line)) >= 2 * TABLE.nbytes


@pytest.mark.parametrize("bits, zeros", [(4, False), (4, True), (8, True)])
def test_tied_quantised_embeddings(bits, zeros):
    text, parts = quantised(WORDS, DEPTH, bits, zeros=zeros)
    lookup = f"""t = Reshape(q, rows) e = com.microsoft.GatherBlockQuantized
        <bits = {bits}, block_size = 32>(t, ids, s{", z" * zeros}) """
    inputs = {"ids": IDS, "x": f32(1, DEPTH), "rows": [WORDS, -1], **parts}
    options = Options()
    plan = check(graph(lookup + text.format("y", "x"), "e y", **inputs), options)
    alone = prepare(graph(text.format("y", "x"), **inputs))[0]
    assert weights(plan) <= weights(import_model(alone, options)[0]) + 512  # a table of blocks


def test_weights_that_share_a_binding_with_different_constants():
    """With four bindings, each of these products has too many operands."""
    text, parts = quantised(WORDS, DEPTH)
    layers = "".join(
        f"{text.format(f'p{n}', f'x{n}')} t{n} = Mul(p{n}, g{n}) y{n} = Add(t{n}, r) " for n in "01"
    )
    gains = {"g0": const(f32(WORDS)), "g1": const(f32(WORDS))}
    inputs = {"x0": f32(1, DEPTH), "x1": f32(20, DEPTH), "r": f32(WORDS), **gains, **parts}
    plan = check(graph(layers + text.format("y", "x0"), "y y0 y1", **inputs))
    assert weights(plan) < SLACK * sum(each.nbytes for each in parts.values()) + 8 * WORDS
