# SPDX-License-Identifier: MIT
"""No order of dropping, closing, forking or exiting crashes or hangs, and nothing leaks."""

import contextlib
import gc
import mmap
import signal
import textwrap
import threading
import time
import weakref

import numpy as np
import pytest
import weir
from harness import axpy, axpy_plan, ctrl_c_soon, eventually, floats, hold, params, run_program
from numpy.testing import assert_array_equal


class Watched(np.ndarray):
    pass


def watched(values):
    """An array, and a function that tells whether its memory is still there."""
    owner = Watched(values.shape, values.dtype)
    owner[...] = values
    alive = weakref.ref(owner)
    return owner, lambda: gc.collect(0) >= 0 and alive() is not None


@pytest.mark.parametrize("direction", ["write", "read"])
@pytest.mark.parametrize("end", ["fence", "sync", "failure", "reset", "nobody waits"])
def test_a_copy_keeps_its_array_until_the_fence(device, direction, end):
    stream, buffer = weir.Stream(device), weir.Buffer.from_array(device, floats(8, seed=1))
    array, alive = watched(floats(8))
    earlier = stream.record()
    gate = hold(stream)
    getattr(stream, direction)(buffer, array)
    fence = stream.record()
    del array
    earlier.wait()
    with pytest.raises(weir.Timeout):
        fence.wait(0.06 if end == "fence" else 0)
    assert alive()

    if end == "reset":
        stream.reset()
    elif end == "failure":
        del gate
        with pytest.raises(weir.Cancelled):
            fence.wait()
    elif end == "nobody waits":
        del stream, fence
        assert alive()
        gate.signal()
        eventually(lambda: not alive())
    else:
        gate.signal()
        fence.wait() if end == "fence" else stream.sync()
        assert_array_equal(buffer.read(), floats(8, seed=direction == "read"))
    assert not alive()


def test_borrowed_memory_cannot_be_taken_away(local):
    stream, buffer = weir.Stream(local), weir.Buffer(local, 8)
    gate = hold(stream)
    grown, closed, resized = bytearray(8), mmap.mmap(-1, 8), np.zeros(8, np.uint8)
    for memory in grown, closed, resized:
        stream.read(buffer, memory)
    del memory
    with pytest.raises(BufferError):
        grown.append(1)
    with pytest.raises(BufferError):
        closed.close()
    with pytest.raises(ValueError, match="cannot resize"):
        resized.resize(1 << 20)
    gate.signal()
    stream.sync()
    grown.append(1)
    closed.close()


@pytest.mark.parametrize("use", ["write", "read", "wrap", "run"])
def test_memory_under_an_array_cannot_be_closed(local, tmp_path, use):
    """Such an array does not itself stop that, and a SharedMemory closes when it is dropped."""
    memory = mmap.mmap(-1, 512)
    array = np.ndarray(128, np.float32, memory)[64:]
    buffer = weir.Buffer(local, 64, np.float32)
    with weir.Stream(local) as stream:
        gate = hold(stream)
        if use == "wrap":
            stream.copy(buffer, weir.Buffer.wrap(local, array))
        elif use == "run":
            session = weir.InferenceSession(axpy_plan(tmp_path), local)
            with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
                session.run({"x": array, "b": floats(64)})
        else:
            getattr(stream, use)(buffer, array)
    with pytest.raises(BufferError):
        memory.close()
    gate.signal()
    stream.sync()
    eventually(lambda: closes(memory))
    with pytest.raises(ValueError, match="closed"):
        stream.write(buffer, array)


def closes(memory):
    with contextlib.suppress(BufferError):
        memory.close()
    return memory.closed


def test_a_graph_and_its_replays_keep_their_arrays(device):
    stream, buffer = weir.Stream(device), weir.Buffer(device, 8, np.float32)
    array, alive = watched(floats(8))
    with stream.capture() as inner:
        stream.write(buffer, array)
    with stream.capture() as outer:
        stream.replay(inner)
    del array, inner
    stream.sync()
    assert alive()
    gate = hold(stream)
    stream.replay(outer)
    del outer
    assert alive()
    gate.signal()
    stream.sync()
    assert not alive()
    assert_array_equal(buffer.read(), floats(8))


def test_wrapped_memory_lasts_while_work_can_use_it(local):
    stream, to = weir.Stream(local), weir.Buffer(local, 8, np.float32)
    array, alive = watched(floats(8))
    gate = hold(stream)
    stream.copy(to, weir.Buffer.wrap(local, array))
    del array
    assert alive()
    gate.signal()
    eventually(lambda: not alive())
    assert_array_equal(to.read(), floats(8))

    array, alive = watched(floats(8))
    weir.Buffer.wrap(local, array)
    del array
    assert not alive()


def test_an_interrupted_run_keeps_its_inputs(local, tmp_path):
    session = weir.InferenceSession(axpy_plan(tmp_path), local)
    array, alive = watched(floats(64))
    with weir.Stream(local) as stream:
        gate = hold(stream)
        with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
            session.run({"x": array, "b": array})
    del array, session
    gc.collect()
    assert alive()
    gate.signal()
    stream.sync()
    assert not alive()


def test_a_mapping_keeps_its_buffer_and_device():
    device = weir.Device("cpu")
    alive = weakref.ref(device)
    part = np.from_dlpack(weir.Buffer.from_array(device, floats(1 << 20), mappable=True))[5:]
    device.close()
    del device
    assert alive()
    assert_array_equal(part, floats(1 << 20)[5:])
    del part
    assert not alive()


def test_dropped_objects_are_released_without_the_collector(tmp_path):
    gc.disable()
    try:
        device = weir.Device("vulkan")
        with weir.Stream(device):
            session = weir.InferenceSession(axpy_plan(tmp_path), device)
            session.run({"x": weir.Buffer.from_array(device, floats(64)), "b": floats(64)})
        with pytest.raises(weir.NotFound):
            weir.Plan(device, tmp_path / "missing.json")
        del session
        eventually(lambda device=device: device.memory().buffers == 0)
        alive = weakref.ref(device)
        del device
        assert not alive()
    finally:
        gc.enable()


def test_collecting_never_waits_for_the_device(own_daemon, tmp_path):
    """In C, the last release would wait until it had aborted the work."""
    device = weir.Device(own_daemon.name, silence_timeout=1000)
    stream, buffer = weir.Stream(device), weir.Buffer.from_array(device, floats(64))
    with stream.capture() as graph:
        stream.launch(axpy(device), 1, [buffer, buffer], params(1, 64))
    cycle = [device, stream, buffer, graph, weir.InferenceSession(axpy_plan(tmp_path), device)]
    cycle += [weir.Timer(device), cycle]
    own_daemon.send(signal.SIGSTOP)
    stream.write(buffer, floats(64))
    stream.replay(graph)
    result, fence, alive = stream.read(buffer), stream.record(), weakref.ref(device)
    del device, stream, buffer, graph, cycle
    gc.collect()
    assert not alive()
    assert not fence.done()
    own_daemon.send(signal.SIGCONT)
    fence.wait()
    assert_array_equal(result, 2 * floats(64))


def test_close_waits_for_the_work_of_every_stream():
    with weir.Device("cpu") as device:
        buffer = weir.Buffer.from_array(device, floats(8))
        kept, results = weir.Stream(device), []
        for delay, stream in enumerate([device.default_stream, kept, weir.Stream(device)], 1):
            threading.Timer(0.05 * delay, hold(stream).signal).start()
            results.append(stream.read(buffer, np.zeros(8, np.float32)))
        del stream
    assert_array_equal(results, [floats(8)] * 3)
    device.close()
    with pytest.raises(weir.Cancelled):
        buffer.read()


def test_close_says_if_it_cut_work_short():
    device = weir.Device("cpu")
    gate = hold(device.default_stream)
    array, alive = watched(floats(8))
    device.default_stream.write(weir.Buffer(device, 8, np.float32), array)
    del array
    with pytest.raises(weir.Timeout, match="still pending"):
        device.close(0.01)
    assert not alive()
    gate.signal()


@pytest.mark.parametrize("where", ["local", "remote"])
def test_threads_use_drop_and_close_in_any_order(where, daemon, tmp_path):
    code = """
        import gc, random

        sys.setswitchinterval(1e-5)
        size = 1 << 15

        def work(seed, objects):
            chance = random.Random(seed)
            pick = lambda kind: chance.choice([o for o in list(objects) if type(o) is kind])

            def capture(stream):
                with stream.capture() as graph:
                    stream.read(pick(weir.Buffer))
                return graph

            actions = [
                lambda: weir.Stream(pick(weir.Buffer).device),
                lambda: weir.Buffer(pick(weir.Stream).device, size, "f4", mappable=True),
                lambda: weir.Buffer.wrap(pick(weir.Stream).device, np.ones(size, "f4")),
                lambda: pick(weir.Stream).write(pick(weir.Buffer), np.ones(size, "f4")),
                lambda: pick(weir.Stream).read(pick(weir.Buffer)).size,
                lambda: pick(weir.Stream).write(pick(weir.Buffer), pick(weir.Buffer).map()),
                lambda: pick(weir.Stream).copy(pick(weir.Buffer), pick(weir.Buffer)),
                lambda: hold(pick(weir.Stream)),
                lambda: capture(pick(weir.Stream)),
                lambda: pick(weir.Stream).replay(pick(weir.Graph)),
                lambda: pick(weir.Stream).sync(0.001),
                lambda: pick(weir.Stream).reset(),
                lambda: pick(weir.Fence).signal(),
                lambda: pick(weir.InferenceSession).run(dict(x=np.ones(size, "f4"), b=objects[0])),
                lambda: objects.pop(chance.randrange(2, max(len(objects), 3))) and None,
                lambda: gc.collect(0),
                lambda: chance.random() < 0.02 and pick(weir.Buffer).device.close(0),
            ]
            for _ in range(150):
                try:
                    objects.append(chance.choice(actions)())
                except (weir.Error, IndexError, ValueError):
                    pass

        plan = axpy_plan(Path(sys.argv[2]), size)
        for round in range(3):
            device = weir.Device(sys.argv[1])
            objects = [weir.Buffer(device, size, "f4"), weir.Stream(device)]
            objects.append(weir.InferenceSession(plan, device))
            seeds = range(4 * round, 4 * round + 4)
            threads = [threading.Thread(target=work, args=(seed, objects)) for seed in seeds]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        print("done")
    """
    assert run_program(code, daemon.name if where == "remote" else "vulkan", tmp_path) == "done\n"


BUSY = """
    def keep_busy(device):
        stream, buffer = weir.Stream(device), weir.Buffer(device, 1 << 18, "f4")
        kernel = axpy(device, 20)
        for _ in range(40):
            stream.write(buffer, np.ones(1 << 18, "f4"))
            stream.launch(kernel, 1 << 12, [buffer, buffer], params(0, 1 << 18))
            stream.read(buffer)
        return stream

    def in_daemon_thread(function):
        started = threading.Event()

        def repeat():
            while True:
                function()
                started.set()

        threading.Thread(target=repeat, daemon=True).start()
        started.wait()
"""
EXITS = {
    "with work running": "stream = keep_busy(weir.Device(name))",
    "with work that a sleeping thread has queued": """
        queued = threading.Event()

        def queue_and_sleep():
            stream = keep_busy(weir.Device(name))
            queued.set()
            time.sleep(1000)

        threading.Thread(target=queue_and_sleep, daemon=True).start()
        queued.wait()
    """,
    "with work held by a fence": """
        device = weir.Device(name)
        gate = hold(device.default_stream)
        device.default_stream.read(weir.Buffer(device, 1 << 20))
        threading.Thread(target=device.default_stream.sync, daemon=True).start()
    """,
    "while a device is being released": "axpy(weir.Device(name))",
    "while threads open, compile and run": """
        device, rounds = weir.Device(name), iter(range(1, 1 << 30))
        session = weir.InferenceSession(axpy_plan(Path(sys.argv[2])), device)
        in_daemon_thread(lambda: session.run({"x": floats(64), "b": floats(64)}))
        in_daemon_thread(lambda: weir.Device(name))
        in_daemon_thread(lambda: axpy(device, next(rounds)))
    """,
    "with weir used by handlers and destructors": """
        import atexit

        class Last:
            def __del__(self):
                self.buffer.write(b"late")
                assert self.buffer.read().tobytes() == b"late"

        last = Last()
        atexit.register(lambda: setattr(last, "buffer", weir.Buffer(weir.Device(name), 4)))
    """,
}


@pytest.mark.parametrize("how", EXITS)
def test_the_interpreter_exits(how, daemon, tmp_path):
    code = textwrap.dedent(BUSY) + "name = sys.argv[1]\n" + textwrap.dedent(EXITS[how])
    for name in "vulkan", daemon.name:
        run_program(code, name, tmp_path)


def test_the_exit_lets_a_thread_leave_libweir_first(own_daemon):
    """It waits for a call that will end by itself, and ends one that would not."""
    code = """
        import signal

        device = weir.Device(sys.argv[1] + "#cpu", silence_timeout=1000)
        signal_daemon(int(sys.argv[2]), signal.SIGSTOP)
        print(time.monotonic())
        for call in lambda: weir.Device(sys.argv[1], connect_timeout=1), device.memory:
            threading.Thread(target=call, daemon=True).start()
        time.sleep(0.3)
    """
    start = float(run_program(code, own_daemon.name, own_daemon.process.pid))
    assert time.monotonic() - start >= 1


def test_the_child_of_a_fork_has_its_arrays_and_may_open_devices(daemon, tmp_path):
    code = """
        import errno, warnings, weakref

        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        device, cpu = weir.Device("vulkan"), weir.Device("cpu")
        sizes = [3, 5000, 1 << 20]
        buffers = [weir.Buffer.from_array(each, floats(size), mappable=True)
                   for each in (device, cpu, weir.Device(sys.argv[2])) for size in sizes]
        mapped = [buffer.map() for buffer in buffers]
        session = weir.InferenceSession(axpy_plan(Path(sys.argv[1])), device)
        feed = {"x": floats(64), "b": floats(64)}
        gate = hold(device.default_stream)
        pending = device.default_stream.read(buffers[0])
        thread = threading.Thread(target=session.run, args=(feed,), daemon=True)
        thread.start()
        time.sleep(0.1)

        if child := os.fork():
            assert (status := os.waitpid(child, 0)[1]) == 7 << 8, status
            gate.signal()
            thread.join()
            assert all((array == floats(array.size)).all() for array in [pending, *mapped])
            sys.exit()

        for array in mapped:
            assert (array == floats(array.size)).all()
            array[:] = 0
        for call in buffers[0].read, gate.wait, lambda: session.run(feed):
            try:
                call()
                sys.exit("an inherited object worked")
            except weir.Error as error:
                assert error.errno == errno.ECHILD
        del device, buffers, mapped, array, gate
        own, array = weir.Device("cpu"), floats(8)
        own.default_stream.write(weir.Buffer(own, 8, "f4"), array)
        alive = weakref.ref(array)
        del array
        eventually(lambda: alive() is None)
        print("child", end="")
        sys.exit(7)
    """
    # So a thread that ends in the child frees all the stacks that Mesa's exit handler would use.
    no_cache = "glibc.pthread.stack_cache_size=0"
    assert run_program(code, tmp_path, daemon.name, GLIBC_TUNABLES=no_cache) == "child"


def test_the_checker_finds_no_race_or_leak(tmp_path):
    code = """
        device = weir.Device("vulkan")
        session = weir.InferenceSession(axpy_plan(Path(sys.argv[1])), device)
        x = weir.Buffer.wrap(device, floats(64))
        for _ in range(2):
            assert (session.run({"x": x, "b": floats(64)})["y"] == 3 * floats(64)).all()
            with weir.Stream(device), weir.Timer(device):
                session.run({"x": floats(64), "b": x})
    """
    run_program(code, tmp_path, WEIR_DEBUG="check-fatal,lazy")
