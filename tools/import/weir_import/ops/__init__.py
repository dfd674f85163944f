# SPDX-License-Identifier: MIT
"""
The operators that have kernels here. Each file of this folder registers some with @operator, and
has its kernels beside it.
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ..builder import Builder
from ..dtypes import Array
from ..errors import ModelError, NeedsSize, Unsupported
from ..size import Size, Varying
from ..tensor import Tensor


@dataclass
class Node:
    """An ONNX node, with tensors for its inputs. A sequence is a list, and None is absent."""

    operator: str
    opset: int
    inputs: list[Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    used: tuple[bool, ...] = (True,)  # for each output, whether anything reads it
    # Lowers a graph among the attributes, given its inputs.
    lower: Callable[[Any, Sequence[Any]], list[Any]] = lambda graph, inputs: []
    # Makes a size of a count that the device has, given the largest that it can be.
    measure: Callable[[Tensor, int], Size] = lambda count, largest: largest

    def __getitem__(self, index: int) -> Tensor:
        tensor = self.optional(index)
        if tensor is None:
            raise ModelError(f"its input {index} is missing")
        return tensor

    def optional(self, index: int) -> Tensor | None:
        tensor: Tensor | None = self.inputs[index] if index < len(self.inputs) else None
        return tensor

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def wants(self, output: int) -> bool:
        return output < len(self.used) and self.used[output]

    def constant(self, index: int) -> Array:
        """The values of an input that decides a shape, and cannot vary."""
        if not self[index].is_known:
            raise NeedsSize(index)
        values = self[index].array
        return values if self[index].is_constant else values.astype(self[index].dtype)

    def sizes(self, index: int) -> list[Size]:
        """The values of such an input that may vary. It may be absent."""
        if not self.optional(index):
            return []
        if not self[index].is_known:
            raise NeedsSize(index)
        return [v if isinstance(v, Varying) else int(v) for v in self[index].array.flat]

    def weights(self, index: int) -> Array:
        """The values of an input that the kernel takes only as a constant."""
        if not self[index].is_constant:
            raise Unsupported(f"its input {index} is not a constant")
        return self[index].array

    def integers(self, index: int, attribute: str = "") -> list[int] | None:
        """Such an input, or the attribute that stood for it in older opsets."""
        if self.optional(index):
            return [int(value) for value in self.constant(index).ravel()]
        return list(self.attributes[attribute]) if attribute in self.attributes else None


# It returns the node's output, or a tuple of them.
Lowering = Callable[[Builder, Node], Any]


@dataclass(frozen=True)
class Operator:
    lower: Lowering
    folds: bool  # whether a node with constant inputs is computed at once, instead


_OPERATORS: dict[str, Operator] = {}


def operator(*names: str, folds: bool = True) -> Callable[[Lowering], Lowering]:
    """A name outside ONNX's own domain starts with its domain: "com.microsoft.Gelu"."""

    def register(lower: Lowering) -> Lowering:
        for name in names:
            assert name not in _OPERATORS
            _OPERATORS[name] = Operator(lower, folds)
        return lower

    return register


@cache
def operators() -> dict[str, Operator]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _OPERATORS
