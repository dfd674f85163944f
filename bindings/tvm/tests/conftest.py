# SPDX-License-Identifier: MIT
"""The tests run on vulkan:0, in this process and through the daemon of $WEIR_BUILD."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import weir_tvm

BUILD = Path(os.environ["WEIR_BUILD"])


@contextmanager
def daemon(*options):
    """Its address, and its process."""
    command = [BUILD / "tools/daemon/weir-daemon", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready = next(line for line in process.stderr if "listening on" in line)
            yield ready.split()[-1], process
        finally:
            process.terminate()


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("WEIR_DEVICE", "vulkan:0")
        yield


@pytest.fixture(scope="session")
def key(tmp_path_factory):
    path = tmp_path_factory.mktemp("key") / "key"
    subprocess.run([BUILD / "tools/weir/weir", "keygen", path], check=True)
    return path


@pytest.fixture(scope="session")
def local():
    return weir_tvm.device()


@pytest.fixture(scope="session")
def remote(key):
    with daemon("--listen=tcp://127.0.0.1:0", f"--key={key}") as (address, _):
        yield weir_tvm.device(address, key)


@pytest.fixture(params=["local", "remote"])
def device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def stream(device):
    handle = device.create_raw_stream()
    yield handle
    device.free_raw_stream(handle)
