# SPDX-License-Identifier: MIT
"""--verify: runs a plan with weir and the model with ONNX Runtime, on several sets of inputs."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .compare import drifts, first_difference, where_finite
from .device import DeviceError, OutOfRange, run
from .dtypes import Array
from .errors import ModelError
from .model import Source
from .oracle import Oracle
from .plan import Plan
from .probe import Findings, probe
from .samples import dimensions_at, floats, integers, sample, signature

log = logging.getLogger(__name__)

_WIDTHS = 64, 32, 24, 20, 16, 14, 12, 10, 8, 6, 4, 3, 2  # in bits, to try an integer input at
_HALF_BITS, _SINGLE_BITS = 8, 32


@dataclass(frozen=True)
class _Trial:
    title: str
    inputs: Mapping[str, Array]
    extreme: bool = False  # the model itself may overflow
    decisive: bool = True
    seeded: bool = True


@dataclass
class Verifier:
    path: Path
    plan: Plan
    read: Callable[[], Source]
    compile: Callable[[Source], Plan]  # as the plan was
    half: bool
    bounds: Mapping[str, range]  # that --shape gives to what depends on the data

    def _usual(self, oracle: Oracle, given: Mapping[str, Array]) -> dict[str, int]:
        """Dimensions in the middle of their ranges, unless the model takes only some."""
        for fraction in (0.5, 0) if self.plan.dimensions else ():
            values = dimensions_at(self.plan, fraction, given)
            inputs = sample(signature(self.plan, values)) | dict(given)
            if not self.plan.objections(values) and oracle.takes(inputs):
                return values
        return dimensions_at(self.plan, 1, given)

    def _trials(self, oracle: Oracle, given: Mapping[str, Array]) -> Iterator[_Trial]:
        inputs = signature(self.plan, self._usual(oracle, given))
        plain = sample(inputs)
        if given:
            yield _Trial("the given inputs", plain | dict(given), seeded=False)
        # Where the user has shown what is valid, seeded values need not be.
        if not given or oracle.takes(plain):
            yield _Trial("seeded inputs", plain)
        for title, fraction in ("smallest", 0), ("largest", 1):
            values = dimensions_at(self.plan, fraction, {})
            other = signature(self.plan, values)
            if other == inputs or self.plan.objections(values):
                continue
            if oracle.takes(sample(other)):
                yield _Trial(f"the {title} shapes", sample(other))
            elif oracle.takes(plain):
                log.warning(
                    "--verify: the plan takes its %s shapes, but ONNX Runtime does not", title
                )
        # Where the data decides a size, extreme values could have ONNX Runtime fill the memory.
        if self.bounds:
            return
        base = plain | dict(given)
        only_floats = all(port["dtype"][0] == "f" for port in self.plan.ports("output").values())
        for name, (dtype, shape) in inputs.items():
            # Indices and the like have a narrower range, which only the model knows.
            for bits in (n for n in _WIDTHS if dtype.kind in "iu" and n <= 8 * dtype.itemsize):
                wide = base | {name: integers(dtype, shape, bits)}
                if oracle.takes(wide):
                    # Floats made from the widest integers say more of rounding than of the plan.
                    rounded = bits > (_HALF_BITS if self.half else _SINGLE_BITS) and only_floats
                    yield _Trial(f"{name!r} over {bits} bits", wide, True, decisive=not rounded)
                    break
        wide = {name: floats(*each) for name, each in inputs.items() if each[0].kind == "f"}
        # Right ways to compute one thing overflow and cancel at different sizes.
        if wide and oracle.takes(base | wide):
            yield _Trial("floats of every size", base | wide, extreme=True, decisive=False)

    def _probe(self, trial: _Trial) -> Findings:
        return probe(self.path, self.read(), self.compile, trial.inputs, self.half)

    def _judge(self, oracle: Oracle, trial: _Trial) -> tuple[bool, str]:
        expected, actual = oracle.run(trial.inputs), run(self.plan, trial.inputs)
        if trial.extreme and not any(np.isfinite(each).any() for each in expected.values()):
            return True, "the model itself overflows, which leaves nothing to compare"
        if trial.extreme:
            actual = {name: where_finite(each, expected[name]) for name, each in actual.items()}
        problem = first_difference(actual, expected, self.half)
        if not problem:
            return True, "agrees"
        try:
            found = self._probe(trial)
        except DeviceError:
            raise
        except ModelError as error:
            return False, f"{problem}\n    its nodes cannot be compared one by one: {error}"
        if found.problem:
            return False, f"{problem}\n    the first node that differs is {found.problem}"
        if found.rounds and (trial.extreme or all(drifts(actual[n], expected[n]) for n in actual)):
            return True, f"each of {found.nodes} nodes agrees, to within one step of rounding"
        return False, f"{problem}\n    no node differs when every result is kept"

    def verify(self, given: Mapping[str, Array]) -> str:
        """Returns the verdict, or raises it if the plan is wrong."""
        lines, compared = [], False
        try:
            oracle = Oracle(self.path)
            for trial in self._trials(oracle, given):
                try:
                    good, words = self._judge(oracle, trial)
                except OutOfRange as error:
                    if not (self.bounds and trial.seeded):
                        raise
                    lines.append(f"  {trial.title}: not compared: {error}")
                    continue
                compared = True
                if not good and trial.decisive:
                    raise ModelError(f"on {trial.title}, {words}")
                lines.append(f"  {trial.title}: {words if good else f'a caution only: {words}'}")
            if not compared:
                raise ModelError(
                    "\n".join(["no seeded inputs keep its bounds; use --input", *lines])
                )
        except ModelError as error:
            raise ModelError(f"--verify: {error}") from error
        return "\n".join(["verified against ONNX Runtime:", *lines])
