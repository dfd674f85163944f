# SPDX-License-Identifier: MIT
"""What a client sees of a WeirDevice, and the driver that makes a weir device of it."""

import tempfile
import time
from pathlib import Path
from typing import Any, ClassVar

import attr
from labgrid.driver.common import Driver
from labgrid.factory import target_factory
from labgrid.resource.common import NetworkResource
from labgrid.util.proxy import proxymanager

from .errors import FarmError
from .identity import identity_file, read_identity, unseal, write_private

LEASE_SECONDS = 20  # for an exporter to start its daemon


@target_factory.reg_resource
@attr.s(eq=False)
class NetworkWeirDevice(NetworkResource):
    """Shortly after its place is acquired, it has either a sealed key or a problem."""

    port: int = attr.ib(default=0)
    holder: str = attr.ib(default="")
    sealed_key: str = attr.ib(default="")
    problem: str = attr.ib(default="")


@target_factory.reg_driver
@attr.s(eq=False)
class WeirDriver(Driver):
    """While it is active, @device and @key_file open the board's GPU."""

    bindings: ClassVar[dict[str, Any]] = {"resource": NetworkWeirDevice}

    identity: str = attr.ib(default="")  # the file; see identity_file()
    device: str = attr.ib(default="", init=False)
    key_file: str = attr.ib(default="", init=False)

    def _await_lease(self) -> None:
        deadline = time.monotonic() + LEASE_SECONDS
        while not self.resource.sealed_key:
            if self.resource.problem:
                raise FarmError(self.resource.problem)
            if time.monotonic() > deadline:
                raise FarmError(f"{self.resource.host} has given no lease: is its place held?")
            self.resource.poll()
            time.sleep(0.01)

    def on_activate(self) -> None:
        path = Path(self.identity) if self.identity else identity_file()
        identity = read_identity(path)
        self._await_lease()
        key = unseal(self.resource.sealed_key, identity)
        if key is None:
            raise FarmError(
                f"the lease is for {self.resource.holder}, and {path} is not the identity that "
                f"{self.resource.host} lists for that user"
            )
        host, port = proxymanager.get_host_and_port(self.resource)
        self.device = f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"
        self._folder = tempfile.TemporaryDirectory(prefix="weir-farm.")
        self.key_file = f"{self._folder.name}/key"
        write_private(Path(self.key_file), key)

    def on_deactivate(self) -> None:
        self._folder.cleanup()
        self.device = self.key_file = ""

    @property
    def environment(self) -> dict[str, str]:
        """The variables that make this a weir program's device."""
        self.target.activate(self)
        return {"WEIR_DEVICE": self.device, "WEIR_KEY": self.key_file}

    @property
    def skip_deactivate_on_export(self) -> bool:
        return True

    def get_export_vars(self) -> dict[str, str]:
        self.target.activate(self)
        return {"device": self.device, "key": self.key_file}
