# SPDX-License-Identifier: MIT
"""A coordinator and two exporters on loopback, with the weir of $WEIR_BUILD."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import pytest
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages
from labgrid.remote.generated.labgrid_coordinator_pb2_grpc import CoordinatorStub
from weir_labgrid.identity import create_identity, read_identity, user_line

BUILD = Path(os.environ["WEIR_BUILD"])
BOARDS = "one", "two"


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def opens(device, key):
    command = ["weir", "info", "--device", device]
    return subprocess.run(command, env=os.environ | {"WEIR_KEY": str(key)}).returncode == 0


class Lab(ExitStack):
    """alice and bob are on the boards' list of users, and carol is not."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.exporters = {}
        lines = []
        for user in "alice", "bob", "carol":
            create_identity(folder / user)
            lines.append(user_line(user, read_identity(folder / user)))
        (folder / "users").write_text("# The team\n" + "\n".join(lines[:2]))

    def serve(self, name, ready, *command):
        """The process, and its log once that has the words @ready."""
        path = self.folder / f"{name}.log"
        with path.open("w") as log:
            process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        until(lambda: ready in path.read_text() or process.poll() is not None)
        assert process.poll() is None, path.read_text()
        return process, path.read_text()

    def start(self):
        command = "labgrid-coordinator", "--listen=127.0.0.1:0"
        _, log = self.serve("coordinator", "listening on", *command)
        self.address = log.partition("listening on")[2].split()[0]
        self.stub = CoordinatorStub(self.enter_context(grpc.insecure_channel(self.address)))
        for name in BOARDS:
            self.add_board(name, "soft")

    def add_board(self, name, kind, **settings):
        settings = {"users": "users", "listen": "127.0.0.1:0", "device": "vulkan:0"} | settings
        (self.folder / f"{name}.yaml").write_text(json.dumps({"gpu": {"WeirDevice": settings}}))
        options = "-c", self.address, "-n", name, "--hostname=127.0.0.1", f"./{name}.yaml"
        self.exporters[name], _ = self.serve(name, "creating poll task", "weir-exporter", *options)
        self.stub.AddPlace(messages.AddPlaceRequest(name=name))
        match = messages.AddPlaceMatchRequest(placename=name, pattern=f"{name}/gpu/*")
        self.stub.AddPlaceMatch(match)
        self.stub.SetPlaceTags(messages.SetPlaceTagsRequest(placename=name, tags={"gpu": kind}))

    def remove_place(self, name):
        self.stub.DeletePlace(messages.DeletePlaceRequest(name=name))

    def environment(self, user, identity=None):
        return os.environ | {
            "LG_COORDINATOR": self.address,
            "LG_USERNAME": user,
            "WEIR_IDENTITY": str(self.folder / (identity or user)),
        }

    def run(self, user, *command, identity=None):
        environment = self.environment(user, identity)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        print(done.stdout, done.stderr)
        return done

    @contextmanager
    def spawn(self, user, *command):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {"env": self.environment(user), "start_new_session": True}  # without a terminal
        command = "env", "--default-signal", *command  # a shell's & ignores some
        with subprocess.Popen(command, text=True, **options, **pipes) as process:
            try:
                yield process
            except BaseException:
                process.terminate()
                raise

    def holders(self):
        places = self.stub.GetPlaces(messages.GetPlacesRequest()).places
        return {place.name: place.acquired.split("/")[1] for place in places if place.acquired}

    def reservations(self):
        return self.stub.GetReservations(messages.GetReservationsRequest()).reservations

    def idle(self):
        return not self.holders() and not self.reservations()


@pytest.fixture(scope="session")
def running_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with pytest.MonkeyPatch.context() as patch, Lab(folder) as lab:
        for programs in Path(sys.executable).parent, BUILD / "tools/weir", BUILD / "tools/daemon":
            patch.setenv("PATH", str(programs), prepend=os.pathsep)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        patch.setenv("GALLIVM_PERF", "nopt")  # halves lavapipe's time to compile a kernel
        lab.start()
        yield lab


@pytest.fixture
def lab(running_lab):
    yield running_lab
    assert running_lab.idle()
