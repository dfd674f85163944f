# SPDX-License-Identifier: MIT
"""Converts a model for ncnn with pnnx, then tidies it as ncnn's own optimiser or an expert would.

Neither wheel has that optimiser, and ncnn should not lose for the way a model was exported.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import onnx
from zoo import Folder, unpacked

VERSION = "20261020"  # of ncnn and pnnx


@dataclass
class Layer:
    """A line of a .param file."""

    kind: str
    name: str
    inputs: list[str]
    outputs: list[str]
    settings: dict[str, str]

    @classmethod
    def parse(cls, line: str) -> "Layer":
        kind, name, n_inputs, n_outputs, *rest = line.split()
        middle, end = int(n_inputs), int(n_inputs) + int(n_outputs)
        settings = dict(setting.split("=") for setting in rest[end:])
        return cls(kind, name, rest[:middle], rest[middle:end], settings)

    def __str__(self) -> str:
        head = f"{self.kind} {self.name} {len(self.inputs)} {len(self.outputs)}"
        return " ".join([head, *self.inputs, *self.outputs, *map("=".join, self.settings.items())])


def _tidy(layers: list[Layer]) -> list[Layer]:
    """Each blob has one reader, since ncnn has a layer for sharing one."""
    makers = {blob: layer for layer in layers for blob in layer.outputs}
    kept = []
    for layer in layers:
        before = makers[layer.inputs[0]] if layer.inputs else layer
        if layer.kind == "HardSwish" and before.kind.startswith(("Convolution", "InnerProduct")):
            before.settings |= {
                "9": "6",
                "-23310": f"2,{layer.settings['0']},{layer.settings['1']}",
            }
            before.outputs = layer.outputs
            makers[layer.outputs[0]] = before
            continue
        if layer.kind == "Reduction":  # in these models, always the mean of each channel
            layer.kind, layer.settings = "Pooling", {"0": "1", "4": "1"}
        elif layer.kind == "Convolution" and _gives_vector(before):
            names = {"0": "0", "5": "1", "6": "2", "9": "9", "-23310": "-23310"}
            layer.kind = "InnerProduct"
            layer.settings = {names[k]: v for k, v in layer.settings.items() if k in names}
        kept.append(layer)
    return kept


def _gives_vector(layer: Layer) -> bool:
    return layer.kind == "InnerProduct" or (layer.kind, layer.settings.get("4")) == ("Pooling", "1")


def convert(folder: Folder) -> Path:
    """Returns the stem of the .param and .bin files."""
    work = folder.path / "ncnn"
    work.mkdir(exist_ok=True)
    onnx.save(onnx.load(folder.source), work / "model.onnx")  # with its weights inside
    pnnx = unpacked(folder.path.parent, f"pnnx=={VERSION}") / "pnnx/pnnx"
    shape = ",".join(map(str, folder.inputs["image"].shape))
    command = [str(pnnx), "model.onnx", f"inputshape=[{shape}]", "fp16=0"]
    subprocess.run(command, cwd=work, check=True, capture_output=True)

    param = work / "model.ncnn.param"
    magic, _, *lines = param.read_text().splitlines()
    layers = _tidy([Layer.parse(line) for line in lines])
    counts = f"{len(layers)} {sum(len(layer.outputs) for layer in layers)}"
    param.write_text("".join(f"{line}\n" for line in (magic, counts, *layers)))
    return work / "model.ncnn"
