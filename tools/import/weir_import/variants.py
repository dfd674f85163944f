# SPDX-License-Identifier: MIT
"""Decides a plan's entries, and the variants in which each is compiled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import onnx_ir as ir

from .carried import CACHE_SWITCH, PAST, TOTAL, Carried, symbols, tokens_of
from .errors import ModelError
from .model import Source
from .program import MAIN
from .size import Size, Varying, least, most
from .space import Space

_ANY = range(2**31)


@dataclass(frozen=True)
class Variant:
    entry: str
    model: ir.Model
    ranges: Mapping[str, range] = field(default_factory=dict)  # narrower than the plan's
    has_past: bool | None = None  # of a decoder that has other steps for its first run

    def only_echoes(self, output: ir.Value, carried: Mapping[ir.Value, Carried]) -> bool:
        """A decoder's later runs give back what came from the encoder, or a stand-in for it."""
        taken = (carried[value] for value in self.model.graph.inputs if value in carried)
        echoed = any(output in each.writers and each.axis is None for each in taken)
        return echoed and self.has_past is not False


def _size_of_axis(value: ir.Value, axis: int, sizes: Mapping[str, Size]) -> Size:
    assert value.shape is not None
    size = value.shape[axis]
    return size if isinstance(size, int) else sizes[symbols(value)[axis]]


def _overlap(size: Size, span: range) -> range:
    return range(max(least(size), span.start), min(most(size) + 1, span.stop))


class Variants:
    """Making one declares the plan's dimensions in @space."""

    def __init__(self, source: Source, carried: Mapping[ir.Value, Carried], space: Space) -> None:
        self.source = source
        self.whole = {name: space.add(name, sizes) for name, sizes in source.ranges.items()}
        self.space = space
        caches = {value: each for value, each in carried.items() if each.axis is not None}
        presents = {each.output for each in caches.values()}
        # The one that takes no caches comes first, since it makes what the other only reads.
        self.decoders = {
            name: not caches.keys().isdisjoint(model.graph.inputs)
            for name, model in source.models.items()
            if any(value.name in presents for value in model.graph.outputs)
        }
        if len(self.decoders) > len(set(self.decoders.values())):
            raise ModelError(f"{' and '.join(self.decoders)} are decoders, and a plan holds one")
        if self.decoders:
            self.tokens = self._new_tokens(min(self.decoders, key=self.decoders.__getitem__))
            past = self.whole[TOTAL] - self.tokens
            self.whole[PAST] = space.add(PAST, range(max(least(past), 0), most(past) + 1), past)
            self.whole[TOTAL] = self.whole[PAST] + self.tokens

    def _new_tokens(self, name: str) -> Size:
        tokens = tokens_of(self.source.models[name].graph)
        if not tokens or str(tokens.name).startswith("past"):
            raise ModelError(f"{name} has caches, but no input with a batch of tokens")
        return _size_of_axis(tokens, 1, self.whole)

    def sizes(self, variant: Variant) -> dict[str, Size]:
        """What each name of an axis stands for in @variant."""
        sizes = self.whole | self.space.narrowed(variant.ranges)
        if self.decoders:
            sizes[TOTAL] = sizes[PAST] + sizes.get(str(self.tokens), self.tokens)
        return sizes

    def _of_decoder(self, entry: str, name: str, has_past: bool | None) -> Iterator[Variant]:
        """
        One token and many have kernels of their own, but a first run mostly has many. The widest
        ranges come first, so a run takes the last variant that holds.
        """
        past, own = self.whole[PAST], self._new_tokens(name)
        pasts = {False: range(1), True: _ANY[1:], None: _ANY}[has_past]
        counts = [_ANY] if has_past is False else [_ANY, range(1, 2)]
        for count in dict.fromkeys(_overlap(self.tokens, _overlap(own, each)) for each in counts):
            spans = (past, _overlap(past, pasts)), (self.tokens, count)
            if all(span for _, span in spans):
                ranges = {str(size): span for size, span in spans if isinstance(size, Varying)}
                yield Variant(entry, self.source.models[name], ranges, has_past)

    def __iter__(self) -> Iterator[Variant]:
        models, decoders = self.source.models, sorted(self.decoders, key=self.decoders.__getitem__)
        single = len(models) - len(decoders) + bool(decoders) == 1
        for name, model in models.items():
            entry = MAIN if single else name
            if name not in decoders:
                yield Variant(entry, model)
            elif name == decoders[0]:
                merged = any(value.name == CACHE_SWITCH for value in model.graph.inputs)
                if merged or len(decoders) == 2:
                    yield from self._of_decoder(entry, name, False)
                    yield from self._of_decoder(entry, decoders[-1], True)
                else:
                    yield from self._of_decoder(entry, name, None)
