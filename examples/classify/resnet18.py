# SPDX-License-Identifier: MIT
"""resnet18.py MODEL.onnx: downloads ResNet-18's weights, and writes them with an ONNX graph.

Their publisher ships no graph, and PyTorch is a large detour.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

BATCH_NORM_EPSILON = 1e-5


class _Builder:
    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def node(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def constant(self, name: str, value: NDArray[Any]) -> str:
        self.initializers.append(numpy_helper.from_array(value.astype(np.float32), name))
        return name

    def conv(self, x: str, conv: str, norm: str, stride: int) -> str:
        """A convolution with its batch normalisation folded in, as exporters write it."""
        gamma, beta, mean, variance = (
            self.weights[f"{norm}.{part}"].astype(np.float64)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gamma / np.sqrt(variance + BATCH_NORM_EPSILON)
        weight = self.weights[f"{conv}.weight"] * scale.reshape(-1, 1, 1, 1)
        return self.node(
            "Conv",
            x,
            self.constant(f"{conv}.weight", weight),
            self.constant(f"{conv}.bias", beta - mean * scale),
            kernel_shape=weight.shape[2:],
            strides=[stride] * 2,
            pads=[weight.shape[2] // 2] * 4,
        )

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.node("Relu", self.conv(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self.conv(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.node("Relu", self.node("Add", x, y))


def build(weights: Mapping[str, NDArray[Any]]) -> onnx.ModelProto:
    """The network from "image" to "logits", for weights under timm's names."""
    net = _Builder(weights)
    x = net.node("Relu", net.conv("image", "conv1", "bn1", 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        x = net.block(x, f"layer{layer}.0", 1 if layer == 1 else 2)
        x = net.block(x, f"layer{layer}.1", 1)
    x = net.node("Flatten", net.node("GlobalAveragePool", x))
    dense = [net.constant(name, weights[name]) for name in ("fc.weight", "fc.bias")]
    net.node("Gemm", x, *dense, output="logits", transB=1)
    graph = helper.make_graph(
        net.nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 1000])],
        net.initializers,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    published = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    onnx.save(build(load_file(published)), sys.argv[1])
