# SPDX-License-Identifier: MIT
"""
Very long rows and depths. Lavapipe silently leaves every loop once an invocation has made 65,535
turns, and a long sum loses digits, so these must be cut up.
"""

import pytest
from harness import check, device_options, with_limits
from table import case, const, f32, graph, i64
from weir_import.options import Options

LONG = 300_001
ROW, COLUMNS = f32(2, LONG, within=(1, 2)), f32(70_001, 5, within=(1, 2))
ATTENTION = "s = MatMul(q, k) p = Softmax(s) y = MatMul(p, v)"


@pytest.mark.parametrize(
    "line",
    [
        case("ReduceSum", ROW, [1]),
        case("ReduceMean", COLUMNS, [0]),
        case("ReduceSum", f32(64, 4096, within=(0.1, 0.1)), [1], reference=True, tolerance=5e-7),
        case("ArgMax", f32(2, LONG), axis=1),
        case("Softmax", ROW),
        case("LogSoftmax", COLUMNS, axis=0),
        case("LayerNormalization", ROW, const(f32(LONG)), tolerance=1e-4),
        case("MatMul", ROW, const(f32(LONG, 3, within=(1, 2)))),
        case("Conv", f32(1, 2, 16_003), const(f32(2, 2, 16_001)), tolerance=1e-4),
        case("Conv", f32(1, 2, 220, 221), const(f32(2, 1, 220, 220)), group=2, tolerance=1e-4),
        case("AveragePool", f32(1, 2, 300, 301, within=(1, 2)), kernel_shape=[300, 300]),
        graph(ATTENTION, q=f32(2, 4), k=f32(4, 70_001), v=COLUMNS, tolerance=1e-4),
        graph(ATTENTION, q=f32(2, 4), k=f32(4, 40_001), v=f32(40_001, 5), tolerance=1e-4),
        # These element-wise operators have loops of their own.
        graph("q = Div(a, b) y = ReduceMax(q)", a=i64(262_144), b=3, reference=True),
        graph(
            "r = Mod<fmod = 1>(a, b) y = ReduceSum(r, axes)",
            a=f32(64, 4096, within=(0, 1e38)),
            b=1e-30,
            axes=[1],
        ),
        graph(
            "s = Softmax(x) k = Less(s, one) c = Cast<to = 7>(k) m = Mul(c, a) y = Div(m, b)",
            x=f32(64, 4096),
            one=1.0,
            a=2**62,
            b=3,
        ),
    ],
    ids=lambda line: line.name,
)
def test_long_loops(line):
    check(line, Options(), device_options())


@pytest.mark.parametrize(
    "line",
    [
        case("Gather", const(f32(1001, 24)), i64(99, within=(-1001, 1000))),
        case("Gemm", f32(3, 40), const(f32(40, 601)), const(f32(601))),
    ],
    ids=lambda line: line.name,
)
def test_weights_that_no_binding_can_hold(line):
    plan = check(line, with_limits(Options(), max_storage_size=32768))
    assert max(piece["bytes"] for step in plan.steps for piece in step.get("bind", ())) <= 32768
