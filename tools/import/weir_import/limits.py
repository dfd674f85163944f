# SPDX-License-Identifier: MIT
"""What the device that will run a plan can take."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .errors import ModelError

SPIRV_VERSION = (1, 3)
_SUBGROUP_BASIC, _SUBGROUP_ARITHMETIC, _SUBGROUP_SHUFFLE = 0x1, 0x4, 0x10


@dataclass(frozen=True)
class Limits:
    """Members of struct weir_device_info. The defaults are what every Vulkan 1.1 device has."""

    features: frozenset[str] = frozenset()
    max_buffer_size: int = 1 << 30
    max_storage_size: int = 1 << 27
    storage_alignment: int = 256
    max_storage_bindings: int = 4
    max_params_size: int = 128
    max_shared_size: int = 16384
    max_groups: tuple[int, ...] = (65535, 65535, 65535)
    max_group_size: tuple[int, ...] = (128, 128, 64)
    max_group_invocations: int = 128
    subgroup_size: int = 0
    min_subgroup_size: int = 0
    max_subgroup_size: int = 0
    subgroup_operations: int = 0
    vendor_id: int = 0
    device_id: int = 0
    driver_id: int = 0

    def has(self, *features: str) -> bool:
        return self.features.issuperset(features)

    @property
    def max_slice_size(self) -> int:
        return min(self.max_buffer_size, self.max_storage_size)

    def _has_subgroups(self, operations: int) -> bool:
        """Kernels that work across a subgroup need its size to be certain."""
        needed = _SUBGROUP_BASIC | operations
        certain = self.min_subgroup_size == self.max_subgroup_size or self.has("subgroup_size")
        return self.subgroup_operations & needed == needed and self.subgroup_size > 1 and certain

    @property
    def can_shuffle(self) -> bool:
        return self._has_subgroups(_SUBGROUP_SHUFFLE)

    @property
    def can_reduce(self) -> bool:
        return self._has_subgroups(_SUBGROUP_SHUFFLE | _SUBGROUP_ARITHMETIC)


def _member(device: dict[str, Any], name: str) -> Any:
    # The first release's "weir info" has no ids.
    value = device.get(name, 0 if name.endswith("_id") else None)
    default = getattr(Limits, name)
    if isinstance(default, frozenset):
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return frozenset(value)
    elif isinstance(default, tuple):
        if isinstance(value, list) and [type(n) is int and n > 0 for n in value] == [True] * 3:
            return tuple(value)
    elif type(value) is int and value >= min(default, 1):
        return value
    raise ValueError(f'"{name}" is missing or malformed')


def _choose(report: Any, wanted: str | None) -> dict[str, Any]:
    listed = report.get("devices") if isinstance(report, dict) else None
    if not isinstance(listed, list) or not all(isinstance(device, dict) for device in listed):
        raise ValueError('this is not the output of "weir info --json"')
    usable: list[dict[str, Any]] = [d for d in listed if "kernels" in _member(d, "features")]
    if not usable:
        raise ValueError("it lists no device that runs kernels")
    matching = [device for device in usable if wanted in (None, device.get("name"))]
    if len(matching) != 1:
        names = ", ".join(str(device.get("name")) for device in usable)
        raise ValueError(f"choose one of its devices with --device: {names}")
    return matching[0]


def parse_limits(report: str | bytes, wanted: str | None) -> Limits:
    """The limits of device @wanted, or of the only one, in the output of "weir info --json"."""
    device = _choose(json.loads(report), wanted)
    version = str(device.get("spirv_version"))
    if not version.replace(".", "", 1).isdecimal():
        raise ValueError('"spirv_version" is missing or malformed')
    if tuple(map(int, version.split("."))) < SPIRV_VERSION:
        raise ValueError(f"the device takes SPIR-V {version}, and the kernels need 1.3")
    limits = Limits(**{field.name: _member(device, field.name) for field in fields(Limits)})
    if limits.storage_alignment.bit_count() != 1:
        raise ValueError('"storage_alignment" is not a power of two')
    return limits


def read_limits(path: Path, wanted: str | None) -> Limits:
    try:
        return parse_limits(path.read_bytes(), wanted)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path}: {error}") from error
