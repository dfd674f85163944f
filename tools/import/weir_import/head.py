# SPDX-License-Identifier: MIT
"""--last-logits and --next-token: what a decoder gives in place of every position's logits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from .compare import HALF_TOLERANCE, TOLERANCE
from .dtypes import F16, F32, Array
from .errors import ModelError

LOGITS, TOKEN = "logits", "next_token"
# Each position's result comes from that position of the first input, if the others are weights.
_BY_POSITION = frozenset(
    ["Add", "Cast", "Div", "Identity", "MatMul", "MatMulNBits", "Mul", "Sub", "Tanh"]
)


def _weight_rank(value: ir.Value) -> int | None:
    node = value.producer()
    if node and node.op_type in ("Cast", "DequantizeLinear", "Identity", "Transpose"):
        ranks = [_weight_rank(each) for each in node.inputs if each]
        return None if None in ranks else ranks[0]
    return None if value.const_value is None else len(value.const_value.shape)


def _goes_by_position(node: ir.Node) -> bool:
    highest = {"MatMul": 2, "MatMulNBits": 3}.get(node.op_type, 1)
    ranks = [_weight_rank(each) for each in node.inputs[1:] if each]
    known = node.op_type in _BY_POSITION and all(r is not None and r <= highest for r in ranks)
    return known and (node.op_type != "MatMul" or ranks == [2])


def _last_of(graph: ir.Graph, value: ir.Value) -> ir.Value:
    """
    The last position of @value, which has one reader. The cut is made before the last layer where
    it can be, since that is a small model's largest.
    """
    node = value.producer()
    if node and node.graph is graph and len(value.uses()) + value.is_graph_output() == 1:
        if node.op_type == "If":
            for branch in (each.as_graph() for each in node.attributes.values()):
                index = node.outputs.index(value)
                branch.outputs[index] = _last_of(branch, branch.outputs[index])
            value.shape = None
            return value
        if _goes_by_position(node) and node.inputs[0]:
            node.replace_input_with(0, _last_of(graph, node.inputs[0]))
            value.shape = None
            return value
    numbers = (ir.Value(const_value=ir.tensor(np.array([n]))) for n in (-1, 2**31, -2))
    cut = ir.node("Slice", [value, *numbers], name="the last position")
    cut.outputs[0].type = value.type
    graph.append(cut)
    return cut.outputs[0]


@dataclass(frozen=True)
class Head:
    last_logits: bool = False
    next_token: bool = False

    def _replace_logits(self, graph: ir.Graph, index: int) -> None:
        whole = graph.outputs[index]
        if whole.shape is not None and len(whole.shape) != 3:
            raise ModelError(f"{LOGITS!r} is {whole.shape}, and not [batch, position, token]")
        last = _last_of(graph, whole)
        whole.name, last.name = f"{LOGITS} of all positions", LOGITS
        del graph.outputs[index]
        if self.next_token:
            best = ir.node("ArgMax", [last], {"axis": -1, "keepdims": 0}, name="the next token")
            graph.append(best)
            best.outputs[0].name, best.outputs[0].type = TOKEN, ir.TensorType(ir.DataType.INT64)
            graph.outputs.insert(index, best.outputs[0])
        if self.last_logits:
            graph.outputs.insert(index, last)
        graph.sort()

    def apply(self, graphs: Iterable[ir.Graph]) -> None:
        found = [(g, n) for g in graphs for n, each in enumerate(g.outputs) if each.name == LOGITS]
        if not found:
            option = "--last-logits" if self.last_logits else "--next-token"
            raise ModelError(f"{option} needs an output called {LOGITS!r}")
        for graph, index in found:
            self._replace_logits(graph, index)

    def expected(
        self, outputs: Mapping[str, Array], actual: Mapping[str, Array], half: bool
    ) -> dict[str, Array]:
        """From the @outputs of the model as it was. Of tokens that nearly tie, any will do."""
        if LOGITS not in outputs:
            return dict(outputs)
        last = outputs[LOGITS][:, -1:]
        scores, token = last.astype(F32), last.argmax(-1)
        tolerance = HALF_TOLERANCE if half or last.dtype == F16 else TOLERANCE
        if TOKEN in actual and actual[TOKEN].shape == token.shape:
            near = scores >= scores.max(-1, keepdims=True) - tolerance * np.abs(scores).max()
            chosen = np.arange(last.shape[-1]) == actual[TOKEN][..., None]
            token = np.where((near & chosen).any(-1), actual[TOKEN], token)
        return {**outputs, LOGITS: last, TOKEN: token}
