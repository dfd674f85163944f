# SPDX-License-Identifier: MIT
"""Has a reduction compute its own terms, where nothing else needs the map that made them."""

from collections import Counter

from ..expression import Expression, Load, has_loops, substitute
from ..launch import Formula, Launch
from ..options import Options
from ..tensor import Storage, Tensor, rebase


def _as_seen_through(view: Tensor, formula: Formula) -> Expression | None:
    """What @formula stores, for the elements that @view shows."""
    ((stored, value),) = formula.stores
    moved = {tensor: rebase(view, stored, tensor) for tensor in (stored, *formula.loads)}
    loads = {tensor: Load(place) for tensor, place in moved.items() if place}
    if len(loads) < len(moved):
        return None
    return substitute([value], lambda load: loads[load.tensor])[0]


def inline_maps(launches: list[Launch], options: Options) -> list[Launch]:
    users = Counter(o.tensor.storage for launch in launches for o, _ in launch.operands())
    maps: dict[Storage, Launch] = {}
    inlined = set()
    for launch in launches:
        writes = launch.writes()
        if launch.kernel == "map" and len(writes) == 1 and not writes[0].storage.pinned:
            maps[writes[0].storage] = launch
        term = launch.formulas.get("term")
        if launch.kernel != "reduce" or not term or not isinstance(term.value, Load):
            continue
        view = term.value.tensor
        producer = maps.get(view.storage)
        if not producer or users[view.storage] != 2:
            continue
        operands = len([*launch.operands(), *producer.operands()]) - 2
        value = _as_seen_through(view, producer.formulas["result"])
        # A loop within the reduction's own would overrun MAX_ITERATIONS.
        if (
            value
            and not has_loops([value])
            and operands <= min(options.limits.max_storage_bindings, 4)
        ):
            term.value = value
            launch.nodes = producer.nodes + launch.nodes
            launch.work += producer.work
            inlined.add(producer)
    return [launch for launch in launches if launch not in inlined]
