# SPDX-License-Identifier: MIT
"""Removes a copy by making its source live where it is copied to, as in a Concat's result."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from ..expression import Load
from ..launch import Launch
from ..tensor import POSITIONS, Storage, Tensor, rebase


def _copy_of(launch: Launch) -> tuple[Tensor, Tensor] | None:
    if launch.kernel != "map":
        return None
    ((to, value),) = launch.formulas["result"].stores
    if not isinstance(value, Load):
        return None
    source = value.tensor.storage
    fixed = source.pinned or source.data is not None or source is POSITIONS
    if fixed or source is to.storage or source.dtype != to.storage.dtype:
        return None
    return value.tensor, to


def _moved(users: list[Launch], source: Tensor, to: Tensor) -> dict[Tensor, Tensor] | None:
    """The new place of each view of the source, unless one has none or would be slower there."""
    places = {}
    for user in users:
        for operand, written in user.operands():
            if operand.tensor.storage is source.storage:
                place = rebase(operand.tensor, source, to)
                if not place:
                    return None
                if operand.moves_quads(written) > replace(operand, tensor=place).moves_quads(
                    written
                ):
                    return None
                places[operand.tensor] = place
    return places


def _look_up(places: dict[Tensor, Tensor], tensor: Tensor) -> Tensor:
    return places.get(tensor, tensor)


def elide_copies(launches: list[Launch]) -> list[Launch]:
    users: dict[Storage, dict[Launch, None]] = defaultdict(dict)
    # A place may depend on a result dimension, which launches before its reading do not have.
    results: dict[Launch, int] = {}
    count = 0
    for launch in launches:
        results[launch] = count = count + bool(launch.dimension)
        for operand, _ in launch.operands():
            users[operand.tensor.storage][launch] = None

    def is_updated_in_place(storage: Storage) -> bool:
        return any(o.tensor.storage is storage for u in users[storage] for o in u.outputs.values())

    kept = []
    for launch in launches:
        copy = _copy_of(launch)
        if copy and not is_updated_in_place(copy[1].storage):
            source, to = copy
            others = [user for user in users[source.storage] if user is not launch]
            ready = all(results[user] >= results[launch] for user in others)
            if ready and (places := _moved(others, source, to)):
                for user in others:
                    user.replace_tensors(partial(_look_up, places))
                del users[to.storage][launch]
                users[to.storage] |= dict.fromkeys(others)
                continue
        kept.append(launch)
    return kept
