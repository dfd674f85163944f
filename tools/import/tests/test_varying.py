# SPDX-License-Identifier: MIT
"""
One plan serves a range of shapes. The tables' lines and the random graphs get ranges wherever their
sizes are free, and agree with ONNX Runtime at several shapes. One line in $VARYING_STRIDE is
tried.
"""

import json
import os
import subprocess

import numpy as np
import pytest
from conftest import weir
from harness import HALF_TOLERANCE, TOLERANCE, device_options, import_model, prepare, with_limits
from ranged import check_trials, with_ranges
from test_operators import LINES
from weir_import.errors import ModelError
from weir_import.options import Options

STRIDE = int(os.environ.get("VARYING_STRIDE", 8))
CHOSEN = [(n, t, case) for n, (t, case) in enumerate(LINES) if t == "shapes" or n % STRIDE == 0]
# docs/operators.md says which sizes of these must be fixed.
LIMITED = {
    *("Conv", "ConvInteger", "ConvTranspose", "QLinearConv", "DeformConv", "Col2Im"),
    *("DFT", "STFT", "Det", "If", "Resize", "Scan", "SplitToSequence", "Squeeze", "Unique"),
    *(f"com.microsoft.{n}" for n in ("Attention", "GroupQueryAttention", "RotaryEmbedding")),
}


@pytest.mark.parametrize(
    "index, table, case", [pytest.param(*each, id=f"{each[1]}-{each[2].name}") for each in CHOSEN]
)
def test_line(index, table, case):
    model, inputs, expected = prepare(case)
    model, shapes, trials = with_ranges(model, inputs, case.reference)
    if not shapes:
        assert table != "shapes"
        pytest.skip("none of its sizes is free")
    options = device_options() if index // STRIDE % 2 else Options()
    options = with_limits(options, features=options.limits.features | {"float64"})
    try:
        plan, _ = import_model(model, options, shapes=shapes)
    except ModelError as error:
        assert "fixed" in str(error) and case.operators & LIMITED and table != "shapes"
        return
    half = any(values.dtype == "f2" for values in (*inputs.values(), *expected.values()))
    check_trials(
        model, plan, trials, max(case.tolerance or TOLERANCE, HALF_TOLERANCE * half), case.floor
    )


def test_empty_tensors(bench):
    bench.build(
        """(float[n, 3] x, float[m, 3] z) => (float[k, 5] y, float[3] total, float[3, 3] gram) {
            both = Concat<axis = 0>(x, z)
            y = MatMul(both, w)
            total = ReduceSum<keepdims = 0>(x, axes)
            t = Transpose(z)
            gram = MatMul(t, z)
        }""",
        w=bench.floats(3, 5),
        axes=[0],
    )
    bench.plan("--shape=n=0..6", "--shape=z=0..9x3")
    for n, m in (0, 9), (6, 0), (1, 2):
        bench.compare({"x": bench.floats(n, 3), "z": bench.floats(m, 3)})


def test_a_size_of_zero_keeps_the_first_version(bench):
    bench.build("(float[n, 2] x, float[3, 2] z) => (float[k, 2] y) { y = Concat<axis = 0>(x, z) }")
    assert bench.plan("--shape=n=0")["weir_plan"] == 1
    bench.compare({"x": bench.floats(0, 2), "z": bench.floats(3, 2)})


def refusal_of_run(bench, **inputs):
    for name, values in inputs.items():
        np.save(bench.folder / f"{name}.npy", values)
    arguments = [f"--input={name}={bench.folder}/{name}.npy" for name in inputs]
    command = ["weir", "run", bench.output / "plan.json", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    return done.stderr


def test_shapes_that_the_model_cannot_take_are_refused(bench):
    bench.build(
        """(float[1, 2, side] x) => (float[1, 2, other] y) {
            [down] p = MaxPool<kernel_shape = [2], strides = [2]>(x)
            [up] r = Resize(p, , scales)
            [skip] y = Add(x, r)
        }""",
        scales=np.float32([1, 1, 2]),
    )
    bench.plan("--shape=side=1..13", "--verify")
    bench.compare({"x": bench.floats(1, 2, 10)})
    assert "(node 'skip') cannot take" in refusal_of_run(bench, x=bench.floats(1, 2, 7))
    assert "(node 'down') cannot take" in refusal_of_run(bench, x=bench.floats(1, 2, 1))
    message = refusal_of_run(bench, x=bench.floats(1, 2, 14))
    assert "side" in message and "13" in message


def test_axes_without_names_must_agree(bench):
    bench.build("(float[?, ?] a, float[?, 4] b) => (float[?, 4] y) { y = Add(a, b) }")
    bench.plan("--shape=a=1..3x4", "--shape=b=2..8x4")
    bench.compare({"a": bench.floats(3, 4), "b": bench.floats(3, 4)})
    assert "Add (output 'y') cannot take" in refusal_of_run(
        bench, a=bench.floats(2, 4), b=bench.floats(3, 4)
    )


def test_a_dimension_goes_by_the_start_of_its_name(bench):
    bench.build("(float[batch_size, sequence_length] x) => (float[?, ?] y) { y = Neg(x) }")
    plan = bench.plan("--shape=batch=1", "--shape=sequence=1..5")
    assert plan["dimensions"] == {"sequence_length": {"min": 1, "max": 5}}
    assert plan["buffers"]["y"]["shape"] == [1, "sequence_length"]


def test_a_dimension_with_an_odd_name_stays_text(bench):
    bench.build("(float[abcdefgh] x) => (float[?] y) { y = Neg(x) }")
    bench.model.write_bytes(bench.model.read_bytes().replace(b"abcdefgh", b'1 +"n)/2'))
    bench.plan("--shape=x=1..5")
    bench.compare({"x": bench.floats(3)})


def test_an_integer_from_the_data_decides_a_shape(bench):
    bench.build(
        """(float[4] x) => (float[?] y) {
            total = ReduceSum<keepdims = 0>(x)
            count = Cast<to = 7>(total)
            places = Range(zero, count, one)
            steps = Cast<to = 1>(places)
            y = Mul(steps, total)
        }""",
        zero=0,
        one=1,
    )
    assert "--shape count=1..1000" in bench.refusal()
    assert "neither one integer" in bench.refusal("--shape=count=0..20", "--shape=steps=0..20")
    bench.plan("--shape=count=0..20")
    for value in 0.1, 1.3, 5:
        bench.compare({"x": np.full(4, value, np.float32)})
    message = refusal_of_run(bench, x=np.full(4, 5.3, np.float32))
    assert "count" in message and "21" in message


def test_a_profile_gives_the_work_at_each_shape(bench):
    bench.build("(float[n, 8] x) => (float[n, 16] y) { y = MatMul(x, w) }", w=bench.floats(8, 16))
    bench.plan("--shape=n=1..64")
    for rows in 3, 40:
        options = f"--shape=n={rows}", "--profile", "--json", "--repeat=1"
        (step,) = json.loads(weir("bench", bench.output / "plan.json", *options))["profile_steps"]
        assert step["operations"] == 2 * rows * 8 * 16
        assert step["bytes"] == 4 * (rows * 8 + 8 * 16 + rows * 16)


def test_positions_past_their_table_are_refused(bench):
    bench.build(
        """(float[n, 2] x) => (float[n, 2] y) {
            shape = Shape(x)
            n = Gather(shape, zero)
            counted = Range(zero, n, one)
            places = Add(counted, one)
            [lookup] learnt = Gather(table, places)
            y = Add(x, learnt)
        }""",
        zero=0,
        one=1,
        table=bench.floats(5, 2),
    )
    bench.plan("--shape=n=1..7")
    bench.compare({"x": bench.floats(4, 2)})
    assert "(node 'lookup') cannot take" in refusal_of_run(bench, x=bench.floats(5, 2))
