# SPDX-License-Identifier: MIT
"""Copies in each direction, with the source dropped at once."""

import threading
import weakref

import numpy as np
import pytest
import tvm
import weir_tvm
from conftest import daemon
from support import current, floats, held

# Freeing so much unmaps it, so a copy that came too late would crash.
LARGE = floats(9 << 20)
SMALL = floats(1001)
ROUTES = [
    (source, target)
    for source in ("host", "local", "remote")
    for target in ("host", "local", "remote")
    if {source, target} != {"host"}
]


@pytest.fixture(params=ROUTES, ids="-".join)
def ends(request, local, remote):
    return [{"host": tvm.cpu(), "local": local, "remote": remote}[end] for end in request.param]


def zeros(like, device):
    return tvm.runtime.tensor(np.zeros_like(like), device)


def test_a_tensor_level_copy_has_ended_when_it_returns(ends):
    source = tvm.runtime.tensor(LARGE, ends[0])
    target = source.copyto(ends[1])
    del source
    assert np.array_equal(target.numpy(), LARGE)


def test_a_tensor_level_copy_waits_for_the_current_stream_of_its_source(ends):
    device = ends[ends[0] == tvm.cpu()]
    source, target = zeros(SMALL, ends[0]), zeros(SMALL, ends[1])
    stream = device.create_raw_stream()
    filler = tvm.runtime.tensor(SMALL, device)

    def copy():
        with current(device, stream):
            source.copyto(target)

    thread = threading.Thread(target=copy)
    with held(stream):
        weir_tvm.copy_async(filler, source, stream)
        thread.start()
        thread.join(0.05)
        assert thread.is_alive()
    thread.join()
    device.free_raw_stream(stream)
    assert np.array_equal(target.numpy(), SMALL)


def test_a_copy_on_a_stream_is_only_queued(ends):
    for device in dict.fromkeys(end for end in ends if end != tvm.cpu()):
        source, target = tvm.runtime.tensor(LARGE, ends[0]), zeros(LARGE, ends[1])
        stream = device.create_raw_stream()
        with held(stream):
            weir_tvm.copy_async(source, target, stream)
            del source
            assert not target.numpy().any()
        device.sync(stream)
        device.free_raw_stream(stream)
        assert np.array_equal(target.numpy(), LARGE)


def test_an_array_lives_until_its_copy_has_ended_and_no_longer(device, stream):
    arrays = [np.frombuffer(bytearray(4096 + 64), np.uint8) for _ in range(2)]
    aligned = [array[-array.ctypes.data % 64 :][:4096] for array in arrays]
    alive = [weakref.ref(array) for array in arrays]
    source, target = map(tvm.runtime.from_dlpack, aligned)
    middle = tvm.runtime.empty((4096,), "uint8", device)
    with held(stream):
        weir_tvm.copy_async(source, middle, stream)
        weir_tvm.copy_async(middle, target, stream)
        del arrays, aligned, source, middle, target
        device.sync()
        assert all(each() is not None for each in alive)
    device.sync(stream)
    assert all(each() is None for each in alive)


def test_one_stream_follows_another(device, stream):
    other = device.create_raw_stream()
    middle, target = zeros(SMALL, device), zeros(SMALL, tvm.cpu())
    with held(stream):
        weir_tvm.copy_async(tvm.runtime.tensor(SMALL), middle, stream)
        tvm.get_global_func("runtime.Device_StreamSyncFromTo")(device, stream, other)
        weir_tvm.copy_async(middle, target, other)
        middle.numpy()  # time for the copy to overtake, if it could
    device.sync(other)
    device.free_raw_stream(other)
    assert np.array_equal(target.numpy(), SMALL)


def test_views_and_odd_sizes(device):
    values = np.arange(77, dtype=np.uint8)
    whole = tvm.runtime.tensor(values, device)
    whole._create_view((5,), "uint8", 3).copyto(whole._create_view((5,), "uint8", 41))
    whole.copyto(whole)
    values[41:46] = values[3:8]
    assert np.array_equal(whole._create_view((70,), "uint8", 7).numpy(), values[7:])
    assert tvm.runtime.tensor(floats(0, 3), device).numpy().shape == (0, 3)


def test_a_wrong_stream_is_refused(local, remote):
    stream = remote.create_raw_stream()
    tensor = zeros(SMALL, local)
    with pytest.raises(ValueError, match="not one of webgpu:0"):
        weir_tvm.copy_async(zeros(SMALL, tvm.cpu()), tensor, stream)
    with pytest.raises(ValueError, match="needs a stream"):
        weir_tvm.copy_async(zeros(SMALL, tvm.cpu()), tensor, 0)
    remote.set_raw_stream(stream)
    remote.free_raw_stream(stream)
    remote.sync()
    with pytest.raises(ValueError, match="has been freed"):
        remote.sync(stream)


def test_a_lost_device_is_an_error_and_spares_the_others(local, tmp_path):
    option = f"--listen=unix:{tmp_path}/s"
    with daemon(option) as (address, _):
        lost = weir_tvm.device(address)
        assert weir_tvm.device(address) == lost
        tensor = tvm.runtime.tensor(SMALL, lost)
    with pytest.raises(RuntimeError, match="weir: "):
        tensor.copyto(local)
    assert not lost.exist
    assert np.array_equal(tvm.runtime.tensor(SMALL, local).numpy(), SMALL)
    with daemon(option):
        assert np.array_equal(tvm.runtime.tensor(SMALL, weir_tvm.device(address)).numpy(), SMALL)


def test_what_is_no_device_is_refused():
    with pytest.raises(RuntimeError, match="vulkan:99"):
        weir_tvm.device("vulkan:99")
    with pytest.raises(ValueError, match="webgpu:99 is no weir device"):
        tvm.runtime.empty((1,), "float32", tvm.device("webgpu", 99))
