# SPDX-License-Identifier: MIT
"""Einsum: its operands are multiplied in pairs, the pair with the smallest product first."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ..builder import Builder
from ..errors import ModelError
from ..size import Size, agree, sampled
from ..tensor import Tensor, broadcast_shapes
from . import Node, operator
from .convert import as_type, at_least_32_bits
from .matmul import multiply
from .reduce import reduce_axes, same

Label = str | int  # a letter, or an axis of the ellipsis counted from its end


@dataclass(eq=False)
class _Term:
    tensor: Tensor
    labels: list[Label]

    def arranged(self, labels: Sequence[Label]) -> Tensor:
        """With an axis for each of @labels. Those that it lacks have the size 1."""
        found = [
            (self.tensor.shape[axis], self.tensor.strides[axis]) if axis >= 0 else (1, 0)
            for axis in (self.labels.index(n) if n in self.labels else -1 for n in labels)
        ]
        shape, strides = (tuple(each[part] for each in found) for part in range(2))
        return replace(self.tensor, shape=shape, strides=strides)


def _labels(text: str, rank: int) -> list[Label]:
    before, dots, after = text.partition("...")
    hidden = rank - len(before + after)
    if hidden < 0 or (hidden and not dots) or not all(map(str.isalpha, before + after)):
        raise ModelError(f"{text!r} does not name {rank} axes")
    return [*before, *range(-hidden, 0), *after]


def _diagonal(x: Tensor, labels: list[Label]) -> _Term:
    """Each label once, and none for an axis of one element, which broadcasts."""
    sizes: dict[Label, Size] = {}
    strides: dict[Label, Size] = defaultdict(int)
    for label, size, stride in zip(labels, x.shape, x.strides, strict=True):
        if not agree(sizes.setdefault(label, size), size):
            raise ModelError(f"the axes {label!r} of {[*x.shape]} differ in size")
        strides[label] += stride
    kept = [label for label, size in sizes.items() if size != 1]
    shape = tuple(sizes[label] for label in kept)
    return _Term(replace(x, shape=shape, strides=tuple(strides[label] for label in kept)), kept)


def _summed(builder: Builder, term: _Term, needed: Collection[Label]) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in needed]
    if not axes:
        return term
    total = _Term(reduce_axes(builder, "add", axes, same, term.tensor), term.labels)
    kept = [label for label in term.labels if label in needed]
    return _Term(total.arranged(kept), kept)


def _contract(builder: Builder, a: _Term, b: _Term, needed: Collection[Label]) -> _Term:
    a, b = _summed(builder, a, {*needed, *b.labels}), _summed(builder, b, {*needed, *a.labels})
    a, b = (b, a) if a.tensor.is_constant else (a, b)
    batch = [label for label in a.labels if label in b.labels and label in needed]
    depth = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    labels = batch + rows + columns
    if not depth:
        product = builder.map(lambda a, b: a * b, a.arranged(labels), b.arranged(labels))
        return _Term(product, labels)

    sizes = a.arranged(depth).count, b.arranged(columns).count
    x, w = a.arranged(batch + rows + depth), b.arranged(batch + rows + depth + columns)
    leading = len(batch + rows)
    x = builder.reshape(x, (*x.shape[:leading], 1, sizes[0]))
    w = builder.reshape(w, (*w.shape[:leading], *sizes))
    y = multiply(builder, x, w).select(-2, 0)
    return _Term(y.split(-1, *b.arranged(columns).shape), labels)


@operator("Einsum")
def einsum(builder: Builder, node: Node) -> Tensor:
    given, arrow, wanted = "".join(node.get("equation").split()).partition("->")
    pairs = zip(given.split(","), node.inputs, strict=True)
    named = [(at_least_32_bits(builder, x), _labels(text, x.rank)) for text, x in pairs]
    counts = Counter(label for _, labels in named for label in labels)
    sizes: dict[Label, Size] = {}
    for x, labels in named:
        for label, size in zip(labels, x.shape, strict=True):
            (sizes[label],) = broadcast_shapes([sizes.get(label, 1)], [size])
    if not arrow:
        wanted = "..." + "".join(sorted(n for n in counts if isinstance(n, str) and counts[n] == 1))
    hidden = sum(isinstance(label, int) for label in counts) if "..." in wanted else 0
    result = _labels(wanted, len(wanted.replace("...", "")) + hidden)
    if len(set(result)) < len(result) or not counts.keys() >= set(result):
        raise ModelError(f"its inputs cannot give the axes {wanted!r}")

    terms = [_diagonal(x, labels) for x, labels in named]

    def needed_after(pair: tuple[_Term, _Term]) -> set[Label]:
        later = {label for term in terms if term not in pair for label in term.labels}
        return later.union(result) & {*pair[0].labels, *pair[1].labels}

    while len(terms) > 1:
        pair = min(
            combinations(terms, 2),
            key=lambda p: math.prod(sampled(sizes[n]) for n in needed_after(p)),
        )
        product = _contract(builder, *pair, needed_after(pair))
        terms = [product, *(term for term in terms if term not in pair)]
    return as_type(builder, _summed(builder, terms[0], result).arranged(result), node[0].dtype)
