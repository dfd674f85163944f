# SPDX-License-Identifier: MIT
# Streams, and all the work that they queue.

cdef uint64_t STREAM_MIN_OPERATIONS = 200000  # what weir.h promises that a stream holds


cdef int descriptor_of(file) except -1:
    """What Python has buffered must reach the file before the stream does."""
    if hasattr(file, "flush"):
        file.flush()
    return PyObject_AsFileDescriptor(file)


def _create_stream(Stream stream not None, uint32_t flags, bytes label):
    cdef int status

    call_begin()
    with nogil:
        status = weir_stream_create(stream.device.handle, flags, &stream.handle)
        call_end()
    check(status)
    stream.is_own = True
    stream.device.streams.add(<size_t>stream.handle)
    check(weir_stream_set_label(stream.handle, c_string(label)))


def _reset_stream(Stream stream not None):
    cdef int status

    call_begin()
    with nogil:
        status = weir_stream_reset(stream.handle)
        call_end()
    check(status)
    stream.loans.end_finished()


@cython.final
@cython.no_gc
cdef class Stream:
    """A queue of work that runs in order.  Only sync() and reset() wait.

    `with stream:` makes it its device's current stream, in this thread or task.
    """

    cdef weir_stream *handle
    cdef readonly Device device
    cdef Loans loans
    cdef Captured captured  # None unless it is capturing
    cdef bint is_own  # it is not the default stream
    cdef object __weakref__

    def __cinit__(self, device, *, bint urgent=False, label=None):
        if device is BLANK:
            return
        if device is None:
            raise TypeError("expected a weir.Device, found None")
        self.device, self.loans = device, Loans()
        self.device.ask(_create_stream, (self, WEIR_STREAM_URGENT if urgent else 0, encode(label)))

    def __dealloc__(self):
        try:
            if self.is_own:
                self.device.streams.discard(<size_t>self.handle)
                if self.count_pending():
                    self.device.add_orphan(self.handle)
        finally:
            weir_stream_unref(self.handle)

    def __eq__(self, other):
        return isinstance(other, Stream) and (<Stream>other).handle == self.handle

    def __hash__(self):
        return hash(<size_t>self.handle)

    def __enter__(self):
        entered_streams.set((*entered_streams.get(), self))
        return self

    def __exit__(self, kind, value, traceback):
        cdef tuple streams = entered_streams.get()
        cdef Py_ssize_t i

        # A generator's block need not be the innermost, or even end in the same task.
        for i in reversed(range(len(streams))):
            if streams[i] is self:
                entered_streams.set(streams[:i] + streams[i + 1:])
                break

    cdef uint64_t count_pending(self) noexcept:
        cdef weir_stream_info found

        memset(&found, 0, sizeof(found))
        found.size = sizeof(found)
        weir_stream_query(self.handle, &found)
        return found.pending

    @property
    def pending(self):
        """How many operations are queued and have not ended."""
        return self.count_pending()

    cdef int lend(self, memory) except -1:
        """Keeps @memory alive for the work that was just queued."""
        cdef weir_fence *fence

        if self.captured is not None:
            Py_INCREF(memory)  # a failure below must leak it
            self.captured.memory.append(memory)
            Py_DECREF(memory)
            if not self.captured.ending:
                return 0
        weir_stream_record(self.handle, &fence)
        return self.loans.add(memory, fence)

    cdef Fence fence(self):
        cdef Fence fence = Fence.__new__(Fence, BLANK)

        check(weir_stream_record(self.handle, &fence.handle))
        fence.loans, fence.n_loans = self.loans, self.loans.count
        return fence

    cdef int finish(self) except -1:
        return self.fence().wait_for(WEIR_FOREVER)

    cdef int make_room(self) except -1:
        """Comes before a blocking call, which a capture refuses and a full queue does not."""
        if self.captured is not None or self.count_pending() > STREAM_MIN_OPERATIONS // 2:
            self.finish()
        return 0

    cdef int follow_stream(self, Stream other) except -1:
        """Puts later work after all that @other has now, and shares in its failure."""
        cdef weir_fence *fence
        cdef int status = weir_stream_record(other.handle, &fence)

        if status == 0 and weir_fence_wait(fence, 0) != 0:
            status = weir_stream_wait(self.handle, fence)
        weir_fence_unref(fence)
        return check(status)

    cdef int follow(self, Device other) except -1:
        """The same for the current stream of another device than this one's."""
        if other is not self.device:
            self.follow_stream(other.current())
        return 0

    def write(self, Buffer buffer not None, array):
        """Queues a copy from an array, which must not change until a later fence has ended."""
        array = buffer.borrow(array, False)
        memory = pinned(array)
        check(weir_stream_write(self.handle, buffer.memory.handle, buffer.offset,
                                address_of(array, buffer.nbytes), buffer.nbytes))
        self.lend(memory)

    def read(self, Buffer buffer not None, out=None):
        """Queues a copy to `out` or to a new array, and returns that.  Use it after a fence."""
        if out is None:
            out = np.empty(buffer.shape, buffer.dtype)
        array = buffer.borrow(out, True)
        memory = pinned(array)
        check(weir_stream_read(self.handle, buffer.memory.handle, buffer.offset,
                               address_of(array, buffer.nbytes), buffer.nbytes))
        self.lend(memory)
        return out

    def copy(self, Buffer to not None, Buffer source not None):
        """Queues a copy between buffers of one type and shape.  One may be another device's."""
        to.check_like(source)
        check(weir_stream_copy(self.handle, to.memory.handle, to.offset, source.memory.handle,
                               source.offset, min(to.nbytes, source.nbytes)))

    def fill(self, Buffer buffer not None, *, byte=0):
        """Queues the setting of every byte, whatever the buffer's type."""
        cdef uint8_t value = arrays.index(byte)

        check(weir_stream_fill(self.handle, buffer.memory.handle, buffer.offset, value,
                               buffer.nbytes))

    def load(self, Buffer buffer not None, file, uint64_t offset):
        """Queues a copy from an open file or a descriptor, which may be closed at once.

        As in os.pread(), `offset` counts from the start, and the file's position plays no part.
        """
        cdef int fd = descriptor_of(file)

        check(weir_stream_load(self.handle, buffer.memory.handle, buffer.offset, fd, offset,
                               buffer.nbytes))

    def store(self, Buffer buffer not None, file, uint64_t offset):
        """Queues a copy to a file.  The arguments are as for load()."""
        cdef int fd = descriptor_of(file)

        check(weir_stream_store(self.handle, buffer.memory.handle, buffer.offset, fd, offset,
                                buffer.nbytes))

    def launch(self, Kernel kernel not None, groups, buffers=(), params=b"", *, bint open=False):
        """Queues a run of a kernel.

        `groups` is one to three counts of workgroups, or a buffer of three uint32 that the device
        reads.  buffers[i] is binding i.  `params`, the push constants, are bytes or numpy scalars.
        In a capture, `open` lets each replay replace the groups and the params.
        """
        cdef tuple bound = read_buffers(buffers)
        cdef Scratch slices = slices_of(bound)
        cdef bytes packed = read_params(params)
        cdef const char *data = packed
        cdef size_t n_slices = len(bound), size = len(packed)
        cdef Buffer indirect = groups if isinstance(groups, Buffer) else None
        cdef uint32_t counts[3]
        cdef int status

        if indirect is None:
            read_groups(groups, counts)
        elif not indirect.is_unsized():
            arrays.check_like(indirect, (3,), np.dtype("uint32"))
        if open:
            check(weir_stream_capture_open_launch(self.handle))
        if indirect is None:
            status = weir_stream_launch(self.handle, kernel.handle, counts,
                                        <weir_slice *>slices.data, n_slices, data, size)
        else:
            call_begin()
            with nogil:  # the first compiles a kernel
                status = weir_stream_launch_indirect(
                    self.handle, kernel.handle, indirect.memory.handle, indirect.offset,
                    <weir_slice *>slices.data, n_slices, data, size)
                call_end()
        check(status)

    def capture(self):
        """In `with stream.capture() as graph:`, the stream records its work and runs none."""
        return Graph(self)

    def replay(self, Graph graph not None, buffers=(), launches=()):
        """Queues a graph, with a buffer for each slot and (groups, params) for each open launch.

        None in such a pair keeps what was captured.
        """
        replay_graph(self, graph, read_buffers(buffers), tuple(launches))

    def record(self):
        """A fence that ends when all the work queued so far has."""
        return self.fence()

    def wait(self, Fence fence not None):
        """Makes later work wait for a fence.  The caller does not wait."""
        check(weir_stream_wait(self.handle, fence.handle))

    def flush(self):
        """Hurries queued work along.  It starts by itself without this."""
        check(weir_stream_flush(self.handle))

    def sync(self, timeout=None):
        """Waits for all the work queued so far, as Fence.wait() does."""
        cdef int64_t limit = nanoseconds(timeout)

        self.fence().wait_for(limit)

    def reset(self):
        """Cancels work that has not started, waits for the rest, and clears a failure."""
        threads.interruptible(_reset_stream, self)
