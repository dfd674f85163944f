# SPDX-License-Identifier: MIT
"""Gives the inputs of models the sizes and the ranges that --shape names."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence

import onnx_ir as ir

from .carried import PAST, TOTAL, carried_inputs, counts_all_tokens, symbols, tokens_of
from .errors import ModelError
from .space import identifier

Axis = int | str | None  # a size, a name, or neither
Shapes = Mapping[str, tuple[range, ...]]  # a range of one is a fixed size

_SIZE = r"([0-9]{1,10})(?:\.\.([0-9]{1,10}))?"
_LARGEST = 2**31 - 1  # kernels count in 32 bits


def parse_sizes(text: str) -> tuple[range, ...]:
    """Such as 1..8x256."""
    found = [re.fullmatch(_SIZE, part) for part in re.split("[x,]", text)]
    ranges = tuple(range(int(m[1]), int(m[2] or m[1]) + 1) for m in found if m)
    if len(ranges) < len(found):
        raise ValueError("is not like image=1x3x224x224, batch=1 or sequence=1..256")
    if not all(ranges):
        raise ValueError("has a range that ends before it starts")
    if max(each[-1] for each in ranges) > _LARGEST:
        raise ValueError(f"has a size above {_LARGEST:,}, which is the limit")
    return ranges


def spelt(sizes: range) -> str:
    return f"{sizes[0]}..{sizes[-1]}" if len(sizes) > 1 else str(sizes[0])


def _axes(value: ir.Value) -> list[Axis]:
    """Exporters write an unknown size as -1, or give all of them the one name "?"."""

    def axis(size: int | ir.SymbolicDim) -> Axis:
        if isinstance(size, int):
            return size if size >= 0 else None
        return None if size.value in ("", "?", "-1") else size.value

    return [axis(size) for size in value.shape or ()]


def _advice(value: ir.Value, ranges: Mapping[str, range], batches: Collection[Axis]) -> str:
    if value.shape is None:
        return f"input {value.name!r} has no shape; give it one with --shape NAME=SIZES"

    def example(place: int, size: Axis) -> str:
        if isinstance(size, int) or size in ranges:
            return str(size) if isinstance(size, int) else spelt(ranges[str(size)])
        # A batch of one, and of pictures or sentences a size that every window and stride fits.
        return "1" if place == 0 or size in batches else "224"

    sizes = _axes(value)
    shape = ", ".join("?" if size is None else str(size) for size in sizes)
    option = f"{value.name}={'x'.join(example(*each) for each in enumerate(sizes))}"
    return (
        f"input {value.name!r} has the dynamic shape [{shape}]; give the sizes that you will "
        f"use, or ranges such as 1..8, as in --shape {shlex.quote(option)}"
    )


class _Shaper:
    def __init__(self, graphs: Sequence[ir.Graph]) -> None:
        self.graphs = graphs
        self.inputs = [value for graph in graphs for value in graph.inputs]
        self.named = {s for value in self.inputs for s in _axes(value) if isinstance(s, str)}
        self.ranges: dict[str, range] = {}  # of the axes, by their names
        self.bounds: dict[str, range] = {}  # of what the graphs compute

    def _bind(self, name: str, sizes: range) -> None:
        if self.ranges.setdefault(name, sizes) != sizes:
            old = spelt(self.ranges[name])
            raise ModelError(f"--shape makes dimension {name!r} both {old} and {spelt(sizes)}")

    def _give(self, value: ir.Value, given: Mapping[int, range]) -> None:
        """An axis without a name gets one."""
        shape = list(value.shape or ())
        for place, sizes in given.items():
            name = _axes(value)[place]
            if name is None:
                name = identifier(f"{value.name}.{place}", {*self.named, *self.ranges})
                shape[place] = ir.SymbolicDim(name)
            if isinstance(name, str):
                self._bind(name, sizes)
        value.shape = ir.Shape(shape)

    def _shape_input(self, value: ir.Value, shape: tuple[range, ...]) -> None:
        if value.shape is None:
            value.shape = ir.Shape([None] * len(shape))
        known = _axes(value)
        if len(known) != len(shape) or any(
            isinstance(old, int) and range(old, old + 1) != new
            for old, new in zip(known, shape, strict=True)
        ):
            text = "x".join(str(size) if isinstance(size, int) else "?" for size in known)
            raise ModelError(
                f"--shape does not fit input {value.name!r}, which is {text or 'a scalar'}"
            )
        self._give(value, dict(enumerate(shape)))

    def _shape_one(self, name: str, sizes: range) -> bool:
        """Whether @name is that of a dimension, its start, or that of a computed size."""
        namesakes = [value for value in self.inputs if name in symbols(value)]
        for value in namesakes:
            self._give(value, {n: sizes for n, each in enumerate(symbols(value)) if each == name})
        if namesakes:
            return True
        nodes = (node for graph in self.graphs for node in graph.all_nodes())
        if any(value.name == name for node in nodes for value in node.outputs):
            self.bounds[name] = sizes
            return True
        longer = [each for each in self.named if each.startswith(f"{name}_")]
        longer = [each for each in longer if "+" not in each] or longer
        if name == TOTAL and any(each.startswith("past") for each in self.named):
            longer = [TOTAL]
        if len(longer) > 1:
            raise ModelError(f"--shape: {name!r} could be {' or '.join(sorted(longer))}")
        for each in longer:
            self._bind(each, sizes)
        return bool(longer)

    def apply(self, name: str, shape: tuple[range, ...]) -> None:
        inputs = [value for value in self.inputs if value.name == name]
        for value in inputs:
            self._shape_input(value, shape)
        if not inputs and not (len(shape) == 1 and self._shape_one(name, shape[0])):
            known = [*dict.fromkeys(str(value.name) for value in self.inputs), *sorted(self.named)]
            raise ModelError(
                f"--shape: {name!r} is neither an input nor one dimension; "
                f"the model has {', '.join(known)}"
            )

    def rename(self, names: Mapping[str, int | str]) -> None:
        for value in (v for graph in self.graphs for v in (*graph.inputs, *graph.outputs)):
            if value.shape is not None:
                sizes = (names.get(s, s) if isinstance(s, str) else s for s in _axes(value))
                value.shape = ir.Shape(sizes)

    def join_lengths(self, caches: Mapping[ir.Value, int]) -> None:
        """Exporters have several names for the tokens before a run, and for those after it."""
        pasts = {symbols(value)[axis] for value, axis in caches.items()}
        totals = {name for name in {*self.named, *self.ranges} if counts_all_tokens(name)}
        tokens = (tokens_of(graph) for graph in self.graphs if caches.keys() & set(graph.inputs))
        new = next((_axes(value)[1] for value in tokens if value), None)
        fresh = range(new, new + 1) if isinstance(new, int) else self.ranges.get(str(new))
        for name in totals & self.ranges.keys():
            self._bind(TOTAL, self.ranges[name])
        if fresh and TOTAL in self.ranges:  # a text starts with an empty cache, whatever is given
            self.ranges[TOTAL] = range(fresh[0], self.ranges[TOTAL].stop)
            if not self.ranges[TOTAL]:
                raise ModelError(f"--shape gives more new tokens than {TOTAL}, which includes them")
        elif fresh:
            given = [self.ranges[name][-1] + fresh[-1] for name in pasts & self.ranges.keys()]
            if not given and len(fresh) == 1:
                raise ModelError(
                    f"give the tokens that its cache holds, as in --shape {TOTAL}=1..256"
                )
            self.ranges[TOTAL] = range(fresh[0], max(fresh[-1], *given, 0) + 1)
        for name in (pasts | totals) - {TOTAL}:
            self.ranges.pop(name, None)
        self.rename(dict.fromkeys(pasts, PAST) | dict.fromkeys(totals, TOTAL))


def fix_shapes(
    graphs: Sequence[ir.Graph], shapes: Shapes
) -> tuple[dict[str, range], dict[str, range]]:
    """
    Afterwards each axis of an input has a size, or the name of a dimension. Gives the ranges of
    those, and the bounds of the computed values that @shapes names.
    """
    shaper = _Shaper(graphs)
    for name, shape in shapes.items():
        shaper.apply(name, shape)
    shaper.rename({name: sizes[0] for name, sizes in shaper.ranges.items() if len(sizes) == 1})

    carried = carried_inputs(graphs)
    caches = {value: each.axis for value, each in carried.items() if each.axis is not None}
    if caches:
        shaper.join_lengths(caches)
    ranges = shaper.ranges
    settled = {*ranges, *([PAST, TOTAL] if caches else [])}
    unsettled = [
        value
        for value in shaper.inputs
        if (value not in carried or value in caches)
        and (
            value.shape is None or not all(isinstance(s, int) or s in settled for s in _axes(value))
        )
    ]
    # What the caches lack is mostly what the other inputs lack.
    if plain := [value for value in unsettled if value not in caches]:
        batches = {size for value in plain for size in _axes(value)[:1] if size}
        lines = dict.fromkeys(_advice(value, ranges, batches) for value in plain)
        raise ModelError("\n  ".join(lines))
    for value in unsettled:
        axis = next(s for s in _axes(value) if not isinstance(s, int) and s not in settled)
        raise ModelError(
            f"the cache {value.name!r} has an axis of no size; give that, as in "
            f"--shape {shlex.quote(f'{axis}=64' if axis else f'{value.name}=1x4x0..255x64')}"
        )

    names: dict[str, str] = {}
    for name in (name for name, sizes in ranges.items() if len(sizes) > 1 or name == TOTAL):
        names[name] = identifier(name, [*names.values(), *[PAST] * bool(caches)])
    shaper.rename(names)
    return {new: ranges[old] for old, new in names.items()}, shaper.bounds
