# SPDX-License-Identifier: MIT
"""resnet18.py FILE: writes ResNet-18 as ONNX, with seeded weights and its batch norms folded."""

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def weight(self, *shape: int) -> str:
        """Scaled so that the activations keep their size from layer to layer."""
        values = self.random.standard_normal(shape, np.float32) / float(np.prod(shape[1:])) ** 0.5
        self.weights.append(numpy_helper.from_array(values, f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def add(self, operator: str, *inputs: str, **attributes: int | list[int]) -> str:
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def conv(self, x: str, inputs: int, outputs: int, size: int, stride: int) -> str:
        weights = self.weight(outputs, inputs, size, size), self.weight(outputs)
        return self.add("Conv", x, *weights, strides=[stride] * 2, pads=[size // 2] * 4)

    def block(self, x: str, inputs: int, outputs: int) -> str:
        stride = outputs // inputs
        y = self.add("Relu", self.conv(x, inputs, outputs, 3, stride))
        y = self.conv(y, outputs, outputs, 3, 1)
        shortcut = x if stride == 1 else self.conv(x, inputs, outputs, 1, stride)
        return self.add("Relu", self.add("Add", y, shortcut))


def resnet18() -> onnx.ModelProto:
    net = Network()
    x = net.add("Relu", net.conv("image", 3, 64, 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        x = net.block(x, channels, width)
        channels = width
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    logits = net.add("Gemm", x, net.weight(1000, 512), net.weight(1000), transB=1)
    graph = helper.make_graph(
        net.nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(logits, onnx.TensorProto.FLOAT, [1, 1000])],
        net.weights,
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


if __name__ == "__main__":
    onnx.save(resnet18(), sys.argv[1])
