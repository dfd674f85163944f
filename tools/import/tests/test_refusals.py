# SPDX-License-Identifier: MIT
"""What cannot be imported is an error that names its cause, and changes nothing."""

import json
import os
import re

import pytest

DYNAMIC = "(float[n, 4] a, float[n, 4] b) => (float[n, 4] y) { y = Add(a, b) }"


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ("(float[4] x) => (float[4] y) { y = acme.Warp(x) }", ["acme.Warp", "'y'"]),
        ("(float[4] x) => (float[4] y) { y = Frobnicate(x) }", ["Frobnicate"]),
        (
            """(float[4] x) => (float[4] y) {
                r = Relu(x)
                [scale] y = EyeLike(r)
            }""",
            ["EyeLike", "scale"],
        ),
        (
            """(float[4] x) => (float[4] y) {
                r = Relu(x)
                y = TfIdfVectorizer<mode = "IDF", min_gram_length = 1, max_gram_length = 1,
                    max_skip_count = 0, ngram_counts = [0], ngram_indexes = [0, 1, 2, 3],
                    pool_int64s = [1, 2, 3, 4]>(r)
            }""",
            ["operator TfIdfVectorizer"],
        ),
        (
            """(float[4] x, bool c) => (float[4] y) {
                y = If(c) <then_branch = a () => (float[4] p) { p = Exp(x) },
                           else_branch = b () => (float[4] q) { q = Tanh(x) }>
            }""",
            ["operator If", "depends on the data"],
        ),
        ("(string[4] x) => (string[4] y) { y = Identity(x) }", ["'x'", "string"]),
        ("(double[4] x) => (double[4] y) { y = Neg(x) }", ["f64", "float64", "--limits"]),
        ("(bfloat16[4] x) => (bfloat16[4] y) { y = Neg(x) }", ["bfloat16", "'x'"]),
        ("(float[4] x) => (seq(float[4]) y) { y = SequenceConstruct(x) }", ["sequence", "'y'"]),
        ("(float[2, 3] x) => (float[2, 3] y) { y = MatMul(x, x) }", ["MatMul"]),
        (DYNAMIC, ["dynamic", "[n, 4]", "--shape a=1x4"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_models(bench, graph, words):
    bench.build(graph)
    message = bench.refusal()
    assert all(word in message for word in words), message
    assert not bench.output.exists()


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        (["c=1x4"], "the model has a, b, n"),
        (["a=1x5"], "which is ?x4"),
        (["a=4"], "which is ?x4"),
        (["a=1x4", "b=2x4"], "'n' both 1 and 2"),
    ],
)
def test_shapes(bench, shapes, words):
    bench.build(DYNAMIC)
    assert words in bench.refusal(*(f"--shape={shape}" for shape in shapes))


@pytest.mark.parametrize("option", ["--shape=a", "--shape=a=4..2", "--shape=a=-1", "--device=x"])
def test_usage(bench, option):
    with pytest.raises(SystemExit, match="2"):
        bench.attempt(option)


@pytest.mark.parametrize("contents", [None, b"", b"not a model"])
def test_files_that_are_no_models(bench, contents):
    if contents is not None:
        bench.model.write_bytes(contents)
    assert "model.onnx" in bench.refusal()


def test_a_file_over_2_gib_is_refused_unread(bench):
    bench.build(DYNAMIC)
    os.truncate(bench.model, 2**31)
    assert "2,147,483,648 bytes" in bench.refusal()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"max_storage_bindings": 1}, "node 'Add of y': its kernel needs max_storage_bindings"),
        ({"max_groups": [1, 1]}, '"max_groups" is missing or malformed'),
        ({"storage_alignment": 48}, "not a power of two"),
        ({"spirv_version": "1.0"}, "need 1.3"),
        ({"features": []}, "no device that runs kernels"),
    ],
)
def test_limits(bench, changes, words):
    bench.build(DYNAMIC)
    assert words in bench.refusal("--shape=n=1", *bench.limits(**changes))


def test_limits_of_several_devices_need_a_choice(bench):
    bench.build(DYNAMIC)
    option, path = bench.limits()
    (device,) = json.loads(path.read_text())["devices"]
    tiny = device | {"name": "vulkan:1", "max_storage_bindings": 1}
    path.write_text(json.dumps({"devices": [device, tiny]}))
    assert "--device: vulkan:0, vulkan:1" in bench.refusal("--shape=n=1", option, path)
    assert "the limit is 1" in bench.refusal("--shape=n=1", option, path, "--device=vulkan:1")


def test_a_failure_leaves_the_folder_alone(bench):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in bench.output.rglob("*")}

    bench.build(DYNAMIC)
    bench.plan("--shape=n=1")
    before = contents()
    bench.refusal("--shape=n=2", *bench.limits(max_storage_bindings=1))
    assert contents() == before


def test_version_is_no_refusal(bench):
    with pytest.raises(SystemExit, match="0"):
        bench.attempt("--version")
    assert re.fullmatch(r"weir-import [0-9.]+\n", bench.capsys.readouterr().out)
