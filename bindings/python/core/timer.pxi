# SPDX-License-Identifier: MIT
# Timers.


@cython.final
@cython.no_gc
cdef class Timer:
    """The time between two points of a stream, by the "device" clock or the "host" one.

    `with timer:` starts and stops it on the current stream.
    """

    cdef weir_timer *handle
    cdef readonly Device device
    cdef Fence stopped  # after the latest stop; weir_timer_elapsed() would not yield to Ctrl-C
    cdef bint is_counted  # in its device's n_timers
    cdef object __weakref__

    def __cinit__(self, Device device not None, clock="device"):
        cdef weir_clock wanted = WEIR_CLOCK_HOST if clock == "host" else WEIR_CLOCK_DEVICE
        cdef int status

        if clock not in ("device", "host"):
            raise ValueError(f"the clock is {clock!r}, not 'device' or 'host'")
        self.device = device
        call_begin()
        with nogil:
            status = weir_timer_create(device.handle, wanted, &self.handle)
            call_end()
        check(status)

    def __dealloc__(self):
        self.set_counted(False)
        weir_timer_unref(self.handle)

    cdef void set_counted(self, bint counted) noexcept:
        if counted != self.is_counted:
            self.device.n_timers += 1 if counted else -1
            self.is_counted = counted

    @property
    def clock(self):
        """The one that it really uses: a device without a clock falls back to the host's."""
        return "host" if weir_timer_clock(self.handle) == WEIR_CLOCK_HOST else "device"

    def start(self, Stream stream=None):
        """Queues the start, on this stream or the current one."""
        stream = stream or self.device.current()
        check(weir_stream_timer_start(stream.handle, self.handle))
        self.set_counted(not stream.is_own)

    def stop(self, Stream stream=None):
        """Queues the stop, on the stream of the start."""
        stream = stream or self.device.current()
        check(weir_stream_timer_stop(stream.handle, self.handle))
        self.set_counted(False)
        self.note_stop(stream)

    cdef int note_stop(self, Stream stream) except -1:
        if stream.captured is None:
            self.stopped = stream.fence()
        else:
            stream.captured.timers.append(self)
        return 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, kind, value, traceback):
        self.stop()

    def elapsed(self, timeout=None):
        """Waits for the latest stop, as Fence.wait() does, and gives the seconds from its start."""
        cdef int64_t limit = nanoseconds(timeout)
        cdef Fence waited = None
        cdef uint64_t time
        cdef int status

        while self.stopped is not waited:
            waited = self.stopped
            waited.wait_for(limit)
        call_begin()
        with nogil:
            status = weir_timer_elapsed(self.handle, &time)
            call_end()
        check(status)
        return time / 1e9
