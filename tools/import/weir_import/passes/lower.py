# SPDX-License-Identifier: MIT
"""
Walks an ONNX graph and works out each value's shape. A node becomes a constant if its inputs are,
or else launches: of its own kernel, of the operators that define it, or of IREE's kernels.
"""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx_ir as ir

from ..builder import Builder
from ..errors import ModelError, NeedsSize, Unsupported
from ..model import ONNX_ERRORS, describe, node_names, qualified, reads
from ..ops import Node, operators
from ..ops.sizes import from_sizes
from ..refusals import UNKNOWN, is_unknown, refusal
from ..single import SingleNode
from ..size import Size, varies
from ..tensor import Tensor, constant

_FOLDABLE = "", "ai.onnx.ml", "com.microsoft"  # the domains that ONNX Runtime computes
_FAILED = object()  # the value of a node that could not be lowered

Fallback = Callable[[Builder, SingleNode, str], list[Any]]  # takes the node's description too


def _attribute(attribute: ir.Attr) -> Any:
    if attribute.type == ir.AttributeType.TENSOR:
        return attribute.as_tensor().numpy()
    return attribute.value


def _is_plain(node: ir.Node, inputs: Sequence[Any]) -> bool:
    """Whether it has only tensors for inputs, and no graph that could reach other values."""
    nested = any(a.type == ir.AttributeType.GRAPH for a in node.attributes.values())
    return not nested and all(value is None or isinstance(value, Tensor) for value in inputs)


def _obstacle(node: ir.Node) -> str | None:
    """Why no kernel can run this operator, whatever its inputs."""
    if qualified(node) in operators():
        return None
    if node.domain == "com.microsoft.nchwc":
        return "ONNX Runtime made it for one processor; save the model at ORT_ENABLE_EXTENDED"
    return UNKNOWN if is_unknown(node) else None


class Lowerer:
    def __init__(
        self,
        builder: Builder,
        opsets: Mapping[str, int],
        fallback: Fallback,
        bounds: Mapping[str, range],
    ) -> None:
        self.bounds = bounds
        self.builder = builder
        self.opsets = opsets
        self.fallback = fallback
        self.values: dict[ir.Value, Any] = {}
        self.measured: dict[Tensor, Size] = {}  # the counts that have been read
        self.description = ""  # of the outermost node that is being lowered
        self.doomed = False  # whether some node has failed
        self.refused_by_iree: dict[str, str | None] = {}  # by operator: why its last node was

    def _value(self, value: ir.Value | None) -> Any:
        if value is not None and value not in self.values:
            if (weight := value.const_value) is None:
                raise ModelError(f"nothing computes {value.name!r}")
            try:
                self.values[value] = self.builder.once(value, lambda: constant(weight.numpy()))
            except (TypeError, ValueError) as error:
                raise ModelError(f"the weight {value.name!r} is damaged: {error}") from error
        return None if value is None else self.values[value]

    def _node(self, node: ir.Node, inputs: list[Any]) -> Node:
        attributes = {name: _attribute(each) for name, each in node.attributes.items()}
        used = tuple(bool(value.uses()) or value.is_graph_output() for value in node.outputs)
        opset = self.opsets.get(node.domain, 1)
        names = [str(value.name) for value in node.outputs] or [""]

        def measure(count: Tensor, largest: int) -> Size:
            name = next((name for name in names if name in self.bounds), names[0])
            self.builder.space.bounded.add(name)
            if name in self.bounds or count not in self.measured:
                bounds = self.bounds.get(name, range(largest + 1))
                self.measured[count] = self.builder.measure(count, name, bounds)
            return self.measured[count]

        return Node(node.op_type, opset, inputs, attributes, used, self._inner, measure)

    def _own(self, node: ir.Node, inputs: list[Any]) -> list[Any]:
        try:
            results = operators()[qualified(node)].lower(self.builder, self._node(node, inputs))
        except NeedsSize as error:
            raise ModelError(f"{error}{self._advice(node.inputs[error.index])}") from error
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"its inputs or attributes are malformed ({error})") from error
        return list(results) if isinstance(results, tuple) else [results]

    def _advice(self, value: ir.Value | None) -> str:
        """Names the one integer that a shape is made from, which --shape can bound."""
        while value and (node := value.producer()):
            tensor = self.values[value]
            if isinstance(tensor, Tensor) and tensor.count == 1 and tensor.dtype.kind in "iu":
                option = shlex.quote(f"{value.name}=1..1000")
                return f"; give the range that it can have, as in --shape {option}"
            tensors = ((each, self.values.get(each)) for each in node.inputs if each)
            value = next((v for v, t in tensors if isinstance(t, Tensor) and not t.is_known), None)
        return ""

    def _results(self, node: ir.Node, inputs: list[Any]) -> list[Any]:
        own = operators().get(qualified(node))
        if not _is_plain(node, inputs):
            if not own:
                raise ModelError(_obstacle(node) or "weir has no kernel for it")
            return self._own(node, inputs)

        single = SingleNode(node, inputs, self.opsets)
        known = all(tensor.is_constant for tensor in single.inputs.values())
        if known and (not own or own.folds):
            try:
                return single.fold()
            except ModelError:
                if not own or single.schema:
                    raise
                return self._own(node, inputs)  # ONNX Runtime has some only for GPUs
        if obstacle := _obstacle(node):
            raise ModelError(obstacle)
        single.check()
        if (
            own
            and not node.domain
            and all(t.is_known for t in single.inputs.values())
            and not known
        ):
            with suppress(ArithmeticError, LookupError, ValueError):  # its operator will say why
                if sizes := from_sizes(self.builder, self._node(node, inputs)):
                    return [sizes]
        reason = "weir has no kernel for it"
        try:
            if own:
                return self._own(node, inputs)
        except Unsupported as error:
            reason = str(error)
        if function := single.function():
            names = [str(value.name) for value in function.outputs]
            results = self._inner(function, list(single.inputs.values()))
            return single.spread(dict(zip(names, results, strict=True)))
        if any(varies(tensor.shape) for tensor in single.inputs.values()):
            raise ModelError(reason if own else f"{reason}, and IREE's take only fixed shapes")
        try:
            return single.fold() if known else self._with_iree(qualified(node), single)
        except ModelError as error:
            raise ModelError(f"{reason}; {error}") from error

    def _with_iree(self, operator: str, single: SingleNode) -> list[Any]:
        """It takes seconds, so once the model is refused one node speaks for its operator."""
        if self.doomed and operator in self.refused_by_iree:
            if problem := self.refused_by_iree[operator]:
                raise ModelError(problem)
            return self._placeholders(single)
        self.refused_by_iree[operator] = None
        try:
            return self.fallback(self.builder, single, self.description)
        except ModelError as error:
            self.refused_by_iree[operator] = str(error)
            raise

    def _placeholders(self, single: SingleNode) -> list[Any]:
        types = single.outputs().items()
        return single.spread({name: self.builder.empty(s, dtype) for name, (dtype, s) in types})

    def _lower(self, node: ir.Node) -> None:
        results = self._results(node, [self._value(value) for value in node.inputs])
        for index, value in enumerate(node.outputs):
            self.values[value] = self._bounded(
                value, results[index] if index < len(results) else None
            )
        self.builder.space.claim(self.description)

    def _bounded(self, value: ir.Value, result: Any) -> Any:
        """An integer to which --shape has given a range becomes a size."""
        name = str(value.name)
        is_integer = isinstance(result, Tensor) and result.count == 1 and result.dtype.kind in "iu"
        if name not in self.bounds or not is_integer or result.is_known:
            return result
        self.builder.space.bounded.add(name)
        size = self.builder.measure(result, name, self.bounds[name])
        return self.builder.known(np.full(result.shape, size, object), result.dtype)

    def _inner(self, graph: ir.Graph, inputs: Sequence[Any]) -> list[Any]:
        """A branch, a loop's body or a function. Its launches count as the outer node's."""
        self.values.update(zip(graph.inputs, inputs, strict=True))
        for node in graph:
            try:
                self._lower(node)
            except ModelError as error:
                raise ModelError(f"within it, {describe(node)}: {error}") from error
        return [self._value(value) for value in graph.outputs]

    def _stand_ins(self, node: ir.Node) -> list[Any]:
        """For the outputs of a node that failed, so that the nodes after it can be judged too."""
        with suppress(ModelError, *ONNX_ERRORS):
            inputs = [self._value(value) for value in node.inputs]
            if _is_plain(node, inputs):
                return self._placeholders(SingleNode(node, inputs, self.opsets))
        return [_FAILED] * len(node.outputs)

    def lower(self, graph: ir.Graph, inputs: Sequence[Tensor]) -> list[Any]:
        """Goes on after a failure, so that the error lists every node that it can judge."""
        self.values.update(zip(graph.inputs, inputs, strict=True))
        # Operators of unknown domains are refused at once, so that IREE is spared.
        failures = [(n, why) for n in graph if (why := _obstacle(n)) and n.domain not in _FOLDABLE]
        self.doomed = bool(failures)
        for node in graph:
            self.builder.nodes, self.description = node_names(node), describe(node)
            results = [_FAILED] * len(node.outputs)
            if any(self.values.get(value) is _FAILED for value in reads(node)):
                problem = _obstacle(node)
            else:
                try:
                    self._lower(node)
                    continue
                except ModelError as error:
                    problem, results = str(error), self._stand_ins(node)
            if problem and (node.domain in _FOLDABLE or not _obstacle(node)):
                failures.append((node, problem))
                self.doomed = True
            self.values.update(zip(node.outputs, results, strict=True))
        if failures:
            raise refusal(failures)
        self.builder.nodes = []
        return [self._value(value) for value in graph.outputs]
