# SPDX-License-Identifier: MIT
# Fences, and the one loop in which the module waits for work.

# libweir's waits do not end at a signal, so Python's handlers get a turn this often.
cdef int64_t SIGNAL_INTERVAL = 50000000  # nanoseconds


cdef int wait_status(weir_fence *fence, int64_t timeout) except 1:
    """As weir_fence_wait().  Only a signal's handler raises."""
    cdef int64_t left = timeout, start = 0 if timeout == WEIR_FOREVER else now()
    cdef int status

    while True:
        call_begin()
        with nogil:
            status = weir_fence_wait(fence, min(left, SIGNAL_INTERVAL))
            call_end()
        if status != -ETIMEDOUT or left <= SIGNAL_INTERVAL:
            return status
        PyErr_CheckSignals()
        if timeout != WEIR_FOREVER:
            left = timeout - (now() - start)


@cython.final
@cython.no_gc
cdef class Fence:
    """A point in some work, which ends once, in success or with an error.

    Stream.record() gives one.  Fence() makes one for you to signal; if you drop it
    first, the work that waits for it is cancelled.  `await fence` waits in asyncio.
    """

    cdef weir_fence *handle
    cdef Loans loans  # its stream's, or None
    cdef uint64_t n_loans  # how many of those came before it
    cdef object __weakref__

    def __cinit__(self, label=None):
        if label is BLANK:
            return
        name = encode(label)
        check(weir_fence_create(&self.handle))
        check(weir_fence_set_label(self.handle, c_string(name)))

    def __dealloc__(self):
        weir_fence_unref(self.handle)

    @staticmethod
    def from_fd(file):
        """A fence that ends once a descriptor, such as a sync_file, polls readable."""
        cdef Fence fence = Fence.__new__(Fence, BLANK)

        check(weir_fence_import(PyObject_AsFileDescriptor(file), &fence.handle))
        return fence

    cdef int end_loans(self) except -1:
        if self.loans is not None:
            self.loans.end_through(self.n_loans)
        return 0

    cdef int wait_for(self, int64_t timeout) except -1:
        cdef int status = wait_status(self.handle, timeout)

        if status == 0:
            return self.end_loans()
        try:
            raise error_of(status)
        finally:
            if status != -ETIMEDOUT:
                self.end_loans()

    def wait(self, timeout=None):
        """Waits for the end.  Raises the work's error, or Timeout after that many seconds."""
        self.wait_for(nanoseconds(timeout))

    def done(self):
        """Whether it has ended, even in failure.  Never waits."""
        if weir_fence_wait(self.handle, 0) == -ETIMEDOUT:
            return False
        self.end_loans()
        return True

    def signal(self, int errno=0):
        """Ends a fence from Fence(), in success or with a number from the errno module."""
        if errno < 0:
            raise ValueError(f"errno is {errno}, not 0 or a number from the errno module")
        check(weir_fence_signal(self.handle, -errno))

    def to_fd(self):
        """A new descriptor, for you to close, that polls readable once the fence has ended."""
        cdef int fd

        check(weir_fence_fd(self.handle, &fd))
        return fd

    def __await__(self):
        from weir._asyncio import wait

        return wait(self).__await__()
