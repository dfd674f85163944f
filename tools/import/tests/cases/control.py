# SPDX-License-Identifier: MIT
"""Branches, loops, sequences and optionals, which are all decided on import."""

from table import f32, graph

BRANCH = """
    n = Size(x) wide = Greater(n, six)
    y = If(wide) <then_branch = a () => (p) { p = Relu(x) },
                  else_branch = b () => (q) { q = Neg(x) }>
"""
LOOP = """
    y, z = Loop(turns, go, x) <body = b (int64 i, bool c, float[N] s) => (bool d, t, u) {
        d = Less(i, last) f = Cast <to = 1> (i) t = Add(s, f) u = Mul(s, x)
    }>
"""
SCAN = """
    y, z = Scan(s, a, b) <num_scan_inputs = 2, scan_input_axes = [0, -1], scan_output_axes = [1],
        scan_input_directions = [1, 0], scan_output_directions = [1],
        body = b (s0, a0, b0) => (s1, out) { s1 = Add(s0, a0) out = Mul(s1, b0) }>
"""
GATHERING = """
    empty = SequenceEmpty <dtype = 1> ()
    all = Loop(turns, go, empty) <body = b (int64 i, bool c, seq(float[N]) s) => (bool d, t) {
        d = Identity(c) row = Gather(x, i) t = SequenceInsert(s, row, front)
    }>
    y = ConcatFromSequence <axis = -1, new_axis = 1> (all)
"""

CASES = [
    graph(BRANCH, x=f32(7), six=6),
    graph(BRANCH, x=f32(5), six=6),
    graph(LOOP, "y z", x=f32(5), turns=3, go=True, last=9),
    graph(LOOP, "y z", x=f32(5), turns=2**62, go=True, last=3),
    graph(LOOP.replace("y, z", "s9, z") + "y = Neg(s9)", x=f32(5), turns=3, go=False, last=3),
    graph(SCAN, "y z", s=f32(3), a=f32(4, 3), b=f32(3, 4)),
    graph(GATHERING, x=f32(4, 5), turns=3, go=True, front=0),
    graph(
        "s = SplitToSequence <axis = 1> (x, two) t = SequenceErase(s, at) y = SequenceAt(t, at)"
        "n = SequenceLength(t) z = ConcatFromSequence <axis = 1> (t)",
        "y z n",
        x=f32(3, 7),
        two=2,
        at=-2,
    ),
    graph("s = SplitToSequence <keepdims = 0> (x) y = SequenceAt(s, at)", x=f32(3, 4), at=1),
    graph(
        "s = SequenceConstruct(a, b)"
        "t = SequenceMap(s, c) <body = f (float[N] p, float[1] q) => (float[N] r)"
        "{ r = Mul(p, q) }>"
        "y = ConcatFromSequence <axis = 0> (t)",
        a=f32(3),
        b=f32(5),
        c=f32(1),
    ),
    graph(
        "o = Optional(x) y = OptionalGetElement(o) has = OptionalHasElement(o)"
        "none = Optional <type = float[3]> () lacks = OptionalHasElement(none)",
        "y has lacks",
        x=f32(3),
        opset=17,
    ),
]
