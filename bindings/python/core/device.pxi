# SPDX-License-Identifier: MIT
# Devices, and each one's current stream.

# The streams of the enclosing `with` blocks, the innermost last.  libweir's own choice is by
# thread, which would mix up the tasks of asyncio.
cdef object entered_streams = ContextVar("weir streams", default=())


cdef struct listing:
    weir_device_info *devices
    size_t count


cdef int list_device(void *user, const weir_device_info *device,
                     const char *problem) noexcept nogil:
    cdef listing *found = <listing *>user
    cdef void *more

    if problem:
        return 0
    more = realloc(found.devices, (found.count + 1) * sizeof(weir_device_info))
    if not more:
        return -ENOMEM
    found.devices = <weir_device_info *>more
    found.devices[found.count] = device[0]
    found.count += 1
    return 0


def devices():
    """Describes the devices of this machine that can be opened."""
    cdef listing found = listing(NULL, 0)
    cdef int status

    call_begin()
    with nogil:
        status = weir_device_list(list_device, &found)
        call_end()
    try:
        check(status)
        return [info.device_info(found.devices[i]) for i in range(found.count)]
    finally:
        free(found.devices)


def _open_device(Device device not None, bytes name, bytes key_file, bint robust,
                 int64_t connect_timeout, int64_t silence_timeout):
    cdef const char *c_name = c_string(name)
    cdef weir_device_opts opts
    cdef int status

    memset(&opts, 0, sizeof(opts))
    opts.size = sizeof(opts)
    opts.flags = WEIR_DEVICE_ROBUST if robust else 0
    opts.connect_timeout_ns = connect_timeout
    opts.silence_timeout_ns = silence_timeout
    opts.key_file = c_string(key_file)
    call_begin()
    with nogil:
        status = weir_device_open_with(c_name, &opts, &device.handle)
        call_end()
    check(status)
    device.open = device_add(device.handle)
    if not device.open:
        raise MemoryError


def _query_memory(Device device not None, list answers not None):
    cdef weir_memory_info found
    cdef int status

    memset(&found, 0, sizeof(found))
    found.size = sizeof(found)
    call_begin()
    with nogil:
        status = weir_device_memory(device.handle, &found)
        call_end()
    check(status)
    answers.append(info.MemoryInfo(found.buffers, found.used, found.reserved, found.available,
                                   bool(found.flags & WEIR_MEMORY_ESTIMATED)))


@cython.final
@cython.no_gc
cdef class Device:
    """A GPU, here or behind a daemon: "vulkan:0", "cpu", "unix:PATH", "tcp://HOST", "ssh://HOST".

    Without a name it is $WEIR_DEVICE, or else the best Vulkan device.  The key file and the
    timeouts, in seconds, are for remote devices.  It is released with the last object that
    uses it, and nobody waits for that.
    """

    cdef weir_device *handle
    cdef open_device *open
    cdef bint is_remote
    cdef Loans default_loans
    cdef set streams  # the addresses of those that have a Stream, but for the default one
    cdef int n_timers  # that are running on the default stream
    cdef object orphans  # fences of the work that dropped streams left
    cdef object __weakref__

    def __cinit__(self, name=None, *, robust=False, key_file=None, connect_timeout=10.0,
                  silence_timeout=10.0):
        self.default_loans = Loans()
        self.streams = set()
        self.orphans = deque()
        start_keeper()
        threads.interruptible(
            _open_device, self, encode(name), encode_path(key_file), robust,
            nanoseconds(connect_timeout) or 1, nanoseconds(silence_timeout) or 1)
        self.is_remote = "remote" in self.info.features

    def __dealloc__(self):
        if self.open:
            device_release(self.open, is_finalizing())

    cdef int ask(self, function, tuple arguments) except -1:
        """Makes a call that a remote device must answer, and may be slow to."""
        if self.is_remote:
            threads.interruptible(function, *arguments)
        else:
            function(*arguments)
        return 0

    def __repr__(self):
        return f"<weir.Device {self.name!r}>"

    @property
    def name(self):
        """The name that opens it."""
        return os.fsdecode(<bytes>weir_device_name(self.handle))

    @property
    def info(self):
        """Its features and limits."""
        cdef weir_device_info found

        memset(&found, 0, sizeof(found))
        found.size = sizeof(found)
        check(weir_device_query(self.handle, &found))
        return info.device_info(found)

    @property
    def fallbacks(self):
        """Why each fallback that is in effect was needed, by its name."""
        cdef const char *reason
        cdef int number

        found = {}
        for number, name in enumerate(info.FALLBACKS):
            reason = weir_device_fallback(self.handle, <weir_fallback>number)
            if reason:
                found[name] = reason.decode("utf-8", "replace")
        return found

    def memory(self):
        """How much memory this open device uses, and how much is free."""
        answers = []
        self.ask(_query_memory, (self, answers))
        return answers[0]

    cdef Stream default(self):
        # Made anew each time: if the device kept it, the two would keep each other.
        cdef Stream stream = Stream.__new__(Stream, BLANK)

        stream.device, stream.loans = self, self.default_loans
        stream.handle = weir_stream_ref(weir_stream_current(self.handle))
        return stream

    cdef Stream entered(self):
        """The stream of the innermost `with` block that is this device's, or None."""
        cdef PyObject *found
        cdef tuple streams
        cdef Py_ssize_t i

        PyContextVar_Get(entered_streams, NULL, &found)
        streams = <tuple>found
        Py_DECREF(streams)
        for i in reversed(range(len(streams))):
            if (<Stream>streams[i]).device is self:
                return streams[i]
        return None

    cdef Stream current(self):
        return self.entered() or self.default()

    @property
    def default_stream(self):
        return self.default()

    @property
    def current_stream(self):
        """The stream that blocking calls use: that of `with stream:`, or else the default one."""
        return self.current()

    def check(self):
        """Raises the reason if the device no longer works.  Never waits."""
        check(weir_device_status(self.handle))

    def abort(self):
        """The way out of a hang: fails all pending and later work with Cancelled."""
        call_begin()
        with nogil:
            weir_device_abort(self.handle)
            call_end()
        _end_loans()

    cdef int add_orphan(self, weir_stream *stream) except -1:
        cdef Fence fence = Fence.__new__(Fence, BLANK)

        while self.orphans and weir_fence_wait((<Fence>self.orphans[0]).handle, 0) != -ETIMEDOUT:
            self.orphans.popleft()
        if weir_stream_record(stream, &fence.handle) == 0:
            self.orphans.append(fence)
        return 0

    def close(self, timeout=10.0):
        """Waits for all queued work, then aborts.  Raises Timeout if that cut the work short."""
        cdef int64_t left = nanoseconds(timeout), start = now()

        try:
            self.add_orphan(weir_stream_current(self.handle))
            for address in list(self.streams):
                if address in self.streams:
                    self.add_orphan(<weir_stream *><size_t>address)
            for fence in list(self.orphans):
                if wait_status((<Fence>fence).handle, left - (now() - start)) == -ETIMEDOUT:
                    raise errors.Timeout(
                        ETIMEDOUT, f"close: work was still pending after {timeout} s")
        finally:
            self.abort()

    def __enter__(self):
        return self

    def __exit__(self, kind, value, traceback):
        if kind is None:
            self.close()
        else:
            self.abort()
