# SPDX-License-Identifier: MIT
"""What weir-import says of the plan that it has made."""

from collections.abc import Iterator

from .plan import Plan

_MAX_REQUIREMENTS = 4


def _port(plan: Plan, name: str) -> str:
    buffer = plan.buffers[name]
    return f"  {buffer['role']:6} {name!r}: {buffer['dtype']} {[*buffer['shape']]}"


def _lines(plan: Plan) -> Iterator[str]:
    weights = sum(len(data) for data in plan.weights.values()) / 2**20
    scratch = sum(b["bytes"] for b in plan.buffers.values() if b.keys() == {"bytes"}) / 2**20
    yield (
        f"{len(plan.steps)} steps, {len(plan.kernels)} kernels, "
        f"{weights:.1f} MiB of weights, {scratch:.1f} MiB of scratch"
    )
    for name, each in plan.dimensions.items():
        source = f", which is {each['value']}" if "value" in each else ""
        source += ", which a run computes" * ("result" in each)
        yield f"  dimension {name}: {each['min']}..{each['max']}{source}"
    if state := [*plan.ports("state")]:
        yield _port(plan, state[0]) + (f", and {len(state) - 1} more" if state[1:] else "")
    for name, entry in plan.entries.items():
        if len(plan.entries) > 1:
            yield f"entry {name!r}:"
        yield from (_port(plan, port) for port in entry["inputs"] + entry["outputs"])
        required = (each for variant in entry["variants"] for each in variant.get("require", ()))
        conditions = [*dict.fromkeys(each["that"] for each in required)]
        yield from (f"  needs {that}" for that in conditions[:_MAX_REQUIREMENTS])
        if conditions[_MAX_REQUIREMENTS:]:
            yield f"  and {len(conditions) - _MAX_REQUIREMENTS} more conditions on its shapes"


def summary(plan: Plan) -> str:
    return "\n".join(_lines(plan))
