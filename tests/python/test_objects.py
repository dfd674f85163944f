# SPDX-License-Identifier: MIT
"""Devices, streams, fences, kernels, graphs and timers, and their errors."""

import copy
import dataclasses
import errno
import json
import os
import pickle
import signal
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import weir
from harness import AXPY, BUILD, axpy, floats, hold, params
from numpy.testing import assert_array_equal


def test_a_device_is_described_as_the_weir_command_does(device):
    command = [BUILD / "tools/weir/weir", "info", "--json", "--device", device.name]
    (expected,) = json.loads(subprocess.check_output(command))["devices"]
    expected["features"].sort()
    found = json.loads(json.dumps(dataclasses.asdict(device.info), default=sorted))
    assert found == {name: expected[name] for name in found}
    assert device.fallbacks.keys() == expected["fallbacks"].keys()
    assert all(why.startswith(expected["fallbacks"][key]) for key, why in device.fallbacks.items())


def test_devices_are_listed(local):
    assert local.info in weir.devices()


def test_errors_have_weirs_message_and_code(local):
    with pytest.raises(weir.NotFound, match="vulkan:99") as caught:
        weir.Device("vulkan:99")
    again = pickle.loads(pickle.dumps(caught.value))
    assert (type(again), again.errno, str(again)) == (
        weir.NotFound,
        errno.ENOENT,
        str(caught.value),
    )
    with pytest.raises(ValueError, match=r"^create buffer: .* max_buffer_size"):
        weir.Buffer(local, 1 << 60)
    with pytest.raises(weir.InvalidArgument, match="frame"):
        weir.Stream(weir.Device("cpu")).fill(weir.Buffer(local, 4, label="frame"))
    with pytest.raises(ValueError, match="NUL"):
        weir.Device("cpu\0other")


def test_a_lost_daemon_is_an_exception(own_daemon):
    device = weir.Device(own_daemon.name + "#cpu")
    buffer = weir.Buffer(device, 4)
    own_daemon.send(signal.SIGKILL)
    with pytest.raises(weir.DeviceLost):
        buffer.read()
    with pytest.raises(weir.DeviceLost):
        device.check()


def test_wrong_objects_are_refused_everywhere(local):
    """Each call of each class, with arguments that are objects of the wrong kinds."""
    cpu = weir.Device("cpu")
    stream = weir.Stream(cpu)
    fence = weir.Fence()
    fence.signal()
    buffer = weir.Buffer(cpu, 8, mappable=True)
    objects = [stream, fence, buffer, weir.Timer(cpu, "host"), stream.capture(), axpy(local)]
    values = [None, cpu, *objects]
    calls = [type(each) for each in (cpu, *objects)] + [weir.Plan, weir.Instance, weir.Run]
    calls += [getattr(each, name) for each in objects for name in dir(each) if name[0] != "_"]
    for call in filter(callable, calls):
        for arguments in [(), *((a,) for a in values), *((a, b) for a in values for b in values)]:
            try:
                if call is not weir.Device or arguments not in [(), (None,)]:
                    call(*arguments)
            except (TypeError, ValueError, AttributeError, weir.Error):
                pass
    for each in cpu, *objects:
        with pytest.raises(TypeError):
            copy.copy(each)


def test_a_stream_runs_in_order(device):
    stream, kernel = weir.Stream(device), axpy(device, rounds=2)
    assert (kernel.group_size, kernel.n_buffers, kernel.params_size) == ((64, 1, 1), 2, 8)
    x, y, z = (weir.Buffer(device, 100, np.float32) for _ in range(3))
    values = np.zeros(100, np.float32)
    gate = hold(stream)
    stream.write(x, values)
    stream.fill(y)
    stream.launch(kernel, 2, [x, y], params(3, 100))
    stream.launch(kernel, (1, 1, 1), (x, y), struct.pack("fI", 1, 100))
    stream.copy(z, y)
    result = stream.read(z)
    assert stream.pending == 7
    values[:] = floats(100)  # the write has not happened yet
    gate.signal()
    stream.sync()
    assert_array_equal(result, np.where(np.arange(100) < 64, 8, 6) * values)


def test_a_buffer_can_hold_the_group_counts(device):
    x, y = (weir.Buffer.from_array(device, np.ones(192, np.float32)) for _ in range(2))
    counts = weir.Buffer.from_array(device, np.array([[3, 1, 1], [2, 1, 1]], np.uint32))
    device.default_stream.launch(axpy(device), counts[1], [x, y], params(1, 192))
    assert y.read().tolist() == [2] * 128 + [1] * 64


def test_a_launch_guesses_nothing(local):
    stream, kernel, x = weir.Stream(local), axpy(local), weir.Buffer(local, 64, np.float32)
    with pytest.raises(TypeError, match="does not say what type"):
        stream.launch(kernel, 1, [x, x], (2, 64))
    with pytest.raises(TypeError, match="does not say what type"):
        weir.Kernel(local, AXPY.read_bytes(), constants={3: 2})
    with pytest.raises(TypeError):
        stream.launch(kernel, 100 / 64, [x, x], params(1, 64))
    with pytest.raises(OverflowError):
        stream.launch(kernel, 2**32 + 1, [x, x], params(1, 64))
    with pytest.raises(weir.InvalidArgument, match="launch"):
        stream.launch(kernel, 1, [x], params(1, 64))


def test_files_move_both_ways(device, tmp_path):
    stream, buffer = weir.Stream(device), weir.Buffer(device, 100, np.float32)
    (tmp_path / "in").write_bytes(b"head" + floats(100).tobytes())
    gate = hold(stream)
    with open(tmp_path / "in", "rb") as source, open(tmp_path / "out", "wb") as to:
        stream.load(buffer, source, 4)
        stream.store(buffer[10:], to.fileno(), 2)
    gate.signal()
    stream.sync()
    assert (tmp_path / "out").read_bytes() == bytes(2) + floats(100)[10:].tobytes()


def test_a_stream_follows_what_python_wrote_to_a_file(local, tmp_path):
    stream, buffer = weir.Stream(local), weir.Buffer(local, 4)
    with open(tmp_path / "file", "w+b") as file:
        file.write(b"abcdefgh")
        stream.load(buffer, file, 0)
        stream.sync()
        file.write(b"ijkl")
        stream.store(buffer, file, 8)
        stream.sync()
    assert (tmp_path / "file").read_bytes() == b"abcdefghabcd"


def test_what_a_reader_would_guess_wrongly_must_be_said(local):
    """A fill is not of values, and a file's position is not used."""
    stream, buffer = weir.Stream(local), weir.Buffer(local, 4, np.float32)
    for call in stream.fill, stream.load, stream.store:
        with pytest.raises(TypeError, match="positional argument"):
            call(buffer, 1)


def test_with_sets_the_current_stream(local, remote):
    outer, inner = weir.Stream(local), weir.Stream(local)
    buffer = weir.Buffer.from_array(local, b"old")
    with outer:
        with inner, weir.Stream(remote) as other, ThreadPoolExecutor() as pool:
            assert (local.current_stream, remote.current_stream) == (inner, other)
            hold(inner).signal(errno.EIO)
            with pytest.raises(weir.Error, match="signalled with an error"):
                buffer.write(b"new")
            assert pool.submit(buffer.read).result().tobytes() == b"old"
        assert local.current_stream == outer != inner
    assert local.current_stream == local.default_stream


def test_a_failed_stream_stays_so_until_a_reset(device):
    stream, buffer = weir.Stream(device), weir.Buffer.from_array(device, b"\1")
    hold(stream).signal(errno.EIO)
    stream.fill(buffer, byte=2)
    for _ in range(2):
        with pytest.raises(weir.Error) as caught:
            stream.sync()
        assert caught.value.errno == errno.EIO
    stream.reset()
    with stream:
        assert buffer.read().tolist() == [1]


def test_a_blocking_copy_gets_through_a_full_queue():
    device = weir.Device("cpu")
    stream, buffer = device.default_stream, weir.Buffer(device, 1)
    gate = hold(stream)
    with pytest.raises(weir.Error, match="already holds"):
        while True:
            stream.fill(buffer, byte=5)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(buffer.read)
        time.sleep(0.1)
        gate.signal()
    assert result.result().tolist() == [5]


def test_a_wait_can_time_out():
    fence = weir.Fence("mine")
    for timeout in 0, 0.12:
        start = time.monotonic()
        with pytest.raises(TimeoutError, match=r"mine.* is still pending"):
            fence.wait(timeout)
        assert time.monotonic() - start >= timeout
    for timeout in -1, float("nan"):
        with pytest.raises(ValueError, match="timeout"):
            fence.wait(timeout)
    assert not fence.done()
    fence.signal()
    fence.wait(float("inf"))
    assert fence.done()


def test_fences_and_descriptors():
    first = weir.Fence()
    descriptor = first.to_fd()
    second = weir.Fence.from_fd(descriptor)
    os.close(descriptor)
    assert not second.done()
    first.signal()
    second.wait()


def test_a_graph_uses_its_arrays_anew(device):
    stream, values = weir.Stream(device), floats(64)
    x, y = (weir.Buffer.from_array(device, values * 0) for _ in range(2))
    with stream.capture() as graph:
        stream.write(x, values)
        stream.launch(axpy(device), 1, [x, y], params(1, 64))
        result = stream.read(y)
    assert not y.read().any()
    for total in 1, 3, 7:
        device.default_stream.replay(graph)
        device.default_stream.sync()
        assert_array_equal(result, total * floats(64))
        values *= 2


def test_a_replay_supplies_slots_and_launches(device):
    stream, x = weir.Stream(device), weir.Buffer.from_array(device, floats(128))
    with stream.capture() as graph:
        y, first = graph.slot(), graph.slot(128, np.float32)
        stream.fill(y)
        stream.launch(axpy(device), 1, [first, y], params(1, 128), open=True)
    for size, launch, factor in (128, (2, params(5, 128)), 5), (64, (None, None), 1):
        y = weir.Buffer(device, size, np.float32)
        with stream:
            stream.replay(graph, [y, x], [launch])
            assert_array_equal(y.read(), factor * floats(128)[:size])
    with pytest.raises(TypeError, match="found int32"):
        stream.replay(graph, [y, x.view("i4")], [launch])


def test_a_capture_that_fails_leaves_the_stream_usable(local):
    stream, buffer = weir.Stream(local), weir.Buffer.from_array(local, b"\1")
    with pytest.raises(weir.Error, match="is capturing"), stream, stream.capture() as graph:
        buffer.read()
    with pytest.raises(ValueError, match="has failed"):
        stream.replay(graph)
    with stream:
        assert buffer.read().tolist() == [1]


def test_timers(device):
    kernel, x = axpy(device, 1000), weir.Buffer.from_array(device, floats(64))
    host, own = weir.Timer(device, "host"), weir.Timer(device)
    assert (host.clock, own.clock) == ("host", "device")
    with pytest.raises(weir.InvalidArgument, match="no stop"):
        own.elapsed()
    with weir.Stream(device) as stream:
        with stream.capture() as graph, own:
            stream.launch(kernel, 1, [x, x], params(0, 64))
        start = time.monotonic()
        host.start()
        stream.sync()
        gate = hold(stream)
        stream.replay(graph)
        host.stop()
    with pytest.raises(weir.Timeout):
        own.elapsed(0.1)
    gate.signal()
    assert 0 < own.elapsed() < host.elapsed()
    assert 0.1 <= host.elapsed() <= time.monotonic() - start
