# SPDX-License-Identifier: MIT
"""
Compares a model with ONNX Runtime node by node. Rounding makes two right runs of a quantised model
drift apart, so after each quantisation weir goes on from ONNX Runtime's integers. Likewise a node
that decides between near ties, such as ArgMax, gets ONNX Runtime's floats.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx_ir as ir

from .compare import difference, where_finite
from .device import run
from .dtypes import PLAN_TYPES, Array
from .model import Source, describe, reads
from .oracle import Oracle
from .plan import Plan

# These round their inputs to bytes inside, at least in ONNX Runtime.
_ROUNDS_INSIDE = "DynamicQuantizeLSTM", "DynamicQuantizeMatMul", "MatMulNBits"
_STEPS = "Ceil", "Floor", "Hardmax", "Round", "Sign"


@dataclass(frozen=True)
class Findings:
    nodes: int  # that were compared
    problem: str | None  # in the first that differs
    rounds: bool  # whether the model quantises or decides anything


def quantises(node: ir.Node) -> bool:
    prefixes = "QuantizeLinear", "DynamicQuantize", "QLinear", "QGemm", *_ROUNDS_INSIDE
    return node.op_type.startswith(prefixes)


def _decides(node: ir.Node, expected: Mapping[str, Array]) -> bool:
    """Whether the least change in a float can change its result by a whole step."""
    kinds = (expected[str(v.name)].dtype.kind for v in node.outputs if v.name in expected)
    return not quantises(node) and (node.op_type in _STEPS or any(kind != "f" for kind in kinds))


def _computed_values(graph: ir.Graph) -> list[ir.Value]:
    """Those that depend on the inputs, in their order."""
    varying = dict.fromkeys(graph.inputs)
    for node in graph:
        if any(value in varying for value in reads(node)):
            varying |= dict.fromkeys(v for v in node.outputs if v.uses() or v.is_graph_output())
    return [value for value in varying if value.producer()]


def _all_results(path: Path, names: set[str], inputs: Mapping[str, Array]) -> dict[str, Array]:
    proto = onnx.load(path, format="protobuf", load_external_data=False)
    computed = {name for node in proto.graph.node for name in node.output}
    hidden = (names & computed) - {value.name for value in proto.graph.output}
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(hidden))
    results = Oracle(proto, weights_in=path.absolute().parent).run(inputs)
    return {n: each for n, each in results.items() if getattr(each, "dtype", None) in PLAN_TYPES}


def _declare(value: ir.Value, like: Array) -> ir.Value:
    value.type = ir.TensorType(ir.DataType.from_numpy(like.dtype))
    value.shape = ir.Shape(like.shape)
    return value


def probe(
    path: Path,
    source: Source,
    compile_model: Callable[[Source], Plan],
    inputs: Mapping[str, Array],
    half: bool,
) -> Findings:
    """@source is freshly read from @path, and is used up."""
    graph, fed = source.only.graph, dict(inputs)
    values = _computed_values(graph)
    expected = _all_results(path, {str(value.name) for value in values}, inputs)
    nodes = {str(v.name): node for v in values if v.name in expected and (node := v.producer())}
    for value in values:
        name = str(value.name)
        if name not in nodes:
            continue
        is_float = expected[name].dtype.kind == "f"
        uses = [
            use
            for use in value.uses()
            if quantises(nodes[name]) or (is_float and _decides(use.node, expected))
        ]
        if uses:
            given = _declare(ir.Value(name=f"{name} (given)"), expected[name])
            for user, index in uses:
                user.replace_input_with(index, given)
            graph.inputs.append(given)
            fed[str(given.name)] = expected[name]
        if not value.is_graph_output():
            graph.outputs.append(_declare(value, expected[name]))

    actual = run(compile_model(source), fed)
    count, rounds = len(set(nodes.values())), len(fed) > len(inputs) or any(map(quantises, graph))
    for name, node in nodes.items():
        coarse = half or node.op_type in _ROUNDS_INSIDE
        results = where_finite(actual[name], expected[name]), expected[name]
        if problem := difference(name, *results, coarse, steps=int(quantises(node))):
            return Findings(count, f"{describe(node)}: {problem}", rounds)
    return Findings(count, None, rounds)
