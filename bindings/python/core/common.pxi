# SPDX-License-Identifier: MIT
# Errors, strings, times and the memory of arrays.


cdef object error_of(int status):
    return errors.error(-status, <bytes>weir_last_error())


cdef int check(int status) except -1:
    if status < 0:
        raise error_of(status)
    return 0


cdef object plan_error_of(int status):
    return errors.error(-status, <bytes>weir_plan_last_error())


cdef int check_plan(int status) except -1:
    if status < 0:
        raise plan_error_of(status)
    return 0


cdef bytes without_nul(bytes text):
    if b"\0" in text:
        raise ValueError(f"{text!r} has a NUL in it")
    return text


cdef bytes encode(text):
    """None stays None."""
    if text is None:
        return None
    if not isinstance(text, str):
        raise TypeError(f"expected a str, found {type(text).__name__}")
    return without_nul(text.encode())


cdef bytes encode_path(path):
    return None if path is None else without_nul(os.fsencode(path))


cdef const char *c_string(bytes text) except? NULL:
    if text is None:
        return NULL
    return text


cdef int64_t nanoseconds(seconds) except -1:
    """None is forever."""
    cdef double value

    if seconds is None:
        return WEIR_FOREVER
    value = seconds
    if not value >= 0:
        raise ValueError(f"the timeout is {seconds}, not 0 or more seconds")
    return <int64_t>(value * 1e9) if value < 1e9 else WEIR_FOREVER


cdef int64_t now() noexcept:
    cdef timespec clock

    clock_gettime(CLOCK_MONOTONIC, &clock)
    return <int64_t>clock.tv_sec * 1000000000 + clock.tv_nsec


cdef bint is_dense(value, dtype) noexcept:
    """Whether @value is a numpy array that needs no conversion.  It may miss one."""
    return (PyArray_CheckExact(value) and PyArray_IS_C_CONTIGUOUS(<PyArrayObject *>value)
            and PyArray_DESCR(<PyArrayObject *>value) == <PyArray_Descr *>dtype)


cdef void *address_of(array, uint64_t size) except? NULL:
    """Where the @size bytes of a numpy array are, for as long as it is referenced."""
    # Another thread may have changed it since it was converted.
    if not PyArray_CheckExact(array) or not PyArray_IS_C_CONTIGUOUS(<PyArrayObject *>array):
        raise ValueError("the array is not contiguous")
    if <uint64_t>PyArray_NBYTES(<PyArrayObject *>array) != size:
        raise ValueError(f"the array has {array.nbytes} bytes, not {size}")
    return PyArray_DATA(<PyArrayObject *>array)


cdef object pinned(array):
    """What to hold so that the memory of @array stays where it is."""
    owner = array
    while True:
        if PyMemoryView_Check(owner):
            owner = owner.obj
        elif not PyArray_Check(owner):
            break
        elif PyArray_BASE(<PyArrayObject *>owner):
            owner = <object>PyArray_BASE(<PyArrayObject *>owner)
        else:
            return array
    if type(owner) is Memory or not PyObject_CheckBuffer(owner):
        return array
    # numpy.ndarray(buffer=...) does not stop its owner from closing, as a SharedMemory does when
    # it is dropped.  A memoryview does.
    return array, memoryview(owner)


@cython.final
@cython.internal
@cython.no_gc
cdef class Scratch:
    """Zeroed memory for a call's C array."""

    cdef void *data

    def __cinit__(self, size_t count, size_t size):
        self.data = calloc(count or 1, size)
        if not self.data:
            raise MemoryError

    def __dealloc__(self):
        free(self.data)
