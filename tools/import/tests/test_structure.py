# SPDX-License-Identifier: MIT
"""Plans have the steps and sizes that the manual promises. Each must give the right result too."""

from dataclasses import replace

import numpy as np
import pytest
from harness import check, device_options, import_model, prepare, targets, with_limits
from table import boolean, case, const, f32, graph, i64
from weir_import.fallback.spirv import reflect
from weir_import.options import Options
from weir_import.target import choose_target

IMAGE = f32(1, 8, 9, 10)
CONV = "Conv<pads = [1, 1, 1, 1]>"
FILTERS = {"w": const(f32(8, 8, 3, 3)), "b": const(f32(8))}
HEADS = {name: f32(2, 3, 37, 12) for name in "qkv"}
SCORES = "t = Transpose<perm = [0, 1, 3, 2]>(k) s = MatMul(q, t)"


def kinds(plan):
    return [
        step["kernel"].rpartition("_")[0] if "kernel" in step else "copy" for step in plan.steps
    ]


def scratch(plan):
    return sum(buffer.get("bytes", 0) for buffer in plan.buffers.values())


def weights(plan):
    return sum(map(len, plan.weights.values()))


def with_target(options, **changes):
    return replace(options, target=replace(options.target, **changes))


def test_bias_residual_and_activation_join_their_convolution():
    text = f"a = {CONV}(x, w, b) c = {CONV}(a, w, b) s = Add(c, a) y = HardSwish(s)"
    plan = check(graph(text, x=IMAGE, **FILTERS))
    assert kinds(plan) == ["map", "conv", "conv"]  # the first moves the channels last
    assert plan.nodes[-1] == ("Conv of c", "Add of s", "HardSwish of y")


def test_padding_and_batch_norm_fold_into_a_convolution():
    text = "p = Pad(x, pads) c = Conv(p, w) y = BatchNormalization(c, b, b, b, v)"
    pads, variance = [0, 0, 1, 2, 0, 0, 3, 0], const(f32(8, within=(1, 2)))
    plan = check(graph(text, x=IMAGE, pads=pads, v=variance, **FILTERS))
    assert kinds(plan) == ["map", "conv"]
    assert scratch(plan) == 4 * np.prod(IMAGE.shape)
    assert len(plan.weights) == 2


def test_views_move_no_data():
    text = """a = MatMul(x, w) r = Reshape(a, to) t = Transpose<perm = [1, 0, 2]>(r)
        p, q = Split<num_outputs = 2>(t) e = Unsqueeze(q, first) y = MatMul(e, v)"""
    line = graph(text, x=f32(5, 7), w=f32(7, 32), to=[5, 4, 8], first=[0], v=f32(8, 3))
    assert kinds(check(line)) == ["matmul", "matmul"]


def test_the_parts_of_a_concat_are_computed_in_place():
    text = f"""a = {CONV}(x, w) c = {CONV}(a, w, b) r = Relu(c)
        j = Concat<axis = 1>(a, r) y = Conv(j, mix)"""
    plan = check(graph(text, x=IMAGE, mix=const(f32(4, 16, 1, 1)), **FILTERS))
    assert kinds(plan) == ["map", "conv", "conv", "matmul"]


@pytest.mark.parametrize(
    "weighting",
    [
        "p = Softmax(s)",
        "d = Div(s, root) m = Add(d, bias) p = Softmax<axis = 3>(m)",
        "m = Where(seen, s, never) n = Softmax(m) u = IsNaN(n) p = Where(u, zero, n)",
        "f = Flatten<axis = 3>(s) n = Softmax(f) to = Shape(s) p = Reshape(n, to)",
    ],
)
def test_attention_is_one_step(weighting):
    seen = np.tri(37, k=-2, dtype=bool)  # the first rows are masked throughout
    extras = {"root": 3.5, "bias": f32(2, 1, 1, 37), "seen": seen, "never": -np.inf, "zero": 0.0}
    text = f"q = MatMul(x, wq) k = MatMul(x, wk) v = MatMul(x, wv) {SCORES} {weighting}"
    weights = {f"w{name}": const(f32(8, 12, within=(-0.5, 0.5))) for name in "qkv"}
    plan = check(graph(f"{text} y = MatMul(p, v)", x=f32(2, 3, 37, 8), **weights, **extras))
    assert kinds(plan) == ["matmul", "matmul", "matmul", "attention"]
    assert scratch(plan) < 4 * 2 * 3 * 37 * 37  # the size of the scores


def test_fp16_halves_weights_and_scratch():
    text = "a = MatMul(x, w) t = Tanh(a) c = MatMul(t, v) y = MatMul(c, w)"
    w = const(f32(64, 64, within=(-0.2, 0.2)))
    line = graph(text, x=f32(32, 64), w=w, v=w)
    full, half = check(line), check(line, Options(fp16=True))
    assert (weights(half), scratch(half)) == (weights(full) / 2, scratch(full) / 2)


def test_fp16_keeps_sums_in_fp32():
    x = f32(2, 9000, within=(50, 60))
    check(graph("y = ReduceMean(x, axes)", x=x, axes=[1]), Options(fp16=True))
    text = "r = Relu(x) s = MatMul(r, w) y = Div(s, n)"
    check(graph(text, x=x, w=const(f32(9000, 4, within=(1, 2))), n=1e4), Options(fp16=True))


def test_launches_are_split_for_the_number_of_groups():
    line = graph(f"c = {CONV}(x, w) y = Softmax<axis = 1>(c)", x=f32(2, 8, 20, 20), **FILTERS)
    plan = check(line, with_limits(Options(), max_groups=(3, 1, 1)))
    assert {step["groups"] for step in plan.steps} <= {(1, 1, 1), (2, 1, 1), (3, 1, 1)}
    assert all(kinds(plan).count(kind) > 1 for kind in ("map", "conv", "softmax"))


def test_launches_are_split_for_the_watchdog():
    line, work = case("MatMul", f32(600, 800), f32(800, 700)), 600 * 800 * 700
    assert len(check(line).steps) >= work / Options().target.work_limit > 2
    assert len(check(line, device_options()).steps) == 1


@pytest.mark.parametrize(
    "line",
    [
        case("BatchNormalization", IMAGE, f32(8), f32(8), f32(8), f32(8, within=(1, 2))),
        graph(f"{SCORES} m = Add(s, b) p = Softmax(m) y = MatMul(p, v)", b=f32(37), **HEADS),
        graph("a = Exp(x) b = Neg(a) c = Abs(b) d = Sin(c) e = Less(a, d)", "a b c d e", x=f32(9)),
        case("GatherND", boolean(3, 3, 3, 3), i64(5, 4, within=(0, 2))),
        case("Resize", IMAGE, None, [1, 1, 2.0, 2], mode="cubic"),
    ],
    ids=lambda line: line.name,
)
def test_four_bindings_are_enough(line):
    assert max(len(step.get("bind", ())) for step in check(line).steps) <= 4


def test_sizes_are_parameters():
    def modules(channels, side):
        text = f"c = {CONV}(x, w) s = Mul(c, k) y = Softmax<axis = 1>(s)"
        x, w = f32(1, channels, side, side), const(f32(channels, channels, 3, 3))
        return set(check(graph(text, x=x, w=w, k=1 / side)).modules.values())

    assert modules(8, 64) == modules(16, 96)


def test_tiles_follow_the_limits():
    line, own = case("MatMul", f32(1024, 64), const(f32(64, 1024))), device_options()
    shapes = set()
    for vendor, driver in (0x10005, 13), (0x10DE, 4), (0x14E4, 19):  # lavapipe, NVIDIA, a Pi
        limits = replace(own.limits, vendor_id=vendor, driver_id=driver)
        plan = check(line, Options(limits, choose_target(limits)))
        (module,) = plan.modules.values()
        shapes.add((reflect(module).group_size, sum(step["groups"][0] for step in plan.steps)))
    assert len(shapes) == 3


@pytest.mark.parametrize(
    "line",
    [
        case("Conv", f32(2, 6, 9, 8), const(f32(35, 6, 2, 3)), f32(35), pads=[1, 0, 0, 1]),
        case("MatMul", f32(2, 37, 9), f32(2, 9, 35)),
        case("Conv", f32(1, 6, 9, 11), const(f32(6, 1, 3, 5)), group=6, pads=[1, 2, 1, 2]),
        case("Conv", f32(1, 6, 17, 15), const(f32(7, 6, 3, 3)), f32(7), tolerance=1e-4),
    ],
    ids=["conv", "matmul", "depthwise", "winograd"],
)
def test_every_candidate_of_every_target(line):
    winograd, tried = line.tolerance is not None, {}
    for options in device_options(), *(Options(target=target) for target in targets()):
        options = with_target(options, winograd_from=1 if winograd else 99)
        _, (choice, *_) = import_model(prepare(line)[0], options)
        for candidate in choice.candidates:
            key = candidate, winograd and options.target.winograd_rows
            if key not in tried:
                tried[key] = check(line, replace(options, choices={choice.problem: candidate}))
    assert len({tuple(plan.modules.values()) for plan in tried.values()}) >= 3


def test_scores_that_are_never_stored_may_be_of_any_size(bench):
    bench.build(
        """(float[2, 200, 8] q, float[2, 8, 200] k) => (float[2, 200, 8] y) {
            s = MatMul(q, k)  p = Softmax(s)  y = MatMul(p, q)
        }"""
    )
    bench.plan(*bench.limits(vendor_id=0x13B5, driver_id=20, max_storage_size=1 << 16))
    bench.compare({"q": bench.floats(2, 200, 8), "k": bench.floats(2, 8, 200)})
