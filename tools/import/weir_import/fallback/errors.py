# SPDX-License-Identifier: MIT
"""The way back from the compiler's output to the model's nodes."""

import re

from ..errors import ModelError


class CompilerError(ModelError):
    """@origin is compiler text that may mention a node's tag."""

    def __init__(self, message: str, origin: str = "") -> None:
        super().__init__(message)
        self.origin = origin


def node_tag(index: int) -> str:
    """A name for node @index that survives in the compiler's locations."""
    return f"onnx-node-{index}"


def tagged(text: str) -> list[int]:
    """The nodes that @text mentions."""
    return list(dict.fromkeys(map(int, re.findall(r"onnx-node-(\d+)", text))))
