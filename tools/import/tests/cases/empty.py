# SPDX-License-Identifier: MIT
"""Tensors without elements, which a graph may have within it though not at its ends."""

from table import const, f32, graph, i64

X = f32(3, 4, 5)


def on_nothing(text, **more):
    """@text computes y from e, which is 3 x 0 x 5."""
    return graph(f"e = Slice(x, one, one, one) {text}", x=X, one=[1], **more)


def joined(text, **more):
    return on_nothing(f"z = {text} y = Concat<axis = 1>(z, x)", **more)


CASES = [
    *(on_nothing(f"y = Reduce{op}(e, one)") for op in ("Sum", "Prod", "Max", "LogSumExp")),
    on_nothing("t = Transpose<perm = [0, 2, 1]>(e) y = MatMul(t, e)"),
    on_nothing("y = Pad(e, pads, one_half)", pads=[0, 1, 0, 0, 2, 0], one_half=0.5),
    *(joined(text) for text in ("Exp(e)", "Softmax(e)", "Softmax<axis = 1>(e)", "Hardmax(e)")),
    joined("MatMul(e, w)", w=const(f32(5, 5))),
    joined("LayerNormalization(e, w)", w=const(f32(5))),
    joined("Gather<axis = 2>(e, at)", at=[4, 0, 1, 1, 3]),
    joined("Gather<axis = 1>(x, at)", at=const(i64(0))),
    joined('Pad<mode = "edge">(e, pads)', pads=[0, 0, 1, 0, 0, -1]),
    joined("Tile(x, times)", times=[1, 0, 1]),
    joined("Reshape<allowzero = 1>(e, to)", to=[3, 0, 5]),
]
