# SPDX-License-Identifier: MIT
"""ONNX Runtime, which computes a model's constants and says what its results should be."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import onnxruntime

from .dtypes import Array
from .errors import ModelError
from .unsigned import with_unsigned_weights

_FATAL_ONLY = 4
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # its errors have no other common base
        raise ModelError(f"ONNX Runtime cannot run it: {str(error).strip()}") from error


def _rounding_levels(model: onnx.ModelProto) -> list[onnx.AttributeProto]:
    """Above level 1, MatMulNBits rounds its activations."""
    attributes = (each for node in model.graph.node for each in node.attribute)
    return [each for each in attributes if each.name == "accuracy_level" and each.i > 1]


def _exact(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """A copy that ONNX Runtime computes without short cuts, if it would take any."""
    if not _rounding_levels(model):
        return with_unsigned_weights(model)
    model = copy.deepcopy(model)
    for level in _rounding_levels(model):
        level.i = 1
    return with_unsigned_weights(model) or model


class Oracle:
    """A model in ONNX Runtime. Its optimiser stays off, since some rewrites change results."""

    def __init__(self, model: Path | onnx.ModelProto, weights_in: Path | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Starting threads takes longer than computing most constants.
        options.intra_op_num_threads = int(not isinstance(model, Path) and not model.graph.input)
        with _failures():
            if not isinstance(model, Path):
                model = _exact(model) or model
            elif exact := _exact(onnx.load(model, "protobuf", False)):
                model, weights_in = exact, model.absolute().parent
            if weights_in:
                options.add_session_config_entry(_WEIGHTS_FOLDER, str(weights_in))
            source = model if isinstance(model, Path) else model.SerializeToString()
            self._session = onnxruntime.InferenceSession(source, options)

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Any]:
        """The outputs, by name."""
        names = [output.name for output in self._session.get_outputs()]
        with _failures():
            return dict(zip(names, self._session.run(names, dict(inputs)), strict=True))

    def takes(self, inputs: Mapping[str, Array]) -> bool:
        try:
            self.run(inputs)
        except ModelError:
            return False
        return True


def evaluate(model: Path | onnx.ModelProto, inputs: Mapping[str, Array]) -> dict[str, Any]:
    return Oracle(model).run(inputs)
