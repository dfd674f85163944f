# SPDX-License-Identifier: MIT
"""
weir and ONNX Runtime draw different random numbers. So --verify compares a copy of the model, in
which ordinary operators make a fixed pattern in their place.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir

from .model import read_unshaped

REMARK = "its random numbers cannot be compared, so both sides had a fixed pattern instead"
_PERIOD, _STEP = 1024, 633  # near the golden ratio, so that neighbours lie far apart
_DRAWS = "Bernoulli", "Multinomial", "RandomNormal", "RandomUniform"


def _replace(node: ir.Node) -> None:
    tape, attributes = ir.tape.Tape(), node.attributes

    def op(name: str, *inputs: Any, **settings: int) -> ir.Value:
        values = [
            each
            if isinstance(each, ir.Value)
            else tape.op("Constant", [], {"value": ir.tensor(each)})
            for each in inputs
        ]
        return tape.op(name, values, settings)

    x, dtype = next(iter(node.inputs), None), attributes.get_int("dtype")
    if node.op_type == "Multinomial":
        samples = np.array([1, attributes.get_int("sample_size", 1)])
        y, dtype = op("Tile", op("ArgMax", x, axis=1), samples), dtype or ir.DataType.INT32
    else:
        shape = op("Shape", x) if x else np.array(attributes.get_ints("shape"), np.int64)
        count = op("Size", op("ConstantOfShape", shape))
        places = op("Mul", op("Range", np.array(0), count, np.array(1)), np.array(_STEP))
        steps = op("Cast", op("Mod", places, np.array(_PERIOD)), to=ir.DataType.FLOAT)
        low, high = attributes.get_float("low", 0), attributes.get_float("high", 1)
        if "Normal" in node.op_type:
            mean, scale = attributes.get_float("mean", 0), attributes.get_float("scale", 1)
            low, high = mean - 2 * scale, mean + 2 * scale
        y = op("Mul", steps, np.array((high - low) / _PERIOD, np.float32))
        y = op("Reshape", op("Add", y, np.array(low, np.float32)), shape, allowzero=1)
        if node.op_type == "Bernoulli":
            y = op("Less", y, op("Cast", x, to=ir.DataType.FLOAT))
    if dtype or x:
        y = op("Cast", y, to=dtype) if dtype else op("CastLike", y, x)
    for number, each in enumerate(tape.nodes):
        each.outputs[0].name = f"{node.outputs[0].name} (pattern {number})"
    assert node.graph is not None
    ir.convenience.replace_nodes_and_values(node.graph, node, [node], tape.nodes, node.outputs, [y])


@contextmanager
def steady_copies(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Each has the name of its model and of that one's folder, which entries are called after."""
    with tempfile.TemporaryDirectory(prefix="weir-import.") as folder:
        copies = [
            Path(folder, str(n), *path.absolute().parts[1:][-2:]) for n, path in enumerate(paths)
        ]
        for path, copy in zip(paths, copies, strict=True):
            model = read_unshaped(path)
            for node in list(model.graph.all_nodes()):
                if not node.domain and node.op_type.removesuffix("Like") in _DRAWS:
                    _replace(node)
            copy.parent.mkdir(parents=True)
            ir.save(model, copy, format="protobuf", external_data=f"{copy.name}.data")
        yield copies
