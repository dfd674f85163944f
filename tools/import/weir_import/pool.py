# SPDX-License-Identifier: MIT
"""The devices that --tune works on: all of one kind, and fewer as they are lost."""

import json
import logging
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Self, TypeVar

from .device import Device, DeviceError, describe_device
from .errors import ModelError
from .limits import Limits

log = logging.getLogger(__name__)

T = TypeVar("T")


@contextmanager
def reserved(tags: Sequence[str], most: int) -> Iterator[list[Device]]:
    """
    Boards of the farm, if there are @tags. weir-farm holds them until its input ends, so they are
    released even if this process is killed. In a session of its own, it outlives our group too.
    """
    if not tags:
        yield []
        return
    if not shutil.which("weir-farm"):
        raise ModelError("--tune-reserve needs the weir-farm command on $PATH")
    command = ["weir-farm", "hold", f"--boards={most}", *(f"--tag={tag}" for tag in tags)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as farm:
        assert farm.stdout
        line = farm.stdout.readline()
        if not line:
            raise ModelError("--tune-reserve: weir-farm has reserved no board")
        yield [Device(b["device"], b["key"], b["place"]) for b in json.loads(line)["boards"]]


def _identity(limits: Limits) -> tuple[int, ...]:
    return limits.vendor_id, limits.device_id, limits.driver_id, limits.subgroup_size


class Pool:
    def __init__(self, devices: Sequence[Device]) -> None:
        self.devices = list(devices)
        self._threads = ThreadPoolExecutor(len(devices))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for device in self.devices:
            device.close()
        self._threads.shutdown()

    def _lose(self, device: Device, error: DeviceError) -> None:
        if self.devices == [device]:
            raise error
        self.devices.remove(device)
        log.warning("--tune: going on without %s: %s", device.label, error)

    def on_each(self, work: Callable[[Device], T]) -> dict[Device, T]:
        """All at once. A device that fails is dropped, unless it is the last."""
        futures = {device: self._threads.submit(work, device) for device in self.devices}
        results = {}
        for device, future in futures.items():
            try:
                results[device] = future.result()
            except DeviceError as error:
                self._lose(device, error)
        return results

    def on_one(self, work: Callable[[Device], T]) -> T:
        """If a device fails, the next starts @work afresh."""
        while True:
            try:
                return work(self.devices[0])
            except DeviceError as error:
                self._lose(self.devices[0], error)

    def keep_one_kind(self, wanted: Limits) -> tuple[Limits, str, str]:
        """
        What is fastest on one GPU or driver says nothing of another. This keeps the kind that is
        nearest to @wanted, or else the commonest, and describes it.
        """
        described = self.on_each(describe_device)
        kinds = {device: (_identity(each[0]), *each[1:]) for device, each in described.items()}
        counts = Counter(kinds.values())

        def rank(device: Device) -> tuple[bool, bool, int]:
            limits = described[device][0]
            vendor = limits.vendor_id == wanted.vendor_id
            return vendor, _identity(limits) == _identity(wanted), counts[kinds[device]]

        chosen = max(self.devices, key=rank)
        limits, model, driver = described[chosen]
        if wanted.vendor_id not in (0, limits.vendor_id):
            raise ModelError(f"--limits is for another GPU than {chosen.label}, which is {model}")
        for device, (_, *other) in described.items():
            if kinds[device] != kinds[chosen]:
                self.devices.remove(device)
                unlike = f"{' with '.join(map(str, other))}, unlike {chosen.label}"
                log.warning("--tune: %s is left out: it is %s", device.label, unlike)
        return limits, model, driver
