# SPDX-License-Identifier: MIT
"""The dimensions of a plan, and the narrower ranges that they have in one of its variants."""

import itertools
import re
from collections.abc import Container, Mapping

from .size import Condition, Dimension, Size, Varying, size_of, substitute


def identifier(name: str, taken: Container[str]) -> str:
    """A name like @name, which a plan's expressions can hold."""
    stem = re.sub(r"[^A-Za-z0-9_.]+", "_", name).strip("_.")[:48]
    stem = stem if stem[:1].isalpha() and stem not in ("min", "max") else f"_{stem}"
    numbered = (f"{stem}_{number}" if number > 1 else stem for number in itertools.count(1))
    return next(each for each in numbered if each not in taken)


class Space:
    def __init__(self) -> None:
        self.dimensions: dict[str, Dimension] = {}
        self.results: set[str] = set()  # those that a run reads from the device
        self.bounded: set[str] = set()  # the values whose bounds from --shape have been used
        self.assumed: list[Condition] = []
        self._requirements: dict[Condition, str] = {}

    def claim(self, who: str) -> None:
        """Says whose the latest assumptions are."""
        for condition in self.assumed:
            self._requirements.setdefault(condition, who)
        self.assumed.clear()

    def take_requirements(self) -> dict[Condition, str]:
        taken, self._requirements = self._requirements, {}
        return taken

    def add(self, name: str, sizes: range, value: "Size | None" = None) -> Size:
        dimension = Dimension(name, sizes[0], sizes[-1], self.assumed, value)
        # A derived one is there for the plan to check, even where its range has one value.
        if len(sizes) > 1 or isinstance(value, Varying):
            self.dimensions[name] = dimension
        return size_of(dimension)

    def add_result(self, name: str, sizes: range) -> Dimension:
        name = identifier(name, self.dimensions)
        self.dimensions[name] = Dimension(name, sizes[0], sizes[-1], self.assumed)
        self.results.add(name)
        return self.dimensions[name]

    def narrowed(self, ranges: Mapping[str, range]) -> dict[str, Size]:
        """Each dimension by its name, where those in @ranges are held to them."""
        sizes: dict[str, Size] = {}
        for name, old in self.dimensions.items():
            span = ranges.get(name, range(old.low, old.high + 1))
            value = None if old.value is None else substitute(old.value, sizes)
            same = (span[0], span[-1], value) == (old.low, old.high, old.value)
            new = old if same else Dimension(name, span[0], span[-1], self.assumed, value)
            sizes[name] = size_of(new)
        return sizes

    def condition(self, ranges: Mapping[str, range]) -> str:
        """The expression that says that the dimensions lie in @ranges."""
        parts = []
        for name, span in ranges.items():
            whole = self.dimensions[name]
            if len(span) == 1:
                parts.append(f"{name} == {span[0]}")
            else:
                parts += [f"{name} >= {span[0]}"] * (span[0] > whole.low)
                parts += [f"{name} <= {span[-1]}"] * (span[-1] < whole.high)
        return " && ".join(parts)
