# SPDX-License-Identifier: MIT
"""Buffers, and what goes into and out of them."""

import array
import ctypes
import mmap

import numpy as np
import pytest
import weir
from harness import axpy, floats, hold, params
from numpy.testing import assert_array_equal


class Foreign:
    """Another library's tensor: it has DLPack and nothing else."""

    def __init__(self, values):
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"?" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


SCATTERED = {
    "fortran": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "foreign strided": lambda values: Foreign(np.asfortranarray(values)),
}
DENSE = {
    "read-only": read_only,
    "unaligned": unaligned,
    "foreign": Foreign,
    "memoryview": memoryview,
    "bytes": lambda values: values.tobytes(),
}


@pytest.mark.parametrize("form", [*SCATTERED, *DENSE, "list"])
def test_a_blocking_write_takes_any_layout(device, form):
    values = floats(5, 7)
    buffer = weir.Buffer(device, (5, 7), np.float32)
    buffer.write({**SCATTERED, **DENSE, "list": np.ndarray.tolist}[form](values))
    assert_array_equal(buffer.read(), values, strict=True)


@pytest.mark.parametrize("form", SCATTERED)
def test_what_works_in_place_refuses_to_copy(local, form):
    values = SCATTERED[form](floats(5, 7))
    buffer, stream = weir.Buffer(local, (5, 7), np.float32), weir.Stream(local)
    for call in stream.write, stream.read, lambda _, values: weir.Buffer.wrap(local, values):
        with pytest.raises(ValueError, match=r"not contiguous|byte order"):
            call(buffer, values)
    assert stream.pending == 0


@pytest.mark.parametrize("form", ["read-only", "bytes"])
def test_nothing_is_read_into_read_only_memory(local, form):
    with pytest.raises(ValueError, match="read-only"):
        weir.Buffer(local, 4, np.float32).read(DENSE[form](floats(4)))


def test_nothing_is_read_into_a_scalar(local):
    with pytest.raises(ValueError, match="read-only"):
        weir.Buffer(local, (), np.float32).read(np.float32(1))


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        (np.zeros((2, 3), np.int32), TypeError, "found int32, expected float32"),
        (np.zeros(24, np.uint8), TypeError, "found uint8, expected float32"),
        (np.zeros((3, 2), np.float32), ValueError, r"found \[3, 2\], expected \[2, 3\]"),
        (bytes(23), ValueError, "23 bytes, not 24"),
        (np.array([1, 2, 3], object), TypeError, "Python objects"),
        ((ctypes.py_object * 3)(1, 2, 3), TypeError, "Python objects"),
        ("text", TypeError, "found str"),
    ],
)
def test_a_wrong_array_is_refused(local, values, error, message):
    buffer, stream = weir.Buffer(local, (2, 3), np.float32), weir.Stream(local)
    for call in weir.Buffer.write, stream.write:
        with pytest.raises(error, match=message):
            call(buffer, values)
    if not isinstance(values, bytes):
        with pytest.raises(error, match=message):
            buffer.read(values)


def test_numbers_must_fit(local):
    buffer = weir.Buffer(local, 2, np.uint64)
    buffer.write([2**64 - 1, 1])
    assert buffer.read().tolist() == [2**64 - 1, 1]
    with pytest.raises(ValueError, match="does not fit uint64"):
        buffer.write([-1, 1])
    with pytest.raises(TypeError, match="expected integers"):
        buffer.write([1.5, 1])


@pytest.mark.parametrize(
    ("dtype", "fitting", "too_large"),
    [
        ("?", [True, 0, 1], 2),
        ("f2", [65504, -np.inf, 1e-30], 70000),
        ("f4", [1, 0.1, np.nan], -1e40),
        ("c8", [1j, 2, 0.5], 1e40j),
    ],
)
def test_numbers_are_rounded_but_do_not_overflow(local, dtype, fitting, too_large):
    buffer = weir.Buffer(local, 3, dtype)
    buffer.write(fitting)
    assert_array_equal(buffer.read(), np.array(fitting, dtype), strict=True)
    with pytest.raises(ValueError, match="does not fit"):
        buffer.write([0, too_large, 0])


@pytest.mark.parametrize("dtype", [object, ">f4", "S0", "(2,)f4"])
def test_a_buffer_has_a_plain_type(local, dtype):
    with pytest.raises(TypeError, match="cannot have the type"):
        weir.Buffer(local, 2, dtype)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (3, 1, 2)])
@pytest.mark.parametrize("dtype", ["?", "i1", "f2", ">u4", "c16", "i2,f4", "M8[s]"])
def test_types_and_shapes_come_back(device, shape, dtype):
    values = np.arange(1, 1 + np.prod(shape, dtype=int)).astype(dtype).reshape(shape)
    found = weir.Buffer.from_array(device, values).read()
    assert_array_equal(found, values.astype(values.dtype.newbyteorder("=")), strict=True)


def test_reads_fill_other_kinds_of_memory(device):
    buffer = weir.Buffer.from_array(device, floats(4))
    for out in bytearray(16), mmap.mmap(-1, 16), array.array("f", [0] * 4):
        assert buffer.read(out) is out
        assert bytes(out) == floats(4).tobytes()


def test_views_agree_with_numpy(device):
    values = floats(9, 4)
    buffer, random = weir.Buffer.from_array(device, values), np.random.default_rng(1)
    for seed in range(40):
        start, stop = random.integers(-11, 11, 2).tolist()
        key = slice(start, stop) if seed % 3 else start % 18 - 9
        values[key] = floats(*values[key].shape, seed=seed)
        buffer[key].write(values[key])
        assert_array_equal(buffer[key].view("u2").read(), values[key].view("u2").ravel())
    assert_array_equal(buffer.read(), values)
    assert_array_equal(buffer[2:][1:3][1][2].read(), values[4, 2])
    with pytest.raises(IndexError):
        buffer[9]
    with pytest.raises(ValueError, match="step"):
        buffer[::2]
    with pytest.raises(ValueError, match="has 148 bytes, and the buffer 144"):
        buffer.view("f4", 37)


def test_a_copy_between_devices_follows_both_current_streams(local, remote):
    source, to = weir.Buffer.from_array(local, floats(8)), weir.Buffer(remote, 8, np.float32)
    with weir.Stream(local) as stream:
        stream.launch(axpy(local, 9000), 1, [weir.Buffer.from_array(local, floats(8)), source],
                      params(1, 8))  # fmt: skip
        to.write(source)
    assert_array_equal(to.read(), 9001 * floats(8))
    with pytest.raises(TypeError, match="found int32"):
        to.write(source.view("i4"))


@pytest.mark.parametrize("export", [weir.Buffer.map, np.asarray, np.from_dlpack])
def test_a_mappable_buffer_is_exported_without_a_copy(device, export):
    buffer = weir.Buffer.from_array(device, floats(3, 4), mappable=True)
    seen = export(buffer[1:])
    buffer.write(floats(3, 4, seed=1))
    assert_array_equal(seen, floats(3, 4, seed=1)[1:], strict=True)
    buffer.map()[2] = 7
    assert (buffer.read()[2] == 7).all()


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack])
def test_an_export_waits_for_the_current_stream(local, export):
    buffer = weir.Buffer(local, 4, mappable=True)
    with weir.Stream(local) as stream:
        hold(stream)  # and dropped
        with pytest.raises(weir.Cancelled):
            export(buffer)


def test_other_buffers_are_exported_by_copying(device):
    buffer = weir.Buffer.from_array(device, floats(4))
    assert not buffer.mappable
    assert_array_equal(np.asarray(buffer), floats(4), strict=True)
    assert_array_equal(np.from_dlpack(buffer, copy=True), floats(4), strict=True)
    with pytest.raises(BufferError, match="needs a copy"):
        np.from_dlpack(buffer)
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(buffer, copy=False)
    with pytest.raises(weir.Error, match="map: "):
        buffer.map()


@pytest.mark.parametrize("form", [np.asarray, Foreign])
def test_a_kernel_works_in_wrapped_memory(local, form):
    x, y = np.frombuffer(mmap.mmap(-1, 512), np.float32).reshape(2, 64)
    buffers = [weir.Buffer.wrap(local, form(each)) for each in (x, y)]
    x[:], y[:] = floats(64), 1
    local.default_stream.launch(axpy(local), 1, buffers, params(3, 64))
    local.default_stream.sync()
    assert_array_equal(y, 3 * x + 1)


def test_read_only_memory_is_wrapped_read_only(local):
    buffer = weir.Buffer.wrap(local, read_only(floats(4)))
    assert_array_equal(buffer.read(), floats(4))
    assert not buffer.map().flags.writeable
    with pytest.raises(weir.InvalidArgument, match=r"read-only|READ_ONLY"):
        buffer.write(floats(4))


def test_wrapping_never_falls_back_to_a_copy(remote):
    with pytest.raises(weir.Unsupported, match="is remote"):
        weir.Buffer.wrap(remote, floats(4))
