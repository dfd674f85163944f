# SPDX-License-Identifier: MIT
"""Makes the variants of an entry agree on its ports, and keeps the ports of entries apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ..errors import ModelError
from ..program import Port, Program, Slice
from ..size import Size, substitute

Sizes = Mapping[str, Size]  # what the dimensions are in one variant


def _general(seen: Sequence[tuple[Port, Sizes]], whole: Sizes) -> Port:
    """The port that each variant has a special case of."""
    first = seen[0][0]

    def axis(place: int) -> Size:
        for port, _ in seen:
            size = substitute(port.shape[place], whole)
            if all(substitute(size, each) == substitute(p.shape[place], each) for p, each in seen):
                return size
        raise ModelError(
            f"{first.name!r} has no one shape for a decoder's first run and its others"
        )

    return replace(first, shape=tuple(map(axis, range(len(first.shape))))) if seen[1:] else first


def unify_ports(compiled: Sequence[tuple[Program, Sizes]], whole: Sizes) -> list[Program]:
    """A port whose name another entry has taken is called ENTRY.NAME. Equal inputs are one."""
    taken: dict[str, Port | None] = {p.name: None for each, _ in compiled for p in each.state}
    for entry, group in groupby(compiled, key=lambda each: each[0].entry):
        members = list(group)
        for role in "inputs", "outputs":
            tables: list[dict[Port, Slice]] = [getattr(program, role) for program, _ in members]
            seen: dict[str, list[tuple[Port, Sizes]]] = {}
            for table, (_, sizes) in zip(tables, members, strict=True):
                for port in table:
                    seen.setdefault(port.name, []).append((port, sizes))
            ports = {}
            for name, each in seen.items():
                if role == "outputs" and len(each) < len(members):
                    raise ModelError(f"output {name!r} is in only one of the decoders")
                port = _general(each, whole)
                while taken.get(port.name, port) != port:
                    port = replace(port, name=f"{entry}.{port.name}")
                ports[name], taken[port.name] = port, port if role == "inputs" else None
            for table, (program, _) in zip(tables, members, strict=True):
                setattr(program, role, {ports[port.name]: data for port, data in table.items()})
    return [program for program, _ in compiled]
