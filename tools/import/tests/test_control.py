# SPDX-License-Identifier: MIT
"""Branches and loops that cannot be decided on import are refused, with the reason."""

import pytest

BRANCHES = "<then_branch = a () => (p) { p = Relu(x) }, else_branch = b () => (q) { q = Neg(x) }>"
BODY = "<body = b (int64 i, bool c, float s) => (bool d, float t) { t = Neg(s) d = %s }>"


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        (f"y = If(flag) {BRANCHES}", "its condition depends on the data"),
        (f"y = Loop(n, go, x) {BODY % 'Identity(c)'}", "its number of turns depends on the data"),
        (f"y = Loop(many, go, x) {BODY % 'Less(s, t)'}", "its condition depends on the data"),
        (f"y = Loop(many, go, x) {BODY % 'Identity(c)'}", "has not ended after 4,096 turns"),
        ("y = Range(x, x, x)", "decides a shape, and depends on the data"),
    ],
)
def test_refused(bench, nodes, words):
    bench.build(f"(float x, bool flag, int64 n) => (float y) {{ {nodes} }}", many=2**62, go=True)
    assert words in bench.refusal()
