# SPDX-License-Identifier: MIT
"""weir-exporter: labgrid's exporter, with the resource WeirDevice added."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import grpc
from labgrid.remote import exporter
from labgrid.remote.generated.labgrid_coordinator_pb2 import GetPlacesRequest
from labgrid.resource.common import Resource
from nacl.exceptions import CryptoError

from .daemon import Daemon
from .errors import FarmError
from .identity import read_users, seal


@dataclass(frozen=True)
class Settings:
    """What the exporter's file says of a WeirDevice."""

    users: str
    device: str = ""
    listen: str = "[::]:0"
    arguments: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not isinstance(self.arguments, list):
            raise TypeError("arguments must be a list")
        texts = self.users, self.device, self.listen, *self.arguments
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("users, device, listen and each of the arguments must be text")


class WeirDeviceExport(exporter.ResourceExport):
    """Runs a daemon while its place is held, and publishes that daemon's key for the holder."""

    coordinator: ClassVar[Any]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.data["cls"] = "NetworkWeirDevice"
        self.local = Resource(target=None, name=None)
        try:
            self.settings = Settings(**self.local_params)
            read_users(Path(self.settings.users))
        except (TypeError, FarmError) as error:
            raise SystemExit(f"weir-exporter: WeirDevice: {error}") from None
        self.lease: asyncio.Task[None] | None = None
        self.daemon: Daemon | None = None
        self.holder = self.sealed_key = self.problem = ""

    async def _ask_holder(self, name: str) -> str:
        """A request to acquire names only the place. This is answered once that has ended."""
        reply = await self.coordinator.GetPlaces(GetPlacesRequest())
        holder: str = next((place.acquired for place in reply.places if place.name == name), "")
        return holder

    def _open(self) -> None:
        user = self.holder.rpartition("/")[2]
        # Read for each lease, so that a change needs no restart.
        readers = read_users(Path(self.settings.users)).get(user)
        if not readers:
            raise FarmError(f"{user!r} is not in {self.settings.users} on {self.host}")
        self.daemon = Daemon(self.settings.listen, self.settings.device, self.settings.arguments)
        self.sealed_key = seal(self.daemon.key, readers)

    async def _serve(self, place: str) -> None:
        try:
            self.holder = await self._ask_holder(place)
            while True:
                self._open()
                while self.daemon and self.daemon.running:
                    await asyncio.sleep(1)
                self.logger.warning("the daemon of %s has ended, and is started again", place)
        except (FarmError, OSError, CryptoError, grpc.RpcError) as error:
            self.logger.error("%s: %s", place, error)
            self.sealed_key, self.problem = "", str(error)

    def _start(self, start_params: object) -> None:
        self.lease = asyncio.create_task(self._serve(self.acquired))

    def _stop(self, start_params: object) -> None:
        """The coordinator waits for this, before anyone else can have the place."""
        if self.lease:
            self.lease.cancel()
        if self.daemon:
            self.daemon.stop()
        self.lease = self.daemon = None
        self.holder = self.sealed_key = self.problem = ""

    def _get_params(self) -> dict[str, object]:
        return {
            "host": self.host,
            "port": self.daemon.port if self.daemon else 0,
            "holder": self.holder,
            "sealed_key": self.sealed_key,
            "problem": self.problem,
        }


class Exporter(exporter.Exporter):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        WeirDeviceExport.coordinator = self.stub


def main() -> None:
    # labgrid has no plugins for its exporter.
    exporter.exports["WeirDevice"] = WeirDeviceExport
    exporter.Exporter = Exporter
    exporter.main()
