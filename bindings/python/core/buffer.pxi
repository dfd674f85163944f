# SPDX-License-Identifier: MIT
# Buffers, and their exchange with numpy and DLPack.


@cython.final
@cython.internal
@cython.no_gc
cdef class Memory:
    """A buffer of libweir.  Buffers are views of it, and it is the base of mapped arrays."""

    cdef Device device
    cdef weir_buffer *handle
    cdef bint mappable, read_only
    cdef mapping *mapped
    cdef object wrapped  # the array that it is made of
    cdef weir_fence *released  # ends when libweir has done with that array

    def __cinit__(self, Device device not None):
        self.device = device

    def __dealloc__(self):
        cdef Loans loans

        if self.mapped:
            mapping_remove(self.mapped)
        weir_buffer_unref(self.handle)
        if self.released:
            Py_INCREF(self.wrapped)  # a failure below must leak it
            loans = Loans()
            loans.add(self.wrapped, self.released)
            Py_DECREF(self.wrapped)
            loans.end_finished()

    def __getbuffer__(self, Py_buffer *view, int flags):
        cdef uint64_t size = weir_buffer_size(self.handle)
        cdef void *address

        check(weir_buffer_map(self.handle, &address))
        if size and not self.mapped and self.wrapped is None:
            self.mapped = mapping_add(address, size)
            if not self.mapped:
                raise MemoryError
        PyBuffer_FillInfo(view, self, address, size, self.read_only, flags)


def _create_buffer(Memory memory not None, uint64_t size, bytes label):
    cdef uint32_t flags = WEIR_BUFFER_MAPPABLE if memory.mappable else 0
    cdef int status

    call_begin()
    with nogil:
        status = weir_buffer_create(memory.device.handle, size, flags, &memory.handle)
        call_end()
    check(status)
    check(weir_buffer_set_label(memory.handle, c_string(label)))


cdef Buffer view_of(Memory memory, uint64_t offset, uint64_t size, tuple shape, dtype):
    cdef Buffer buffer = Buffer.__new__(Buffer, BLANK, ())

    buffer.memory, buffer.offset, buffer.nbytes = memory, offset, size
    buffer.shape, buffer.dtype = shape, dtype
    return buffer


@cython.final
@cython.no_gc
cdef class Buffer:
    """An array in a device's memory, dense and in C order.  Its contents start unspecified.

    A mappable one is in memory that the host can reach too.  Indexing the first axis gives
    a view of a part.  read() and write() block, on the device's current stream.
    """

    cdef Memory memory
    cdef readonly uint64_t offset
    cdef readonly uint64_t nbytes  # WEIR_WHOLE for a slot of any size
    cdef readonly tuple shape
    cdef readonly object dtype
    cdef object __weakref__

    def __cinit__(self, device, shape, dtype="uint8", *, bint mappable=False, label=None):
        if device is BLANK:
            return
        self.shape, self.dtype, self.nbytes = arrays.layout(shape, dtype)
        self.memory = Memory(device)
        self.memory.mappable = mappable
        self.memory.device.ask(_create_buffer, (self.memory, self.nbytes, encode(label)))

    @staticmethod
    def from_array(device, array, *, mappable=False, label=None):
        """A new buffer with a copy of a numpy array, a DLPack tensor or bytes."""
        if not isinstance(array, Buffer):
            array = arrays.view(array)
        buffer = Buffer(device, array.shape, array.dtype.newbyteorder("="), mappable=mappable,
                        label=label)
        buffer.write(array)
        return buffer

    @staticmethod
    def wrap(device, array):
        """A buffer that is the memory of a numpy array, a DLPack tensor or bytes, with no copy.

        It keeps the array alive while any work can use it.  The device needs the feature "wrap".
        """
        cdef Memory memory = Memory(device)
        cdef uint32_t flags
        cdef uint64_t size
        cdef void *address
        cdef int status

        array = arrays.in_place(arrays.view(array), False)
        shape, dtype, size = arrays.layout(array.shape, array.dtype)
        memory.wrapped, memory.mappable = pinned(array), True
        memory.read_only = not array.flags.writeable
        flags = WEIR_WRAP_READ_ONLY if memory.read_only else 0
        address = address_of(array, size)
        call_begin()
        with nogil:
            status = weir_buffer_wrap(memory.device.handle, address, size, flags,
                                      &memory.released, &memory.handle)
            call_end()
        check(status)
        return view_of(memory, 0, size, shape, dtype)

    def __repr__(self):
        return f"<weir.Buffer {self.describe()} on {self.memory.device.name!r}>"

    cdef str describe(self):
        return "of any size" if self.is_unsized() else arrays.describe(self.shape, self.dtype)

    cdef bint is_unsized(self) noexcept:
        return self.nbytes == WEIR_WHOLE

    cdef int check_sized(self) except -1:
        if self.is_unsized():
            raise ValueError("this needs a size: give the slot a shape")
        return 0

    cdef int check_like(self, Buffer other) except -1:
        if not self.is_unsized() and not other.is_unsized():
            arrays.check_like(other, self.shape, self.dtype)
        return 0

    cdef object borrow(self, source, bint writable):
        """The memory of @source as a numpy array, for a queued copy to or from this buffer."""
        self.check_sized()
        if is_dense(source, self.dtype) and source.shape == self.shape:
            if not writable or PyArray_ISWRITEABLE(<PyArrayObject *>source):
                return source
        return arrays.borrow(source, self.shape, self.dtype, writable)

    cdef weir_slice slice(self) noexcept:
        return weir_slice(self.memory.handle, self.offset, self.nbytes)

    @property
    def device(self):
        return self.memory.device

    @property
    def mappable(self):
        """Whether map() works: it was made so, and this process can reach its memory."""
        cdef void *address

        return self.memory.mappable and weir_buffer_map(self.memory.handle, &address) == 0

    def __len__(self):
        self.check_sized()
        if not self.shape:
            raise TypeError("a buffer without axes has no length")
        return self.shape[0]

    def __getitem__(self, key):
        self.check_sized()
        start, size, shape = arrays.part(self.shape, self.dtype, key)
        return view_of(self.memory, self.offset + start, size, shape, self.dtype)

    def view(self, dtype, shape=None):
        """The same bytes with another type and shape.  Without a shape it has one axis."""
        self.check_sized()
        shape, dtype = arrays.recast(self.nbytes, dtype, shape)
        return view_of(self.memory, self.offset, self.nbytes, shape, dtype)

    def map(self):
        """A numpy array in the buffer's own memory.  Order your use of it with fences."""
        cdef void *address

        if not self.memory.mappable:
            raise errors.InvalidArgument(EINVAL, "map: the buffer was not made with mappable=True")
        check(weir_buffer_map(self.memory.handle, &address))
        if not self.nbytes:
            return np.empty(self.shape, self.dtype)
        count = self.nbytes // self.dtype.itemsize
        return np.frombuffer(self.memory, self.dtype, count, self.offset).reshape(self.shape)

    def write(self, source):
        """Copies from a list, bytes, an array or a buffer of this type and shape, and waits."""
        cdef Stream stream = self.memory.device.current()

        self.check_sized()
        stream.make_room()
        if isinstance(source, Buffer):
            stream.follow((<Buffer>source).memory.device)
            stream.copy(self, source)
        elif is_dense(source, self.dtype):
            stream.write(self, source)
        else:
            stream.write(self, arrays.dense(source, self.shape, self.dtype))
        stream.finish()

    def read(self, out=None):
        """Copies to a new numpy array, or to `out`, waits, and returns that."""
        cdef Stream stream = self.memory.device.current()

        self.check_sized()
        stream.make_room()
        out = stream.read(self, out)
        stream.finish()
        return out

    cdef object export(self, copy, refusal):
        """What the buffer holds once the current stream's work is done."""
        if copy:
            return self.read()
        if not self.mappable:
            raise refusal("the buffer is not mappable, so this needs a copy: use its read()")
        self.memory.device.current().finish()
        return self.map()

    def __array__(self, dtype=None, copy=None):
        array = self.export(not self.mappable if copy is None else copy, ValueError)
        if dtype is None or array.dtype == dtype:
            return array
        if copy is False:
            raise ValueError("another type needs a copy")
        return array.astype(dtype)

    def __dlpack__(self, *, copy=None, **options):
        return self.export(copy, BufferError).__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0  # kDLCPU: what is exported is host memory
