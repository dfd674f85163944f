# SPDX-License-Identifier: MIT
"""
--tune: finds the fastest kernel for each layer by timing them on $WEIR_DEVICE. A round runs the
whole model, with a new candidate in every layer at once, and the profile says which ones gained.
"""

import logging
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from .builder import Builder, Choice
from .compare import first_difference
from .device import DeviceError, bench, describe_device, run
from .dtypes import Array
from .errors import ModelError
from .ops.random import STATE as RANDOM
from .options import Options
from .plan import Plan
from .samples import dimensions_at, sample, signature
from .tuning import Tuning, load_tuning, save_tuning, tuning_file

log = logging.getLogger(__name__)

_CANDIDATES = 8  # for each problem, from the likely best on
_GAIN = 0.97  # a smaller one could be noise
_FINAL_TURNS = 2


@dataclass(frozen=True)
class _Variant:
    plan: Plan
    choices: list[Choice]


class _Tuner:
    def __init__(
        self,
        compile_model: Callable[[Builder], Plan],
        options: Options,
        given: Mapping[str, Array],
        tuning: Tuning,
    ) -> None:
        self.compile_model = compile_model
        self.options = options
        self.tuning = tuning
        self.untuned = self.build({})
        plan = self.untuned.plan
        if len(plan.variants) > 1 or plan.ports("state").keys() - {RANDOM}:
            raise ModelError("--tune takes one model that keeps no state")
        self.inputs = sample(signature(plan, dimensions_at(plan, 0.5, given))) | dict(given)
        self.expected = run(plan, self.inputs)

    def build(self, choices: Mapping[str, str]) -> _Variant:
        builder = Builder(replace(self.options, choices=choices))
        return _Variant(self.compile_model(builder), builder.choices)

    def right_variant(self, choices: Mapping[str, str]) -> _Variant | None:
        """None if it cannot be built or run, or its results are not the untuned plan's."""
        try:
            variant = self.build(choices)
            actual = run(variant.plan, self.inputs)
        except ModelError:
            describe_device()  # if the device has gone, the candidate is not to blame
            return None
        return None if first_difference(actual, self.expected, self.options.fp16) else variant

    def node_times(self, plan: Plan) -> dict[str, float]:
        times: dict[str, float] = defaultdict(float)
        steps = bench(plan, self.inputs, "--profile")["profile_steps"]
        for nodes, step in zip(plan.nodes, steps, strict=True):
            for node in nodes:
                times[node] += step["min_ms"]
        return times

    def next_trial(self, choices: Sequence[Choice]) -> dict[str, tuple[str, set[str]]]:
        """A candidate for as many problems as have no node in common, and their nodes."""
        nodes: dict[str, set[str]] = {}
        for choice in choices:
            nodes.setdefault(choice.problem, set()).update(choice.nodes[:1])
        trial: dict[str, tuple[str, set[str]]] = {}
        taken: set[str] = set()
        for choice in choices:
            problem, tried = choice.problem, self.tuning.tried.get(choice.problem, [])
            left = [name for name in choice.candidates[1:_CANDIDATES] if name not in tried]
            if left and taken.isdisjoint(nodes[problem]):
                trial[problem] = left[0], nodes[problem]
                taken |= nodes[problem]
        return trial

    def attempt(self, trial: Mapping[str, tuple[str, set[str]]], times: dict[str, float]) -> None:
        """Adopts the candidates that are right, and faster than their nodes' @times."""
        names = {problem: name for problem, (name, _) in trial.items()}
        variant = self.right_variant(self.tuning.best | names)
        if not variant and len(trial) > 1:
            items = list(trial.items())
            for half in items[::2], items[1::2]:
                self.attempt(dict(half), times)
            return
        measured = self.node_times(variant.plan) if variant else {}
        for problem, (name, nodes) in trial.items():
            self.tuning.tried.setdefault(problem, []).append(name)
            if not variant:
                log.warning("--tune: %s fails or is wrong for %s, and is left out", name, problem)
            elif sum(measured[node] for node in nodes) < _GAIN * sum(times[n] for n in nodes):
                self.tuning.best[problem] = name
                times.update({node: measured[node] for node in nodes})

    def race(self, tuned: Plan) -> tuple[float, float]:
        """The best times of the untuned plan and of @tuned, taken in turns."""
        plans = (self.untuned.plan, tuned) * _FINAL_TURNS
        times = [bench(plan, self.inputs)["min_ms"] for plan in plans]
        return min(times[::2]), min(times[1::2])


def tune(
    compile_model: Callable[[Builder], Plan],
    options: Options,
    given: Mapping[str, Array],
    seconds: float,
) -> tuple[Mapping[str, str], str]:
    """The choices to import with, and a line about them. No round starts after @seconds."""
    deadline = time.monotonic() + seconds
    try:
        device, model, driver = describe_device()
        if options.limits.vendor_id not in (0, device.vendor_id):
            raise ModelError(f"--limits is for another GPU than $WEIR_DEVICE, which is {model}")
        path = tuning_file(device, options.target.name)
        tuning = load_tuning(path)
        tuning = tuning if tuning.driver == driver else Tuning(driver)
        tuner = _Tuner(compile_model, options, given, tuning)

        current = tuner.build(tuning.best)
        trial, rounds = tuner.next_trial(current.choices), 0
        times = tuner.node_times(current.plan) if trial else {}
        while trial and time.monotonic() < deadline:
            rounds += 1
            left = deadline - time.monotonic()
            progress = f"round {rounds}, {len(trial)} candidates, {left:.0f} s left"
            print(f"weir-import: tuning: {progress}", file=sys.stderr, flush=True)
            tuner.attempt(trial, times)
            save_tuning(tuning, path)
            current = tuner.build(tuning.best)
            trial = tuner.next_trial(current.choices)

        changed = {choice.problem for choice in current.choices} & tuning.best.keys()
        verdict = "the untuned kernels are the fastest"
        if changed:
            tuned = tuner.right_variant(tuning.best)
            before, after = tuner.race(tuned.plan) if tuned else (0, 0)
            if after < _GAIN * before:
                verdict = f"{after:.3g} ms, from {before:.3g} ms"
            else:
                tuning.best = {p: name for p, name in tuning.best.items() if p not in changed}
                save_tuning(tuning, path)
    except DeviceError as error:
        raise ModelError(f"--tune: {error}") from error
    unfinished = "; time ran out, and another --tune goes on from here" if trial else ""
    return tuning.best, f"tuned on {model}: {verdict}{unfinished}"
