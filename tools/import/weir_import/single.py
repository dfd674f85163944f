# SPDX-License-Identifier: MIT
"""One node as a model of its own, which is how the ONNX libraries and IREE take it."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnx.reference
import onnx_ir as ir
from onnx import helper, numpy_helper

from .dtypes import PLAN_TYPES, Array, DType, from_onnx
from .errors import ModelError
from .oracle import evaluate
from .size import Varying, fixed, most
from .tensor import Tensor, constant

SHAPED_BY_DATA = "its result's shape depends on the data, and weir has no kernel for it"
_SMALL = 1 << 16  # elements; a model copies its initialisers, and holds 2 GiB at most
_IR_VERSION = 10  # the first with 4-bit types


def _type_of(tensor: Tensor) -> onnx.TypeProto:
    element = helper.np_dtype_to_tensor_dtype(tensor.dtype)
    return helper.make_tensor_type_proto(
        element, [None if isinstance(n, Varying) else n for n in tensor.shape]
    )


def _ones(tensor: Tensor) -> Array:
    return np.ones([*map(most, tensor.shape)], tensor.dtype)


class SingleNode:
    """Its inputs are called "input0" and so on, and its outputs likewise."""

    def __init__(
        self, node: ir.Node, inputs: Sequence[Tensor | None], opsets: Mapping[str, int]
    ) -> None:
        self.inputs = {f"input{n}": tensor for n, tensor in enumerate(inputs) if tensor}
        self.proto = helper.make_node(
            node.op_type,
            [f"input{n}" if tensor else "" for n, tensor in enumerate(inputs)],
            [f"output{n}" if value.name else "" for n, value in enumerate(node.outputs)],
            domain=node.domain,
        )
        self.proto.attribute.extend(map(ir.serde.serialize_attribute, node.attributes.values()))
        self.opsets = [helper.make_opsetid(domain, opset) for domain, opset in opsets.items()]
        self.schema = None
        if onnx.defs.has(node.op_type, opsets.get(node.domain, 0), node.domain):
            self.schema = onnx.defs.get_schema(node.op_type, opsets[node.domain], node.domain)

    def check(self) -> None:
        """Whether its attributes, types and shapes are what ONNX allows."""
        if not self.schema or self.schema.deprecated:
            return
        types = {name: _type_of(tensor) for name, tensor in self.inputs.items()}
        # An empty constant stands for an absent input in some operators.
        empty = {
            name: numpy_helper.from_array(tensor.array)
            for name, tensor in self.inputs.items()
            if tensor.is_constant and not tensor.count
        }
        try:
            onnx.shape_inference.infer_node_outputs(
                self.schema, self.proto, types, empty, opset_imports=self.opsets
            )
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            # Exporters write what ONNX Runtime runs, such as an STFT of a signal of two axes.
            if not self._runs():
                cause = str(error).strip().splitlines()[0].rpartition("Error] ")[2]
                raise ModelError(f"it is malformed: {cause}") from error

    def _runs(self) -> bool:
        model = self.model()
        given = {value.name: self.inputs[value.name] for value in model.graph.input}
        for value in model.graph.input:
            value.type.tensor_type.ClearField("shape")
        try:
            evaluate(model, {name: _ones(x) for name, x in given.items()})
        except ModelError:
            return False
        return True

    def with_inputs(self, change: Callable[[Tensor], Tensor]) -> "SingleNode":
        other = copy.copy(self)
        other.inputs = {name: change(tensor) for name, tensor in self.inputs.items()}
        return other

    def outputs(self) -> dict[str, tuple[DType, tuple[int, ...]]]:
        """The type and shape of each, by its name."""
        model = self.model()
        for tensor in self.inputs.values():
            fixed(tensor.shape)
        if not self.schema:
            # ONNX knows nothing of other domains' operators, but a run shows their results.
            ones = {v.name: self.inputs[v.name] for v in model.graph.input}
            results = evaluate(model, {name: _ones(x) for name, x in ones.items()})
            return {name: (values.dtype, values.shape) for name, values in results.items()}
        found = {}
        for value in onnx.shape_inference.infer_shapes(model).graph.output:
            kind = value.type.tensor_type
            if not kind.HasField("shape") or not all(
                d.HasField("dim_value") and d.dim_value >= 0 for d in kind.shape.dim
            ):
                raise ModelError(SHAPED_BY_DATA)
            found[value.name] = (
                from_onnx(kind.elem_type),
                tuple(d.dim_value for d in kind.shape.dim),
            )
        return found

    def model(self, embed: int = _SMALL) -> onnx.ModelProto:
        """Constants of up to @embed elements become initialisers, and the others inputs."""
        graph = helper.make_graph([self.proto], "node", [], [])
        for name, tensor in self.inputs.items():
            # ONNX Runtime takes no arrays of the types that numpy lacks.
            fits = most(tensor.count) <= embed or tensor.dtype not in PLAN_TYPES
            if embed and fits and tensor.is_constant:
                graph.initializer.append(numpy_helper.from_array(tensor.array, name))
            else:
                graph.input.append(helper.make_value_info(name, _type_of(tensor)))
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.proto.output if name)
        return helper.make_model(graph, opset_imports=self.opsets, ir_version=_IR_VERSION)

    def spread(self, values: Mapping[str, Any]) -> list[Any]:
        """@values, by the names of the outputs, in their order."""
        return [values.get(name) for name in self.proto.output]

    def fold(self) -> list[Any]:
        """The outputs, for inputs that are all constants."""
        model = self.model()
        large = {value.name: self.inputs[value.name].array for value in model.graph.input}
        try:
            values = evaluate(model, large)
        except ModelError as error:
            # It lacks some types, and the newest operators.
            try:
                results = onnx.reference.ReferenceEvaluator(model).run(None, large)
            except Exception:
                raise error from None
            values = {out.name: r for out, r in zip(model.graph.output, results, strict=True)}
        return self.spread({name: _constants(value) for name, value in values.items()})

    def function(self) -> ir.Graph | None:
        """The graph of simpler operators by which ONNX defines this one, on the same inputs."""
        schema: Any = self.schema  # its stub lacks these members
        if not schema or not (schema.has_function or schema.has_context_dependent_function):
            return None
        name = (schema.domain, schema.name)
        try:
            model = onnx.inliner.inline_selected_functions(
                self.model(embed=0), [name], inline_schema_functions=True
            )
        except (RuntimeError, onnx.checker.ValidationError):
            return None
        unchanged = any((node.domain, node.op_type) == name for node in model.graph.node)
        return None if unchanged else ir.serde.deserialize_model(model).graph


def _constants(value: Any) -> Any:
    if isinstance(value, list):
        return [_constants(item) for item in value]
    return constant(np.asarray(value))
