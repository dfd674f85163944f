# SPDX-License-Identifier: MIT
"""
--verify for a plan with several entries or with state. Each entry runs in turn on one instance,
and a decoder takes a prompt, one token and then a few. ONNX Runtime is handed its caches back.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import onnx_ir as ir

from .carried import CACHE_SWITCH, PAST, TOTAL, Carried, carried_inputs, symbols
from .compare import first_difference
from .device import Run, run_in_turn
from .dtypes import Array
from .errors import ModelError
from .model import Source, port_of
from .oracle import Oracle
from .plan import Plan
from .samples import dimensions_at, sample, signature
from .size import Varying, fixed, least, most
from .space import Space
from .variants import Variant, Variants

_LATER_RUNS = 1, 3  # their tokens


def _holds(variant: Variant, dimensions: Mapping[str, int]) -> bool:
    return all(dimensions[name] in span for name, span in variant.ranges.items())


def _counts(variant: Variant, dimension: str) -> bool:
    return any(dimension in symbols(value) for value in variant.model.graph.inputs)


def _schedule(
    variants: Variants, usual: Mapping[str, int]
) -> Iterator[tuple[Variant, dict[str, int]]]:
    """The variant that each run takes, and its dimensions."""
    decoders = [variants.source.models[name] for name in variants.decoders]
    own = [variant for variant in variants if variant.model in decoders]
    others = [variant for variant in variants if variant not in own]
    if not own:
        yield from ((variant, dict(usual)) for variant in others)
        return
    before = [*takewhile(lambda variant: variant not in own, variants)]
    tokens, past = variants.tokens, 0
    prompt = usual[str(tokens)] if isinstance(tokens, Varying) else tokens
    for wanted in prompt, *_LATER_RUNS:
        count = min(max(wanted, least(tokens)), most(tokens))
        dimensions = {**usual, str(tokens): count, PAST: past, TOTAL: past + count}
        variant = next((each for each in reversed(own) if _holds(each, dimensions)), None)
        if variant and past + count <= most(variants.whole[TOTAL]):
            # A model that embeds the tokens runs before each of the decoder's runs.
            first = [each for each in before if not past or _counts(each, str(tokens))]
            yield from ((each, dimensions) for each in (*first, variant, *others[len(before) :]))
            past += count


def _inputs(plan: Plan, entry: str, dimensions: Mapping[str, int]) -> dict[str, Array]:
    """Seeded, but a decoder's mask and positions are those of a text without padding."""
    types = signature(plan, dimensions)
    inputs = sample({name: types[name] for name in plan.entries[entry]["inputs"]})
    for name, values in inputs.items():
        if name.endswith("attention_mask"):
            values[...] = 1
        elif name.endswith(("position_ids", "cache_position")):
            values[...] = dimensions.get(PAST, 0) + np.arange(values.shape[-1])
    return inputs


class _Reference:
    def __init__(self, paths: Sequence[Path], source: Source) -> None:
        models = source.models.values()
        self.oracles = {id(m): Oracle(path) for m, path in zip(models, paths, strict=True)}
        self.carried: dict[ir.Value, Carried] = carried_inputs([m.graph for m in models])
        self.kept: dict[str, Array] = {}

    def _empty(self, value: ir.Value, dimensions: Mapping[str, int]) -> Array:
        port = port_of(value)
        axes = zip(symbols(value), fixed(port.shape), strict=True)
        return np.zeros([dimensions.get(name, max(size, 0)) for name, size in axes], port.dtype)

    def run(
        self, variant: Variant, dimensions: Mapping[str, int], given: Mapping[str, Array]
    ) -> dict[str, Array]:
        inputs = {}
        for value in variant.model.graph.inputs:
            name = str(value.name)
            if value in self.carried:
                kept = self.kept.get(self.carried[value].output)
                inputs[name] = self._empty(value, dimensions) if kept is None else kept
            elif name == CACHE_SWITCH and variant.has_past is not None:
                inputs[name] = np.array([variant.has_past])
            else:
                inputs[name] = given[name if name in given else f"{variant.entry}.{name}"]
        outputs = self.oracles[id(variant.model)].run(inputs)
        writers = {value for each in self.carried.values() for value in each.writers}
        for value in writers.intersection(variant.model.graph.outputs):
            if not variant.only_echoes(value, self.carried):
                self.kept[str(value.name)] = outputs[str(value.name)]
        return outputs | {f"{variant.entry}.{name}": each for name, each in outputs.items()}


def verify_in_turn(
    paths: Sequence[Path], source: Source, plan: Plan, given: Mapping[str, Array], half: bool
) -> str:
    """Returns the verdict, or raises it if the plan is wrong."""
    try:
        reference, runs, expected = _Reference(paths, source), [], []
        variants = Variants(source, reference.carried, Space())
        usual = dimensions_at(plan, 0.5, given)
        for variant, dimensions in _schedule(variants, usual):
            inputs = _inputs(plan, variant.entry, dimensions)
            if not dimensions.get(PAST):
                inputs |= {
                    n: v for n, v in given.items() if n in inputs and v.shape == inputs[n].shape
                }
            expected.append(reference.run(variant, dimensions, inputs))
            runs.append(Run(inputs, variant.entry, {name: dimensions[name] for name in usual}))
        lines = []
        for run, actual, wanted in zip(runs, run_in_turn(plan, runs), expected, strict=True):
            title = ", ".join(
                [f"entry {run.entry!r}", *(f"{n}={v}" for n, v in run.dimensions.items())]
            )
            if source.head:
                wanted = source.head.expected(wanted, actual, half)
            if problem := first_difference(actual, wanted, half):
                raise ModelError(f"in {title}, {problem}")
            lines.append(f"  {title}: {'agrees' if actual else 'has only state to give'}")
    except ModelError as error:
        raise ModelError(f"--verify: {error}") from error
    return "\n".join(["verified against ONNX Runtime:", *lines])
