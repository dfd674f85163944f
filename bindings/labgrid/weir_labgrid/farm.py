# SPDX-License-Identifier: MIT
"""Reserves places by their tags, and gives them back."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import grpc
from labgrid.factory import target_factory
from labgrid.remote import client
from labgrid.remote.common import Reservation, ReservationState
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages
from labgrid.target import Target

from .driver import LEASE_SECONDS, NetworkWeirDevice, WeirDriver
from .errors import FarmError

log = logging.getLogger(__name__)

_CALL_SECONDS = 30  # the coordinator may itself wait 10 s for each resource


class Stopped(Exception):
    """The caller no longer wants a board."""


class Farm(ExitStack):
    """
    Leaving it releases all that it has reserved. Its waits ask @stopped, and are not interrupted:
    an exception could come between taking a place and noting that.
    """

    def __init__(self, stopped: Callable[[], bool]) -> None:
        super().__init__()
        self.stopped = stopped
        address = os.environ.get("LG_COORDINATOR", "127.0.0.1:20408")
        try:
            self.session = client.start_session(address)
        except client.Error:
            raise FarmError(f"no coordinator answers at {address} ($LG_COORDINATOR)") from None
        self.user = f"{self.session.gethostname()}/{self.session.getuser()}"
        self.complete = self.session.loop.run_until_complete
        self.held: dict[str, ExitStack] = {}  # each place with its reservation
        self.lost: list[ExitStack] = []
        self._watch_places()
        self.callback(lambda: self.complete(self.session.close()))
        self.callback(lambda: self.complete(self.session.stop()))

    def _watch_places(self) -> None:
        """Sees every release, even if this user has since acquired the place anew."""
        note = self.session.on_place_changed

        async def changed(place: Any) -> None:
            ours = place.name in self.held and self.session.places[place.name].acquired == self.user
            await note(place)
            if ours and place.acquired != self.user:
                log.warning("%s has been released by someone else", place.name)
                self.lost.append(self.held.pop(place.name))

        self.session.on_place_changed = changed

    def _sync(self) -> None:
        if not self.session.stopping.is_set():
            self.complete(self.session.sync_with_coordinator())

    def _call(self, method: str, **fields: object) -> Any:
        async def call() -> Any:
            request = getattr(messages, f"{method}Request")(**fields)
            return await getattr(self.session.stub, method)(request, timeout=_CALL_SECONDS)

        try:
            return self.complete(call())
        except grpc.RpcError as error:
            raise FarmError(f"{method} failed at the coordinator: {error.details()}") from None

    def _undo(self, what: str, method: str, **fields: object) -> None:
        try:
            self._call(method, **fields)
        except FarmError as error:
            log.error("%s is left behind: %s", what, error)

    def pause(self, seconds: float = 0.1) -> None:
        """Takes the coordinator's news meanwhile."""
        self.complete(asyncio.sleep(seconds))
        while self.lost:
            self.lost.pop().close()  # or the reservation would keep the queue waiting

    def _wait(self, seconds: float) -> None:
        self.pause(seconds)
        if self.stopped():
            raise Stopped

    def _entry(self, name: str) -> Any:
        """The latest news of the place's WeirDevice."""
        try:
            entries = self.session.get_target_resources(self.session.get_place(name))
        except client.Error as error:
            raise FarmError(error.args[0]) from None
        found = [entry for (_, cls), entry in entries.items() if cls == NetworkWeirDevice.__name__]
        found = [entry for entry in found if entry.data.get("params")]
        if not found:
            raise FarmError("it has no WeirDevice, or its exporter is not running")
        if len(found) > 1:
            raise FarmError(f"it has {len(found)} WeirDevices")
        return found[0]

    def open(self, place: str) -> WeirDriver:
        """The active driver of a place that this user holds."""
        deadline = time.monotonic() + LEASE_SECONDS
        while not ((entry := self._entry(place)).args["sealed_key"] or entry.args["problem"]):
            if time.monotonic() > deadline:
                raise FarmError("its exporter has given no lease")
            self._wait(0.05)
        target = Target(place)
        target_factory.make_resource(target, entry.cls, None, entry.args).extra = entry.extra
        driver: WeirDriver = target_factory.make_driver(target, "WeirDriver", None, {})
        target.activate(driver)
        self.callback(target.cleanup)
        return driver

    def _allocate(self, tags: Mapping[str, str], queue: bool, undo: ExitStack) -> str | None:
        """The name of a place that is now reserved, or None if that needs a wait in the @queue."""
        filters = {"main": messages.Reservation.Filter(filter=tags)}
        reservation = Reservation.from_pb2(
            self._call("CreateReservation", filters=filters).reservation
        )
        token = reservation.token
        undo.callback(self._undo, f"the reservation {token}", "CancelReservation", token=token)
        if reservation.state is ReservationState.waiting:
            if not queue:
                return None
            log.warning("waiting for a place, with the reservation %s", token)
        while reservation.state is ReservationState.waiting:
            self._wait(0.25)
            reply = self._call("PollReservation", token=token)
            reservation = Reservation.from_pb2(reply.reservation)
        if reservation.state is not ReservationState.allocated:
            raise FarmError(f"the reservation {token} is {reservation.state.name}")
        return str(reservation.allocations["main"][0])

    def _release(self, place: str) -> None:
        """Spares whoever has taken the place since."""
        self._sync()
        if self.held.pop(place, None):
            self._undo(f"the place {place}", "ReleasePlace", placename=place, fromuser=self.user)

    def _acquire(self, place: str, reservation: ExitStack) -> WeirDriver:
        """If that succeeds, it takes over the @reservation."""
        cancel = self.enter_context(ExitStack())  # runs after the release
        self._sync()  # older news would look like a release
        with ExitStack() as undo:
            # First, since a call that times out may yet succeed.
            self.held[place] = cancel
            undo.callback(self._release, place)
            self._call("AcquirePlace", placename=place)
            self._sync()
            driver = self.open(place)
            self.push(undo.pop_all())
        cancel.push(reservation.pop_all())
        return driver

    def reserve(self, tags: Mapping[str, str], most: int) -> dict[str, WeirDriver]:
        """
        Waits for one place, and takes up to @most of those that are then free. Nobody waits with a
        board in hand, so two users cannot wait for each other.
        """
        wanted = " ".join(f"{tag}={value}" for tag, value in tags.items())
        untried = {
            name
            for name, place in self.session.places.items()
            if tags.items() <= (place.tags | {"name": name}).items()
        }
        if not untried:
            raise FarmError(f"no place has {wanted}")
        boards: dict[str, WeirDriver] = {}
        # A place that fails stays reserved until the end, or it would be offered again.
        with ExitStack() as unused:
            while untried and len(boards) < most:
                reservation = unused.enter_context(ExitStack())
                place = self._allocate(tags, not boards, reservation)
                if place is None:
                    break
                untried.discard(place)
                try:
                    boards[place] = self._acquire(place, reservation)
                except FarmError as error:
                    log.warning("%s is passed over: %s", place, error)
        if not boards:
            raise FarmError(f"no place with {wanted} can be used")
        return boards
