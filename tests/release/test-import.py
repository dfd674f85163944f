# SPDX-License-Identifier: MIT
"""Each importer's plans run on the other's library, and the released command lines still import.

Both importers run in this Python, which has today's dependencies: the release pins the same ones.
"""

import json
import os
import sys
import tomllib
import unittest

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from releases import RELEASED, TODAY, ReleaseTest, options_in

# A small convolutional network and an attention layer, with a dimension for each --shape form.
GRAPH = """<ir_version: 8, opset_import: ["": 17]>
graph (float[batch, 3, 12, 12] image, int64[rows, tokens] ids)
    => (float[batch, 5] classes, float[rows, tokens, 16] mixed)
{
    c = Conv<pads = [1, 1, 1, 1]>(image, w, b)
    r = Relu(c)
    mean = GlobalAveragePool(r)
    flat = Flatten(mean)
    classes = Gemm<transB = 1>(flat, dense)

    x = Gather(table, ids)
    k = Transpose<perm = [0, 2, 1]>(x)
    scores = MatMul(x, k)
    p = Softmax<axis = -1>(scores)
    mixed = MatMul(p, x)
}"""
WEIGHTS = {"w": (8, 3, 3, 3), "b": (8,), "dense": (5, 8), "table": (50, 16)}

PLAIN = "model.onnx -o plan --shape batch=2 --shape ids=1x7"
FITTED = "model.onnx --output plan --shape image=2,3,12,12 --shape rows=1 --shape tokens=7"
FITTED += " --limits all.json --device vulkan:0 --direct-convolutions --verify"
MODULE = f"{PLAIN} --limits one.json --iree-module model.vmfb"
# The exit status of each.
OTHERS = {
    "-h": 0,
    "--help": 0,
    "--version": 0,
    "model.onnx -o plan": 1,
    f"{PLAIN} --limits model.onnx": 1,
    f"{PLAIN} --device vulkan:0": 2,
}


class Import(ReleaseTest):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        model = onnx.parser.parse_model(GRAPH)
        for name, shape in WEIGHTS.items():
            value = random.standard_normal(shape, np.float32) / 2
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        onnx.save(model, self.folder / "model.onnx")

        inputs = {
            "image": random.standard_normal((2, 3, 12, 12), np.float32),
            "ids": random.integers(50, size=(1, 7)),
        }
        for name, value in inputs.items():
            np.save(self.folder / name, value)
        session = onnxruntime.InferenceSession(self.folder / "model.onnx")
        self.expected = session.run(["classes", "mixed"], inputs)

        for file, line in ("all.json", "info --json"), ("one.json", "info -d vulkan:0 --json"):
            (self.folder / file).write_text(self.weir(RELEASED, line).stdout)

    def importer(self, tree, line, status=0):
        """As the script that pip would make for that tree, with its weir for --verify."""
        folder = tree.source / "tools/import"
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        module, function = project["scripts"]["weir-import"].split(":")
        script = f"""if True:
            import {module} as entry
            assert entry.__file__.startswith({str(folder)!r}), entry.__file__
            raise SystemExit(entry.{function}())"""
        command = [sys.executable, "-B", "-c", script, *line.split()]
        path = f"{tree.build}/tools/weir:{os.environ['PATH']}"
        result = self.execute(command, status, PYTHONPATH=str(folder), PATH=path)
        self.assertNotIn("Traceback", result.stderr)
        return result

    def assert_right(self, tree):
        self.assertEqual(json.loads((self.folder / "plan/plan.json").read_text())["weir_plan"], 1)
        files = "-i image=image.npy -i ids=ids.npy -o classes=0.npy -o mixed=1.npy"
        self.weir(tree, f"run plan/plan.json {files}")
        for index, expected in enumerate(self.expected):
            actual = np.load(self.folder / f"{index}.npy")
            np.testing.assert_allclose(actual, expected, 1e-3, 1e-4, strict=True)

    def test_a_released_plan_runs_today(self):
        self.importer(RELEASED, PLAIN)
        self.assert_right(TODAY)

    def test_a_released_plan_for_limits_saved_today_runs_today(self):
        (self.folder / "all.json").write_text(self.weir(TODAY, "info --json").stdout)
        self.importer(RELEASED, FITTED)
        self.assert_right(TODAY)

    def test_todays_plan_runs_on_the_release(self):
        self.importer(TODAY, PLAIN)
        self.assert_right(RELEASED)

    def test_todays_plan_for_released_limits_runs_on_the_release(self):
        self.importer(TODAY, FITTED)
        self.assert_right(RELEASED)

    def test_a_module_holds_the_plans_kernels(self):
        self.importer(TODAY, MODULE)
        self.assert_right(RELEASED)
        module = (self.folder / "model.vmfb").read_bytes()
        for kernel in json.loads((self.folder / "plan/plan.json").read_text())["kernels"].values():
            self.assertTrue((self.folder / "plan" / kernel["spirv"]).read_bytes() in module)

    def test_the_other_command_lines(self):
        for line, status in OTHERS.items():
            with self.subTest(line):
                self.importer(TODAY, line, status)
                self.assertFalse((self.folder / "plan").exists())

    def test_no_released_option_is_left_out(self):
        used = options_in(" ".join([PLAIN, FITTED, MODULE, *OTHERS]))
        # The help quotes "weir info --json".
        self.assertEqual(options_in(self.importer(RELEASED, "--help").stdout) - used, {"--json"})


if __name__ == "__main__":
    unittest.main()
