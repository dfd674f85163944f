# SPDX-License-Identifier: MIT
"""weir-import --tune on boards that it reserves."""

import json
import signal
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from conftest import until

RANDOM = np.random.default_rng(1)
X, W = RANDOM.standard_normal((16, 24), np.float32), RANDOM.standard_normal((24, 32), np.float32)


@pytest.fixture
def tune(tmp_path, monkeypatch):
    """The command, which starts with nothing learnt."""
    graph = "(float[16, 24] x) => (float[16, 32] y) { y = MatMul(x, w) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> graph {graph}')
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("WEIR_DEVICE", "cpu")  # which could tune nothing
    onnx.save(model, "model.onnx")
    return "weir-import", "model.onnx", "-o", "plan", "--tune"


def test_tuning_carries_on_when_a_board_dies(lab, tune, tmp_path):
    for name in "doomed", "spared":
        lab.add_board(name, "pair")
    with lab.spawn("alice", *tune, "--tune-reserve=gpu=pair") as importer:
        assert "round 1, 2 candidates on 2 devices" in importer.stderr.readline()
        lab.exporters["doomed"].kill()
        messages, output = importer.stderr.read(), importer.stdout.read()
    assert importer.returncode == 0, messages
    assert "going on without doomed" in messages
    assert "is wrong" not in messages
    assert "tuned on llvmpipe" in output
    assert "time ran out" not in output
    (file,) = (tmp_path / "cache/weir/tuning").iterdir()
    (tried,) = json.loads(file.read_text())["tried"].values()
    assert len(tried) == len(set(tried)) > 2

    np.save("x.npy", X)
    command = "weir", "run", "plan/plan.json", "-d", "vulkan:0", "-i", "x=x.npy", "-o", "y=y.npy"
    subprocess.run(command, check=True)
    np.testing.assert_allclose(np.load("y.npy"), X @ W, 1e-4, 1e-4)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_boards_are_released_on_a_signal(lab, tune, number):
    with lab.spawn("alice", *tune, "--tune-reserve=gpu=soft") as importer:
        assert "round 1" in importer.stderr.readline()
        assert lab.holders() == {"one": "alice", "two": "alice"}
        importer.send_signal(number)
    if number == signal.SIGKILL:
        until(lab.idle)


def test_boards_are_released_on_an_error(lab, tune, tmp_path):
    listed = json.loads(subprocess.check_output(["weir", "info", "-d", "vulkan:0", "--json"]))
    listed["devices"][0] |= {"vendor_id": 0x13B5}
    (tmp_path / "mali.json").write_text(json.dumps(listed))
    done = lab.run("alice", *tune, "--tune-reserve=name=two", "--limits=mali.json")
    assert done.returncode == 1
    assert "another GPU than two" in done.stderr
