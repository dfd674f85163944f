# SPDX-License-Identifier: MIT
"""Sessions and instances. ONNX Runtime is the oracle."""

import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
import weir
from harness import axpy, axpy_plan, eventually, floats, hold, params, write_plan
from numpy.testing import assert_allclose, assert_array_equal
from test_arrays import DENSE, SCATTERED

FIXED = """
    fixed (float[3, 4] x, int64[3] n) => (float[3, 2] y, bool[3] big, float16[3, 4] half, float sum)
    <float[4, 2] w = {1, -2, 0.5, 3, -1, 0.25, 2, 1}, int64 limit = {5000000000}> {
        product = MatMul(x, w)
        y = Relu(product)
        big = Greater(n, limit)
        half = Cast<to = 10>(x)
        sum = ReduceSum<keepdims = 0>(x)
    }"""
VARYING = """
    varying (float[rows, 4] a, float[rows, 4] b) => (float[rows, 4] sum, int64[2, found] where) {
        sum = Add(a, b)
        where = NonZero(sum)
    }"""
ENCODER = "encoder (float[rows, 4] x) => (float[rows, 4] hidden) { hidden = Relu(x) }"
DECODER = """
    decoder (float[rows, 4] hidden, float[4, 2] query) => (float[rows, 2] scores) {
        scores = MatMul(hidden, query)
    }"""


def model(text):
    header = '<ir_version: 9, opset_import: ["": 18]>'
    return onnx.parser.parse_model(header + text).SerializeToString()


def oracle(text):
    return onnxruntime.InferenceSession(model(text))


def agree(found, expected):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.fixture(scope="session")
def plans(tmp_path_factory, local):
    """Each kind of ONNX model that a session takes, imported once."""
    folder = tmp_path_factory.mktemp("plans")
    for name, text in ("fixed", FIXED), ("encoder", ENCODER), ("decoder", DECODER):
        (folder / f"{name}.onnx").write_bytes(model(text))
    (folder / "download").write_bytes(model(FIXED))
    weir.InferenceSession(folder / "download", local, save_to=folder / "fixed")
    shapes = {"a": (range(0, 10), 4), "where": "0..20"}
    content = bytearray(model(VARYING))
    weir.InferenceSession(content, local, shapes=shapes, save_to=folder / "varying")
    pair = [folder / "encoder.onnx", folder / "decoder.onnx"]
    weir.InferenceSession(pair, local, shapes={"rows": range(1, 6)}, save_to=folder / "pair")
    return folder


def fixed_feed(seed=0):
    return {"x": floats(3, 4, seed=seed), "n": np.array([1, 2**32, 2**33]) + seed}


def test_a_session_is_used_as_onnx_runtimes_is(device, plans):
    ours, theirs = weir.InferenceSession(plans / "fixed/plan.json", device), oracle(FIXED)
    for ports in "get_inputs", "get_outputs":
        found, expected = (getattr(session, ports)() for session in (ours, theirs))
        assert [(p.name, p.type, p.shape) for p in found] == [
            (p.name, p.type, p.shape) for p in expected
        ]
    first = ours.run(None, fixed_feed())
    for seed, names in enumerate([None, [], ["sum", "y"], ["big"]], 1):
        feed = fixed_feed(seed)
        agree(ours.run(output_names=names, input_feed=feed), theirs.run(names, feed))
    agree(first, theirs.run(None, fixed_feed()))
    by_name = ours.run(fixed_feed())
    assert list(by_name) == ["y", "big", "half", "sum"]
    agree(list(by_name.values()), first)


def test_an_onnx_file_runs_on_a_device_that_is_named(daemon, plans):
    session = weir.InferenceSession(
        str(plans / "fixed.onnx"), daemon.name, import_options=["--fp16"]
    )
    assert "remote" in session.device.info.features
    assert_allclose(session.run(fixed_feed())["y"], oracle(FIXED).run(["y"], fixed_feed())[0], 1e-2)


def test_an_import_that_fails_says_why(local, plans, monkeypatch):
    with pytest.raises(weir.ImportFailed, match=r"(?s)rows.*`shapes`"):
        weir.InferenceSession(plans / "encoder.onnx", local)
    with pytest.raises(ValueError, match="not a plan"):
        weir.InferenceSession(plans / "fixed", local, shapes={"rows": 1})
    with pytest.raises(weir.NotFound, match=r"missing\.json"):
        weir.InferenceSession(plans / "missing.json", local)
    with pytest.raises(TypeError, match=r"SerializeToString\(\), not ModelProto"):
        weir.InferenceSession(onnx.ModelProto(), local)
    with pytest.raises(TypeError, match="or its name, not SessionOptions"):
        weir.InferenceSession(plans / "fixed", onnxruntime.SessionOptions())
    monkeypatch.setenv("PATH", str(plans))
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(plans))
    with pytest.raises(weir.ImportFailed, match="needs the importer"):
        weir.InferenceSession(plans / "fixed.onnx", local)


def test_inputs_may_have_any_layout_or_be_buffers(device, plans):
    session = weir.InferenceSession(plans / "fixed", device)
    forms = [*SCATTERED.values(), *(DENSE[name] for name in DENSE if name != "bytes")]
    forms.append(np.ndarray.tolist)
    for owner in device, weir.Device("cpu"):
        forms.append(lambda values, owner=owner: weir.Buffer.from_array(owner, values))
    theirs = oracle(FIXED)
    for seed, form in enumerate(forms):
        feed = fixed_feed(seed)
        agree(session.run(None, {**feed, "x": form(feed["x"])}), theirs.run(None, feed))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (
            {"x": np.zeros((3, 4))},
            TypeError,
            "input 'x': wrong type: found float64, expected float32",
        ),
        ({"n": [1.5, 2, 3]}, TypeError, "input 'n': expected integers"),
        ({"n": "text"}, TypeError, "input 'n': expected an array"),
        ({"x": floats(4, 3)}, weir.InvalidArgument, r'"x": wrong shape: found \[4, 3\]'),
        ({"x": floats(*[1] * 17)}, weir.InvalidArgument, "more than 16"),
        ({"z": floats(1)}, weir.NotFound, "no input 'z'; it has 'x', 'n'"),
        ({"n": None}, weir.InvalidArgument, "missing: 'n'"),
    ],
)
def test_a_wrong_feed_is_refused(local, plans, change, error, message):
    session = weir.InferenceSession(plans / "fixed", local)
    feed = {name: value for name, value in {**fixed_feed(), **change}.items() if value is not None}
    with pytest.raises(error, match=message):
        session.run(feed)
    agree(session.run(None, fixed_feed()), oracle(FIXED).run(None, fixed_feed()))


def test_wrong_names_are_refused(local, plans):
    session = weir.InferenceSession(plans / "fixed", local)
    with pytest.raises(weir.NotFound, match="no output 'z'; it has 'y', "):
        session.run(["z"], fixed_feed())
    with pytest.raises(weir.NotFound, match="no entry 'z'; it has 'main'"):
        session.run(fixed_feed(), entry="z")
    with pytest.raises(weir.NotFound, match='no dimension "z"'):
        session.run(fixed_feed(), dimensions={"z": 1})
    with pytest.raises(TypeError, match="is a list"):
        session.run("y", fixed_feed())
    with pytest.raises(TypeError, match="a dict of inputs, found ndarray"):
        session.run(None, floats(3, 2))


def sparse_feed(rows, seed=0):
    return {"a": floats(rows, 4, seed=seed) // 70 % 2, "b": np.zeros((rows, 4), np.float32)}


def test_shapes_vary_and_depend_on_the_data(device, plans):
    ours, theirs = weir.InferenceSession(plans / "varying", device), oracle(VARYING)
    assert ours.get_inputs()[0].shape == ["rows", 4]
    assert ours.get_inputs()[0].max_shape == [9, 4]
    assert ours.plan.dimensions["rows"] == weir.Dimension(0, 9, "given")
    for seed, rows in enumerate([5, 1, 0, 7, 2]):
        feed = sparse_feed(rows, seed)
        agree(ours.run(None, feed), theirs.run(None, feed))

    with pytest.raises(weir.InvalidArgument, match="is 10, outside its range of 0 to 9"):
        ours.run(sparse_feed(10))
    with pytest.raises(weir.InvalidArgument, match=r"'a' has the shape \[2, 4\], .* \[3, 4\]"):
        ours.run({"a": floats(2, 4), "b": floats(3, 4)})
    for names in None, ["sum"]:
        with pytest.raises(weir.InvalidArgument, match="is 36, outside its range of 0 to 20"):
            ours.run(names, {"a": np.ones((9, 4), np.float32), "b": np.ones((9, 4), np.float32)})
        device.default_stream.sync()
        agree(ours.run(None, feed), theirs.run(None, feed))


def test_entries_share_state_and_sessions_do_not(device, plans):
    plan = weir.Plan(device, plans / "pair")
    assert plan.entries == ("encoder", "decoder")
    sessions = [weir.InferenceSession(plan), weir.InferenceSession(plan)]
    assert [port.name for port in sessions[0].get_inputs("decoder")] == ["query"]
    for rows, session in enumerate(sessions, 2):
        assert session.run({"x": floats(rows, 4)}) == {}
    for rows, session in enumerate(sessions, 2):
        (hidden,) = oracle(ENCODER).run(None, {"x": floats(rows, 4)})
        expected = oracle(DECODER).run(None, {"hidden": hidden, "query": floats(4, 2)})
        agree(session.run(None, {"query": floats(4, 2)}, entry="decoder"), expected)


def test_state_is_kept_read_and_cleared(device, tmp_path):
    """The plan appends its input to a cache, whose length no input shows."""
    write_plan(
        tmp_path,
        weir_plan=2,
        dimensions={"new": {"min": 1, "max": 4}, "total": {"min": 1, "max": 4}},
        buffers={
            "x": {"role": "input", "dtype": "bf16", "shape": ["new"]},
            "cache": {"role": "state", "dtype": "u16", "shape": [4]},
            "all": {"role": "output", "dtype": "bf16", "shape": ["total"]},
        },
        entries={
            "main": {
                "inputs": ["x"],
                "outputs": ["all"],
                "steps": [
                    {
                        "copy": "x",
                        "to": {
                            "buffer": "cache",
                            "offset": "2 * (total - new)",
                            "bytes": "2 * new",
                        },
                    },
                    {"copy": {"buffer": "cache", "bytes": "2 * total"}, "to": "all"},
                ],
            }
        },
    )
    bfloat16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
    session, values = weir.InferenceSession(tmp_path, device), np.array([1, 2, 3], bfloat16)
    with pytest.raises(weir.InvalidArgument, match='"total"'):
        session.run({"x": values})
    session.run({"x": values[:2]}, dimensions={"total": 2})
    outputs = session.run({"x": values[2:].view("V2")}, dimensions={"total": 3})
    assert outputs["all"].view(bfloat16).tolist() == [1, 2, 3]
    assert session.get_state("cache").view(bfloat16).tolist() == [1, 2, 3, 0]
    session.clear_state()
    assert not session.get_state("cache").any()


@pytest.mark.parametrize("entered", [False, True])
def test_a_run_follows_the_current_stream(device, tmp_path, entered):
    session = weir.InferenceSession(axpy_plan(tmp_path), device)
    x = weir.Buffer.from_array(device, floats(64))
    stream = weir.Stream(device) if entered else device.default_stream

    def run():
        if not entered:
            return session.run({"x": x, "b": floats(64)})
        with stream:
            return session.run({"x": x, "b": floats(64)})

    gate = hold(stream)
    stream.launch(axpy(device), 1, [x, x], params(1, 64))
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run)
        with pytest.raises(TimeoutError):
            result.result(0.05)
        gate.signal()
    assert_array_equal(result.result()["y"], 5 * floats(64))

    hold(stream)  # and dropped, which fails the stream
    with pytest.raises(weir.Cancelled):
        run()
    stream.reset()
    assert_array_equal(run()["y"], 5 * floats(64))


def test_a_run_is_on_the_default_stream_while_a_timer_is(local, tmp_path):
    """On any other, the timer would leave it out."""
    session, stream = weir.InferenceSession(axpy_plan(tmp_path), local), local.default_stream
    other, feed = weir.Device("cpu"), {"b": floats(64)}
    feed["x"] = weir.Buffer.from_array(other, floats(64))

    def while_a_run_is_held(wait):
        gate = hold(other.default_stream)
        with ThreadPoolExecutor() as pool:
            result = pool.submit(session.run, feed)
            try:
                wait()
            finally:
                gate.signal()
        assert_array_equal(result.result()["y"], 3 * floats(64))

    with weir.Timer(local) as timer:
        while_a_run_is_held(lambda: eventually(lambda: stream.pending > 2))
    assert timer.elapsed() > 0
    weir.Timer(local).start()  # and dropped
    while_a_run_is_held(lambda: time.sleep(0.05) or stream.sync(10))


def test_threads_share_a_session(device, plans):
    ours, theirs = weir.InferenceSession(plans / "varying", device), oracle(VARYING)
    feeds = [sparse_feed(seed % 5, seed) for seed in range(60)]
    with ThreadPoolExecutor(4) as pool:
        for feed, found in zip(feeds, pool.map(lambda f: ours.run(None, f), feeds), strict=True):
            agree(found, theirs.run(None, feed))


def test_an_instance_queues_runs_on_bound_buffers(device, plans):
    instance, stream = weir.Instance(weir.Plan(device, plans / "varying")), weir.Stream(device)
    queued, gate = [], hold(stream)
    for rows in 3, 5:
        feed, room = sparse_feed(rows, rows), weir.Buffer(device, (9, 4), np.float32)
        for name, values in feed.items():
            instance.bind_input(name, weir.Buffer.from_array(device, values))
        instance.bind_output("sum", room)
        instance.bind_output("where", weir.Buffer(device, 40, np.int64))
        queued.append((feed, room, instance.run(stream)))
    with pytest.raises(weir.Timeout):
        queued[0][2].output("where")
    with pytest.raises(ValueError, match="depends on a result"):
        instance.output("where")
    gate.signal()
    stream.sync()
    for feed, room, run in queued:
        found = [room[: run.dimension("rows")].read(), run.output("where").read()]
        agree(found, oracle(VARYING).run(None, feed))

    instance.bind_input("b", weir.Buffer(device, (2, 4), np.float32))
    with pytest.raises(weir.InvalidArgument, match=r"'a' has the shape \[5, 4\]"):
        instance.run(stream)
    with pytest.raises(TypeError, match="found int32"):
        instance.bind_input("a", weir.Buffer(device, (2, 4), np.int32))
    with pytest.raises(ValueError, match="another device"):
        instance.bind_input("a", weir.Buffer(weir.Device("cpu"), (2, 4), np.float32))


def test_an_instances_own_buffers_go_in_a_graph(device, tmp_path):
    instance = weir.Instance(weir.Plan(device, axpy_plan(tmp_path)), binding=False)
    stream, x = weir.Stream(device), floats(64)
    with stream.capture() as graph:
        stream.write(instance.input("x"), x)
        stream.copy(instance.input("b"), instance.input("x"))
        instance.run(stream)
        y = stream.read(instance.output("y"))
    del instance
    stream.replay(graph)
    stream.sync()
    assert_array_equal(y, 3 * x)
