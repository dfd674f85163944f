# SPDX-License-Identifier: MIT
import faulthandler
import signal
import sys
import tempfile
from pathlib import Path

import pytest
import weir
from harness import PATIENCE, Daemon

# A shell starts its background jobs with this ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_hang():
    """It needs no GIL to end the run."""
    faulthandler.dump_traceback_later(3 * PATIENCE, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


def _daemon():
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder))
        yield daemon
        daemon.end()


daemon = pytest.fixture(_daemon, scope="session", name="daemon")
own_daemon = pytest.fixture(_daemon, name="own_daemon")  # for a test that stops or kills it


@pytest.fixture(scope="session")
def local():
    return weir.Device("vulkan")


@pytest.fixture(scope="session")
def remote(daemon):
    return weir.Device(daemon.name)


@pytest.fixture(params=["local", "remote"])
def device(request):
    return request.getfixturevalue(request.param)
