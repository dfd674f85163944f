# SPDX-License-Identifier: MIT
"""Every wait lets other threads run and yields to Ctrl-C, and asyncio can wait too."""

import asyncio
import errno
import os
import signal
import threading

import numpy as np
import pytest
import weir
from harness import axpy_plan, ctrl_c_soon, eventually, floats, hold
from numpy.testing import assert_array_equal


def timed(device, _):
    with weir.Timer(device) as timer:
        pass
    timer.elapsed()


WAITS = {
    "fence": lambda device, _: device.current_stream.record().wait(),
    "fence with a timeout": lambda device, _: device.current_stream.record().wait(1e6),
    "sync": lambda device, _: device.current_stream.sync(),
    "read": lambda _, buffer: buffer.read(),
    "write": lambda _, buffer: buffer.write(bytes(4)),
    "copy": lambda _, buffer: buffer[:2].write(buffer[2:]),
    "export": lambda _, buffer: np.asarray(buffer),
    "timer": timed,
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait(device, wait):
    buffer = weir.Buffer(device, 4, mappable=True)
    with weir.Stream(device) as stream:
        gate = hold(stream)
        with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
            WAITS[wait](device, buffer)
        gate.signal()
        WAITS[wait](device, buffer)


def test_ctrl_c_ends_the_calls_that_a_stopped_daemon_holds_up(own_daemon, tmp_path):
    device = weir.Device(own_daemon.name, silence_timeout=1000)
    plan, stream = weir.Plan(device, axpy_plan(tmp_path)), weir.Stream(device)
    buffer = weir.Buffer(device, 4)
    own_daemon.send(signal.SIGSTOP)
    stream.fill(buffer)
    with pytest.raises(weir.Timeout):
        stream.sync(0.1)
    for call in (
        lambda: weir.Device(own_daemon.name, connect_timeout=1000),
        lambda: weir.Plan(device, tmp_path),
        lambda: weir.Instance(plan),
        lambda: weir.Buffer(device, 4),
        lambda: weir.Stream(device),
        lambda: device.memory(),
        stream.reset,
        lambda: device.close(1000),
    ):
        with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
            call()


def test_a_session_goes_on_after_ctrl_c(device, tmp_path):
    session = weir.InferenceSession(axpy_plan(tmp_path), device)
    with weir.Stream(device) as stream:
        gate = hold(stream)
        with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
            session.run({"x": floats(64), "b": floats(64)})
    # That run is still queued, so one on another stream must not overtake it.
    feed = {"x": floats(64, seed=1), "b": floats(64, seed=2)}
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
        session.run(feed)
    gate.signal()
    assert_array_equal(session.run(feed)["y"], 2 * feed["x"] + feed["b"])


def test_ctrl_c_ends_the_wait_for_another_threads_run(local, tmp_path):
    session = weir.InferenceSession(axpy_plan(tmp_path), local)
    feed = {"x": floats(64), "b": floats(64)}
    stream = weir.Stream(local)
    gate = hold(stream)

    def run():
        with stream:
            session.run(feed)

    thread = threading.Thread(target=run)
    thread.start()
    eventually(lambda: stream.pending > 1)
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
        session.run(feed)
    gate.signal()
    thread.join()


def test_a_signal_handler_cannot_deadlock_a_session(local, tmp_path):
    session = weir.InferenceSession(axpy_plan(tmp_path), local)
    feed = {"x": floats(64), "b": floats(64)}
    before = signal.signal(signal.SIGINT, lambda *_: session.run(feed))
    try:
        with weir.Stream(local) as stream:
            gate = hold(stream)
            with pytest.raises(RuntimeError, match="inside one of its own calls"), ctrl_c_soon():
                session.run(feed)
            gate.signal()
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_fence_is_awaited_while_other_tasks_run(device):
    async def main():
        stream, buffer = weir.Stream(device), weir.Buffer.from_array(device, floats(9))
        gate = hold(stream)
        result, fence = stream.read(buffer), stream.record()
        asyncio.get_running_loop().call_later(0.05, gate.signal)
        await asyncio.gather(fence, fence, stream.record())
        assert_array_equal(result, floats(9))
        await fence

        gate = hold(stream)
        asyncio.get_running_loop().call_soon(gate.signal, errno.EIO)
        with pytest.raises(weir.Error, match="signalled with an error"):
            await stream.record()

    asyncio.run(main())


def test_a_cancelled_await_leaves_no_descriptor():
    async def main():
        before, fence = set(os.listdir("/proc/self/fd")), weir.Fence()
        for _ in range(5):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(fence, 0.01)
        fence.signal()
        assert len(os.listdir("/proc/self/fd")) <= len(before)

    asyncio.run(main())


def test_each_task_has_its_own_current_stream(local):
    async def task():
        with weir.Stream(local) as stream:
            await asyncio.sleep(0)
            return local.current_stream is stream

    async def main():
        return await asyncio.gather(task(), task(), task())

    assert asyncio.run(main()) == [True] * 3
