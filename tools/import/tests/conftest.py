# SPDX-License-Identifier: MIT
"""The tests build small graphs, import them, and run them with the weir in $WEIR_BUILD."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from weir_import.cli import main

BUILD = Path(os.environ["WEIR_BUILD"])


def weir(*arguments):
    command = ["weir", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=300).stdout


class Bench:
    """One model, its plan and its inputs, in a folder of their own."""

    def __init__(self, folder, capsys):
        self.folder = folder
        self.capsys = capsys
        self.model = folder / "model.onnx"
        self.output = folder / "plan"
        self.random = np.random.default_rng(1)
        self.build_folder = BUILD

    def floats(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def build(self, graph, opset=17, **weights):
        header = f'<ir_version: 8, opset_import: ["": {opset}, "acme": 1]>'
        model = onnx.parser.parse_model(f"{header} graph {graph}")
        for name, value in weights.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        onnx.save(model, self.model)

    def attempt(self, *options):
        """The exit status and what went to stderr."""
        status = main([str(self.model), "-o", str(self.output), *map(str, options)])
        return status, self.capsys.readouterr().err

    def plan(self, *options):
        status, messages = self.attempt(*options)
        assert status == 0, messages
        return json.loads((self.output / "plan.json").read_text())

    def refusal(self, *options):
        status, messages = self.attempt(*options)
        assert status == 1
        return messages

    def limits(self, **changes):
        """Options for the first Vulkan device's limits, with @changes."""
        devices = json.loads(weir("info", "--json"))["devices"]
        device = next(device for device in devices if device["name"] == "vulkan:0")
        path = self.folder / "limits.json"
        path.write_text(json.dumps({"devices": [device | changes]}))
        return "--limits", path

    def compare(self, inputs, tolerance=1e-4, expected=None):
        """Asserts that the imported plan gives what is @expected, or else ONNX Runtime's."""
        if expected is None:
            session = onnxruntime.InferenceSession(self.model)
            names = [output.name for output in session.get_outputs()]
            expected = dict(zip(names, session.run(names, inputs), strict=True))
        arguments = []
        for index, (name, value) in enumerate(inputs.items()):
            np.save(self.folder / f"in{index}.npy", value)
            arguments += ["-i", f"{name}={self.folder}/in{index}.npy"]
        for index, name in enumerate(expected):
            arguments += ["-o", f"{name}={self.folder}/out{index}.npy"]
        weir("run", self.output / "plan.json", *arguments)

        for index, (name, wanted) in enumerate(expected.items()):
            print("comparing", name)
            actual = np.load(self.folder / f"out{index}.npy")
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(actual, wanted, tolerance, tolerance, strict=True)
            else:
                np.testing.assert_array_equal(actual, wanted, strict=True)


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", str(BUILD / "tools/weir"), prepend=os.pathsep)
        patch.setenv("WEIR_DEVICE", "vulkan:0")
        patch.setenv("GALLIVM_PERF", "nopt")  # halves lavapipe's time to compile a kernel
        yield


@pytest.fixture
def bench(tmp_path, capsys):
    return Bench(tmp_path, capsys)
