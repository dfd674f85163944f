# SPDX-License-Identifier: MIT
"""Models as users have them: linked, damaged, large, out of order, or from old exporters."""

import os
import resource
import signal
import subprocess
import sys

import numpy as np
import onnx
import pytest
from conftest import weir
from onnx import TensorProto, helper, numpy_helper

PRODUCT = "(float[2, 32] x) => (float[2, 16] y) { y = MatMul(x, w) }"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 2048\n"


def edit(bench, change):
    model = onnx.load(bench.model, load_external_data=False)
    change(model)
    bench.model.write_bytes(model.SerializeToString())


def save_apart(bench):
    """Moves every tensor of the model to the file "data"."""
    onnx.save(
        onnx.load(bench.model),
        bench.model,
        save_as_external_data=True,
        location="data",
        size_threshold=0,
        convert_attribute=True,
    )


def external(name, shape, location, offset=0):
    tensor = TensorProto(name=name, dims=shape, data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value=str(offset))
    return tensor


@pytest.mark.parametrize("opset", [11, 17])
def test_weights_linked_as_in_the_hub_cache(bench, opset):
    bench.build(
        """(float[2, 32] x) => (float[2, 16] y, float[2] k) {
            c = Constant<value = float[1] {0}>()
            k = Constant<value = float[1] {0}>()
            h = MatMul(x, w)
            s = Add(h, c)
            y = If(yes) <then_branch = a () => (float[2, 16] p) { p = MatMul(s, inner) },
                         else_branch = b () => (float[2, 16] q) { q = Neg(s) }>
        }""",
        opset,
        w=bench.floats(32, 16),
        yes=True,
    )

    def fill(model):
        for node, size in zip(model.graph.node, (16, 2), strict=False):
            node.attribute[0].t.CopyFrom(numpy_helper.from_array(bench.floats(size)))
        inner = numpy_helper.from_array(bench.floats(16, 16), "inner")
        model.graph.node[-1].attribute[0].g.initializer.append(inner)

    edit(bench, fill)
    whole = bench.model.read_bytes()
    save_apart(bench)
    for folder in "blobs", "snapshot":
        (bench.folder / folder).mkdir()
    for name, blob in ("model.onnx", "1"), ("data", "2"):
        (bench.folder / name).rename(bench.folder / "blobs" / blob)
        (bench.folder / "snapshot" / name).symlink_to(f"../blobs/{blob}")
    bench.model = bench.folder / "snapshot/model.onnx"
    bench.plan()
    bench.model = bench.folder / "whole.onnx"
    bench.model.write_bytes(whole)
    bench.compare({"x": bench.floats(2, 32)})


@pytest.mark.parametrize("holder", ["initializer", "Constant", "ConstantOfShape"])
@pytest.mark.parametrize("route", ["relative", "absolute", "link"])
def test_weights_outside_the_folder_are_not_read(bench, holder, route):
    other = bench.folder / "other"
    other.write_bytes(bytes(4))
    bench.model = bench.folder / "inside/model.onnx"
    bench.model.parent.mkdir()
    bench.model.with_name("link").symlink_to(other)
    location = {"relative": "../other", "absolute": str(other), "link": "link"}[route]
    bench.build("(float[1] x) => (float[1] y) { y = Add(x, w) }", size=[1])
    tensor, inputs = external("w", [1], location), ["size"] * (holder == "ConstantOfShape")
    if holder == "initializer":
        edit(bench, lambda model: model.graph.initializer.append(tensor))
    else:
        node = helper.make_node(holder, inputs, ["w"], value=tensor)
        edit(bench, lambda model: model.graph.node.append(node))
    assert "outside its folder" in bench.refusal()


@pytest.mark.parametrize(
    ("file", "damage", "words"),
    [
        ("model.onnx", lambda data: b"", "is empty"),
        ("model.onnx", lambda data: data[:40], "cut short"),
        ("model.onnx", lambda data: data[: data.index(b"B\x04\n\x00")], "cut short"),
        ("model.onnx", lambda data: LFS_POINTER, "Git LFS pointer"),
        ("model.onnx", lambda data: b"<!DOCTYPE html><html>", "web page"),
        ("model.onnx", lambda data: b"PK\x03\x04" + data, "zip file"),
        ("data", lambda data: data[:-1], "data is cut short"),
        ("data", lambda data: b"", "data is cut short"),
        ("data", lambda data: LFS_POINTER, "data is a Git LFS pointer"),
        ("data", lambda data: None, "data, which is missing"),
    ],
)
def test_damaged_files(bench, file, damage, words):
    bench.build(PRODUCT, w=bench.floats(32, 16))
    save_apart(bench)
    path = bench.folder / file
    contents = damage(path.read_bytes())
    path.unlink() if contents is None else path.write_bytes(contents)
    assert words in bench.refusal()


def test_a_weight_with_too_few_bytes(bench):
    bench.build(PRODUCT, w=bench.floats(32, 16))
    edit(bench, lambda model: setattr(model.graph.initializer[0], "raw_data", bytes(10)))
    assert "the weight 'w' is damaged" in bench.refusal()


@pytest.mark.parametrize("opset", [13, 17])
def test_a_model_over_2_gib(bench, opset):
    """Most of the file is a hole, and the plan needs only its end."""
    rows, last = 2**19 + 1, bench.floats(1024)
    with (bench.folder / "data").open("wb") as file:
        file.seek(4096 * (rows - 1))
        file.write(last.tobytes())
    graph = "(float[1024] x) => (float[1024] y) { r = Gather(w, i) y = Add(x, r) }"
    bench.build(graph, opset, i=rows - 1)
    edit(bench, lambda model: model.graph.initializer.append(external("w", [rows, 1024], "data")))
    bench.plan()
    bench.build("(float[1024] x) => (float[1024] y) { y = Add(x, r) }", r=last)
    bench.compare({"x": bench.floats(1024)})


def test_more_weights_than_file_descriptors(bench):
    weights = {f"w{n}": bench.floats(4) for n in range(100)}
    bench.build(f"(float[4] x) => (float[4] y) {{ y = Sum(x, {', '.join(weights)}) }}", **weights)
    save_apart(bench)
    code = "import sys, weir_import.cli; sys.exit(weir_import.cli.main())"
    subprocess.run(
        [sys.executable, "-c", code, bench.model, "-o", bench.output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    bench.compare({"x": bench.floats(4)})


@pytest.mark.parametrize("opset", [11, 17])
def test_nodes_out_of_order_or_unused(bench, opset):
    graph = "(float[4] x) => (float[4] y) {{ y = Add(a, b) b = Exp(a) {} a = Neg(x) }}"
    bench.build(graph.format("unused = acme.Warp(b)"), opset)
    bench.plan()
    bench.build(graph.format(""), opset)
    bench.compare({"x": bench.floats(4)})


@pytest.mark.parametrize(
    ("nodes", "words"),
    [("y = Add(x, a) a = Neg(y)", "cycle"), ("y = Add(x, a)", "'a', which nothing computes")],
)
def test_nodes_that_have_no_order(bench, nodes, words):
    bench.build(f"(float[4] x) => (float[4] y) {{ {nodes} }}")
    assert words in bench.refusal()


@pytest.mark.parametrize("iree", [False, True])
def test_an_input_that_is_an_output_and_an_output_listed_twice(bench, iree):
    bench.build(
        """(float[4] x, float[4] s, int64[2] n) => (float[4] s, float[4] y, float[4] y, int64[2] n)
        { y = Add(x, s) }"""
    )
    bench.plan(*["--iree-module", bench.folder / "model.vmfb"] * iree)
    bench.compare({"x": bench.floats(4), "s": bench.floats(4), "n": np.int64([-3, 4])})
    files = (f"--input={name}={bench.folder}/in{n}.npy" for n, name in enumerate("xsn"))
    shown = weir("run", bench.output / "plan.json", *files).decode().splitlines()
    assert [line.partition(":")[0] for line in shown if line[0] != " "] == ["s", "y", "n"]


@pytest.mark.parametrize(
    "unknown", [{"dim_param": "?"}, {"dim_param": "-1"}, {"dim_value": -1}, {}]
)
def test_unknown_dimensions_are_independent(bench, unknown):
    bench.build("(float[n, 3, n] x) => (float[n, 3, n] y) { y = Neg(x) }")

    def rename(model):
        for value in (*model.graph.input, *model.graph.output):
            for dimension in value.type.tensor_type.shape.dim[::2]:
                dimension.CopyFrom(onnx.TensorShapeProto.Dimension(**unknown))

    edit(bench, rename)
    bench.plan(*bench.refusal().split()[-2:])
    assert bench.plan("--shape=x=2x3x5")["buffers"]["y"]["shape"] == [2, 3, 5]
    if name := unknown.get("dim_param"):
        assert bench.plan(f"--shape={name}=4")["buffers"]["y"]["shape"] == [4, 3, 4]


def test_an_opset_from_the_future(bench):
    bench.build(PRODUCT, 99, w=bench.floats(32, 16))
    status, messages = bench.attempt()
    assert status == 0 and "opset 99 is read as" in messages


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("iree", [False, True])
def test_a_refusal_lists_every_operator(bench, opset, iree):
    bench.build(
        """(float[4] x) => (float[4] y) {
            [one] a = acme.Warp(x)
            [two] b = Frobnicate(a)
            [three] c = acme.Warp(b)
            [four] y = acme.Weft(c)
        }""",
        opset,
    )
    message = bench.refusal(*["--iree-module", bench.folder / "model.vmfb"] * iree)
    for words in (
        "acme.Warp (node 'one')",
        "Frobnicate (node 'two')",
        "'three'",
        "Weft (node 'four')",
    ):
        assert words in message


@pytest.mark.parametrize("opset", [12, 17])
@pytest.mark.parametrize(
    "graph",
    [
        "(float[2, 3] x) => (float[1] y) { y = Neg(x) }",
        """(float[2, 3] x) => (float[2, 3] y) {
            y = If(no) <then_branch = a () => (float[2, 3] p) { p = MatMul(x, x) },
                        else_branch = b () => (float[7] q) { q = Neg(x) }>
        }""",
    ],
    ids=["output", "branch"],
)
def test_wrong_shapes_that_no_run_meets(bench, opset, graph):
    bench.build(graph, opset, no=False)
    assert bench.plan()["buffers"]["y"]["shape"] == [2, 3]


@pytest.mark.parametrize("opset", [12, 17])
def test_a_malformed_node_is_named(bench, opset):
    bench.build("(float[2, 3] x) => (float[2, 3] y) { [square] y = MatMul(x, x) }", opset)
    assert "operator MatMul (node 'square'): it is malformed" in bench.refusal()


def test_the_hint_for_a_dynamic_picture_works(bench):
    bench.build(
        "(float[n, 3, h, w] x) => (float[n, 4, a, b] y) { y = Conv(x, k) }",
        k=bench.floats(4, 3, 5, 5),
    )
    bench.plan("--shape", bench.refusal().rpartition("--shape ")[2].strip())


def test_a_name_that_is_not_utf8(bench):
    bench.build("(float[4] x) => (float[4] y) { [abcd] y = Relu(x) }")
    bench.model.write_bytes(bench.model.read_bytes().replace(b"abcd", b"ab\xffd"))
    bench.plan()
    bench.compare({"x": bench.floats(4)})


def test_an_stft_of_two_axes_as_torch_writes_it(bench):
    bench.build(
        "(float[2, 64] x) => (float[2, 7, 9, 2] y) { y = STFT(x, step, window) }",
        step=8,
        window=bench.floats(16),
    )
    bench.plan()
    bench.compare({"x": bench.floats(2, 64)})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_folder(bench, number):
    bench.build(PRODUCT, w=bench.floats(32, 16))
    code = f"""if True:
        import signal, sys, weir_import.cli, weir_import.plan
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        weir_import.plan._write_weights = lambda *_: signal.raise_signal({int(number)})
        sys.exit(weir_import.cli.command())"""
    done = subprocess.run(
        [sys.executable, "-c", code, bench.model, "-o", bench.output],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=False,
    )
    assert done.returncode == 128 + number
    assert not list(bench.output.iterdir())
