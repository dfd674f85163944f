# SPDX-License-Identifier: MIT
"""
--tune: finds the fastest kernel for each layer by timing them on devices. In a round each device
runs the whole model, with a new candidate in every layer at once, and the profile says which ones
gained. Even boards of one kind differ in speed, so a time is only compared with that board's own.
"""

import logging
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from .builder import Builder, Choice
from .compare import first_difference
from .device import Device, DeviceError, bench, run
from .dtypes import Array
from .errors import ModelError
from .ops.random import STATE as RANDOM
from .options import Options
from .plan import Plan
from .pool import Pool
from .samples import dimensions_at, sample, signature
from .tuning import Tuning, load_tuning, save_tuning, tuning_file

log = logging.getLogger(__name__)

_CANDIDATES = 8  # for each problem, from the likely best on
_GAIN = 0.97  # a smaller one could be noise
_FINAL_TURNS = 2

_Times = dict[str, float]  # by node


@dataclass(frozen=True)
class _Variant:
    plan: Plan
    choices: list[Choice]


@dataclass(frozen=True)
class _Candidate:
    problem: str
    name: str
    nodes: frozenset[str]


class _Tuner:
    def __init__(
        self,
        compile_model: Callable[[Builder], Plan],
        options: Options,
        given: Mapping[str, Array],
        tuning: Tuning,
        pool: Pool,
    ) -> None:
        self.compile_model = compile_model
        self.compiling = threading.Lock()
        self.options = options
        self.tuning = tuning
        self.pool = pool
        self.times: dict[Device, _Times] = {}  # with the best kernels so far
        self.untuned = self.build({})
        plan = self.untuned.plan
        if len(plan.variants) > 1 or plan.ports("state").keys() - {RANDOM}:
            raise ModelError("--tune takes one model that keeps no state")
        self.inputs = sample(signature(plan, dimensions_at(plan, 0.5, given))) | dict(given)
        self.expected = pool.on_one(lambda device: run(plan, self.inputs, device))

    def build(self, choices: Mapping[str, str]) -> _Variant:
        builder = Builder(replace(self.options, choices=choices))
        with self.compiling:
            return _Variant(self.compile_model(builder), builder.choices)

    def right_variant(self, choices: Mapping[str, str], device: Device) -> _Variant | None:
        """None if it cannot be built or run, or its results are not the untuned plan's."""
        try:
            variant = self.build(choices)
            actual = run(variant.plan, self.inputs, device)
        except ModelError:
            # If the device has gone, the candidate is not to blame.
            run(self.untuned.plan, self.inputs, device)
            return None
        return None if first_difference(actual, self.expected, self.options.fp16) else variant

    def node_times(self, plan: Plan, device: Device) -> _Times:
        times: _Times = defaultdict(float)
        steps = bench(plan, self.inputs, "--profile", device=device)["profile_steps"]
        for nodes, step in zip(plan.nodes, steps, strict=True):
            for node in nodes:
                times[node] += step["min_ms"]
        return times

    def next_trials(self, choices: Sequence[Choice]) -> dict[Device, list[_Candidate]]:
        """For as many problems as have no node in common, another candidate for each device."""
        nodes: dict[str, set[str]] = {}
        for choice in choices:
            nodes.setdefault(choice.problem, set()).update(choice.nodes[:1])
        trials: dict[Device, list[_Candidate]] = {}
        taken: set[str] = set()
        for problem, choice in {choice.problem: choice for choice in choices}.items():
            tried = self.tuning.tried.get(problem, [])
            left = [name for name in choice.candidates[1:_CANDIDATES] if name not in tried]
            if left and taken.isdisjoint(nodes[problem]):
                for device, name in zip(self.pool.devices, left, strict=False):
                    candidate = _Candidate(problem, name, frozenset(nodes[problem]))
                    trials.setdefault(device, []).append(candidate)
                taken |= nodes[problem]
        return trials

    def measure(
        self, trial: Sequence[_Candidate], device: Device
    ) -> dict[_Candidate, _Times | None]:
        """The times of a plan with each candidate, or None for one that fails or is wrong."""
        if not trial:
            return {}
        names = {candidate.problem: candidate.name for candidate in trial}
        variant = self.right_variant(self.tuning.best | names, device)
        if not variant and len(trial) > 1:
            return self.measure(trial[::2], device) | self.measure(trial[1::2], device)
        return dict.fromkeys(trial, self.node_times(variant.plan, device) if variant else None)

    def adopt(self, candidate: _Candidate, measured: _Times, device: Device) -> None:
        """The other devices are of the same kind, and so gain by the same factors."""
        self.tuning.best[candidate.problem] = candidate.name
        for node in candidate.nodes:
            before = self.times[device][node]
            for times in self.times.values():
                times[node] = measured[node] * (times[node] / before if before else 1)

    def attempt(self, trials: Mapping[Device, Sequence[_Candidate]]) -> None:
        """Adopts the candidates that are right and gain most. A lost device's stay untried."""
        results = self.pool.on_each(lambda device: self.measure(trials.get(device, []), device))
        for device, measurements in results.items():
            for candidate, measured in measurements.items():
                problem, name, nodes = candidate.problem, candidate.name, candidate.nodes
                self.tuning.tried.setdefault(problem, []).append(name)
                before = sum(self.times[device][node] for node in nodes)
                if measured is None:
                    log.warning(
                        "--tune: %s fails or is wrong for %s, and is left out", name, problem
                    )
                elif sum(measured[node] for node in nodes) < _GAIN * before:
                    self.adopt(candidate, measured, device)

    def race(self, device: Device) -> tuple[float, float]:
        """The best times of the untuned and the tuned plan, taken in turns. 0 if that is wrong."""
        tuned = self.right_variant(self.tuning.best, device)
        if not tuned:
            return 0, 0
        plans = (self.untuned.plan, tuned.plan) * _FINAL_TURNS
        times = [bench(plan, self.inputs, device=device)["min_ms"] for plan in plans]
        return min(times[::2]), min(times[1::2])


def _tune(
    compile_model: Callable[[Builder], Plan],
    options: Options,
    given: Mapping[str, Array],
    seconds: float,
    pool: Pool,
) -> tuple[Mapping[str, str], str]:
    deadline = time.monotonic() + seconds
    limits, model, driver = pool.keep_one_kind(options.limits)
    path = tuning_file(limits, options.target.name)
    tuning = load_tuning(path)
    tuning = tuning if tuning.driver == driver else Tuning(driver)
    tuner = _Tuner(compile_model, options, given, tuning, pool)

    current, rounds = tuner.build(tuning.best), 0
    if tuner.next_trials(current.choices):
        tuner.times = pool.on_each(lambda device: tuner.node_times(current.plan, device))
    while (trials := tuner.next_trials(current.choices)) and time.monotonic() < deadline:
        rounds += 1
        count, left = sum(map(len, trials.values())), deadline - time.monotonic()
        spread = f" on {len(trials)} devices" * (len(trials) > 1)
        progress = f"round {rounds}, {count} candidates{spread}, {left:.0f} s left"
        print(f"weir-import: tuning: {progress}", file=sys.stderr, flush=True)
        tuner.attempt(trials)
        save_tuning(tuning, path)
        current = tuner.build(tuning.best)

    changed = {choice.problem for choice in current.choices} & tuning.best.keys()
    verdict = "the untuned kernels are the fastest"
    if changed:
        before, after = pool.on_one(tuner.race)
        if after < _GAIN * before:
            verdict = f"{after:.3g} ms, from {before:.3g} ms"
        else:
            tuning.best = {p: name for p, name in tuning.best.items() if p not in changed}
            save_tuning(tuning, path)
    unfinished = "; time ran out, and another --tune goes on from here" if trials else ""
    return tuning.best, f"tuned on {model}: {verdict}{unfinished}"


def tune(
    compile_model: Callable[[Builder], Plan],
    options: Options,
    given: Mapping[str, Array],
    seconds: float,
    devices: Sequence[Device] = (),
) -> tuple[Mapping[str, str], str]:
    """
    The choices to import with, and a line about them. No round starts after @seconds. Without
    @devices it takes $WEIR_DEVICE.
    """
    try:
        with Pool(devices or [Device()]) as pool:
            return _tune(compile_model, options, given, seconds, pool)
    except DeviceError as error:
        raise ModelError(f"--tune: {error}") from error
