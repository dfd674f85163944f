# SPDX-License-Identifier: MIT
"""Random numbers. A plan's state starts as zeros, so each test sees the same ones every time."""

import math

import numpy as np
import onnx.parser
import pytest
from harness import device_options, import_model, run_in_turn
from test_verify import verdict
from weir_import.device import Run
from weir_import.expression import call
from weir_import.ops import elementwise
from weir_import.options import Options

COUNT = 200_000
# Kolmogorov and Smirnov's distance, and a correlation or a mean, exceed these once in a million
# samples. There are some seventy comparisons.
FAR, RELATED = 2.7 / COUNT**0.5, 4.9 / COUNT**0.5
# Philox 4x32-10 for a key and a counter of zeros, as Random123's table of answers has it.
KNOWN = np.array([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])


def plan_of(graph, options=None, **ranges):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> graph {graph}')
    shapes = {name: (sizes,) for name, sizes in ranges.items()}
    return import_model(model, options or Options(), shapes=shapes)[0]


def draws(plan, runs=1, **inputs):
    return run_in_turn(plan, [Run(inputs)] * runs)


def distance(shares):
    """From a uniform distribution."""
    return np.abs(np.sort(shares) - (np.arange(shares.size) + 0.5) / shares.size).max()


def test_distributions_and_independence():
    plan = plan_of(
        f"""() => (float[{COUNT}] a, float[{COUNT}] b, float[{COUNT}] u) {{
            a = RandomNormal<shape = [{COUNT}], mean = 3.0, scale = 2.0>()
            b = RandomNormalLike(a)
            u = RandomUniformLike<low = -1.0, high = 7.0>(a)
        }}"""
    )
    runs = draws(plan, 2)
    normal = [each for run in runs for each in ((run["a"] - 3) / 2, run["b"])]
    uniform = [(run["u"] + 1) / 8 for run in runs]
    for values in normal:
        assert distance((1 + np.vectorize(math.erf)(values / 2**0.5)) / 2) < FAR
        assert 3.8 < np.abs(values).max() < 6
    for shares in uniform:
        assert distance(shares) < FAR and shares.min() >= 0 and shares.max() < 1
    # Nodes, runs, neighbours and the sizes of neighbours have nothing to do with each other.
    series = [*normal, *uniform, *(np.roll(normal[0], n) for n in (1, 2, 4))]
    series += [normal[1] ** 2, np.roll(normal[1], 1) ** 2]
    assert np.abs(np.corrcoef(series) - np.eye(len(series))).max() < RELATED


def test_chances():
    plan = plan_of(
        f"""(float[{COUNT}, 3] p, float[2, 70] x) => (float[{COUNT}, 3] b, int32[2, {COUNT}] m) {{
            b = Bernoulli(p)
            m = Multinomial<sample_size = {COUNT}>(x)
        }}"""
    )
    p, x = np.float32([0.01, 0.5, 0.8]), np.random.default_rng(0).normal(90, 1, (2, 70))
    x[:, [0, 64, 69]] = -np.inf
    (found,) = draws(plan, p=np.tile(p, (COUNT, 1)), x=x.astype("f4"))
    assert (np.abs(found["b"].mean(0, "f8") - p) < RELATED * np.sqrt(p * (1 - p))).all()
    for classes, weights in zip(found["m"], np.exp(x), strict=True):
        counts = np.bincount(classes, minlength=70)
        assert np.array_equal(counts > 0, weights > 0)
        assert np.abs(np.cumsum(counts / COUNT - weights / weights.sum())).max() < FAR


LIKE = "(float[n] x) => (float[n] y) {{ y = RandomUniformLike{}(x) }}"


def test_the_state_decides_the_numbers():
    def numbers(runs=1, attribute="", options=None, count=9, fill=None):
        plan = plan_of(LIKE.format(attribute), options, n=range(100))
        if fill:
            part = {"buffer": "random", "offset": fill[0], "bytes": fill[1]}
            plan.variants[0]["steps"].insert(0, {"fill": part, "value": fill[2]})
        return [tuple(run["y"]) for run in draws(plan, runs, x=np.zeros(count, "f4"))]

    first, second = numbers(2)
    assert first[:4] == tuple((KNOWN >> 8) / 2**24)
    assert numbers(options=device_options(), count=70)[0][:9] == first
    assert numbers(2, fill=(0, 16, 0)) == [first, first]
    assert numbers(fill=(8, 1, 1)) == [second]
    others = [numbers(fill=(byte, 1, 1)) for byte in (0, 7, 15)]
    others.append(numbers(attribute="<seed = 1.0>"))
    assert len({value for (run,) in ([first], [second], *others) for value in run}) == 6 * 9


NOISY = """(float[n, 6] x) => (float[n, 6] y, int32[n, 2] m) {
    a = RandomNormalLike(x)  b = RandomUniform<shape = [6]>()  p = Sigmoid(x)  c = Bernoulli(p)
    m = Multinomial<sample_size = 2>(x)  s = Sum(a, b, c)  [bend] y = Tanh(s)
}"""


def test_verify_says_what_it_did(bench):
    bench.build(NOISY)
    said = verdict(bench, "--shape=n=1..5")
    assert "seeded inputs: agrees" in said and "fixed pattern" in said
    assert "'random': u64 [2]" in said


def test_verify_still_finds_a_wrong_node(bench, monkeypatch):
    monkeypatch.setitem(elementwise._FUNCTIONS, "Tanh", lambda x: call("sigmoid", x))
    bench.build(NOISY)
    assert "differs is operator Tanh (node 'bend')" in bench.refusal("--shape=n=3", "--verify")


def test_noise_is_no_obstacle_to_tuning(bench):
    bench.build(
        "(float[9, 8] x) => (float[9, 8] y) { r = RandomNormalLike(x) y = MatMul(r, w) }",
        w=bench.floats(8, 8),
    )
    status, complaints = bench.attempt("--tune", "--tune-seconds=0.1")
    assert (status, complaints) == (0, "")


@pytest.mark.parametrize(
    "node", ["RandomNormal<shape = [-2]>()", "Multinomial<sample_size = 0, dtype = 6>(x)"]
)
def test_malformed_nodes(bench, node):
    bench.build(f"(float[2, 3] x) => (float[?] y) {{ [bad] r = {node} y = Cast<to = 1>(r) }}")
    assert "(node 'bad')" in bench.refusal()
