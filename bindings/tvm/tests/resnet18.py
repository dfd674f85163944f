# SPDX-License-Identifier: MIT
"""ResNet-18 with its published weights.  Too slow for every run: "make check-tvm-resnet18"."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import tvm
from support import build, expect, floats

MAKER = Path(__file__).parents[3] / "examples/classify/resnet18.py"


@pytest.fixture(scope="module")
def resnet18(tmp_path_factory, local):
    folder = tmp_path_factory.mktemp("resnet18")
    subprocess.run([sys.executable, MAKER, folder / "model.onnx"], check=True)
    model = onnx.load(folder / "model.onnx")
    build(model, local).export_library(str(folder / "model.so"))
    return model, tvm.runtime.load_module(str(folder / "model.so"))


def test_resnet18(resnet18, device):
    model, module = resnet18
    image = floats(1, 3, 224, 224)
    main = tvm.relax.VirtualMachine(module, device)["main"]
    actual, expected = main(tvm.runtime.tensor(image, device)).numpy(), expect(model, image)
    print(f"largest error {abs(actual - expected).max():.2g}, logit {abs(expected).max():.2g}")
    np.testing.assert_allclose(actual, expected, 1e-4, 1e-4, strict=True)
