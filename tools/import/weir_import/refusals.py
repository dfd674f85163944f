# SPDX-License-Identifier: MIT
"""One message for all the nodes that cannot be imported."""

from collections import defaultdict
from collections.abc import Sequence

import onnx
import onnx_ir as ir

from .errors import ModelError
from .model import describe, qualified
from .ops import operators

UNKNOWN = "weir does not know this operator"
_MAX_NAMED = 8  # of the nodes that share an operator and a problem


def is_unknown(node: ir.Node) -> bool:
    """Whether neither weir nor IREE knows it. IREE has some of ONNX Runtime's quantised ones."""
    if qualified(node) in operators() or qualified(node).startswith("com.microsoft.QLinear"):
        return False
    return node.domain not in ("", "com.microsoft") or not onnx.defs.has(node.op_type)


def refusal(failures: Sequence[tuple[ir.Node, str]]) -> ModelError:
    alike: dict[tuple[str, str], list[ir.Node]] = defaultdict(list)
    for node, problem in failures:
        alike[qualified(node), problem].append(node)
    lines = [f"{len(failures)} nodes cannot be imported:"] if len(failures) > 1 else []
    for (_, problem), (first, *others) in alike.items():
        names = [repr(node.name or node.outputs[0].name) for node in others[:_MAX_NAMED]]
        names += [f"{len(others) - _MAX_NAMED} more"] * (len(others) > _MAX_NAMED)
        likewise = f"; likewise {', '.join(names)}" if others else ""
        lines.append(f"{describe(first)}: {problem}{likewise}")
    return ModelError("\n  ".join(lines))
