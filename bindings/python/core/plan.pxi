# SPDX-License-Identifier: MIT
# Plans, their instances, and the runs of those.


def _open_plan(Plan plan not None, bytes path not None):
    cdef const char *c_path = path
    cdef weir_plan_opts opts
    cdef int status

    memset(&opts, 0, sizeof(opts))
    opts.size, opts.flags = sizeof(opts), WEIR_PLAN_NO_INSTANCE
    call_begin()
    with nogil:
        status = weir_plan_open(plan.device.handle, c_path, &opts, &plan.handle)
        call_end()
    check_plan(status)


@cython.final
@cython.no_gc
cdef class Plan:
    """A compiled model's kernels and weights on a device, from a plan.json or its folder.

    An InferenceSession or an Instance runs it, and any number of them can share it.
    """

    cdef weir_plan *handle
    cdef readonly Device device
    cdef readonly tuple entries
    cdef object __weakref__

    def __cinit__(self, Device device not None, path):
        cdef bytes file = without_nul(os.fsencode(path))
        cdef list names = []

        self.device = device
        if os.path.isdir(file):
            file = os.path.join(file, b"plan.json")
        threads.interruptible(_open_plan, self, file)
        while weir_plan_entry_name(self.handle, len(names)):
            names.append(weir_plan_entry_name(self.handle, len(names)).decode())
        self.entries = tuple(names)

    def __dealloc__(self):
        weir_plan_unref(self.handle)

    @property
    def dimensions(self):
        """The named sizes that may vary, with their ranges."""
        cdef const weir_dimension *dimension

        found = {}
        while True:
            dimension = weir_plan_dimension(self.handle, len(found))
            if not dimension:
                return found
            found[dimension.name.decode()] = info.Dimension(
                dimension.min, dimension.max, info.DIMENSION_KINDS[dimension.kind])

    cdef list ports(self, entry, weir_role role):
        cdef bytes key = encode(entry)
        cdef const weir_port *port
        cdef list found = []
        cdef uint32_t i

        if entry is not None and entry not in self.entries:
            raise errors.unknown("entry", entry, self.entries)
        while True:
            port = weir_plan_port(self.handle, c_string(key), role, len(found))
            if not port:
                return found
            largest = [port.shape[i] for i in range(port.rank)]
            shape = [port.axes[i].decode() if port.axes[i] else largest[i]
                     for i in range(port.rank)]
            found.append(info.port(port.name.decode(), port.dtype, shape, largest))

    def inputs(self, entry=None):
        """Describes the inputs of this entry, or of the first."""
        return self.ports(entry, WEIR_ROLE_INPUT)

    def outputs(self, entry=None):
        """Describes the outputs of this entry, or of the first."""
        return self.ports(entry, WEIR_ROLE_OUTPUT)

    def states(self):
        """Describes the buffers that are kept from run to run."""
        return self.ports(None, WEIR_ROLE_STATE)


cdef void clear_tensor(weir_tensor_info *tensor) noexcept:
    memset(tensor, 0, sizeof(weir_tensor_info))
    tensor.size = sizeof(weir_tensor_info)


cdef bint waits_for_result(const weir_tensor_info *tensor) noexcept:
    cdef uint32_t i

    for i in range(tensor.rank):
        if tensor.shape[i] == WEIR_UNKNOWN:
            return True
    return False


cdef tuple shape_of(const weir_tensor_info *tensor):
    cdef uint32_t i

    return tuple([tensor.shape[i] for i in range(tensor.rank)])


cdef Buffer buffer_of(Device device, const weir_tensor_info *tensor):
    cdef Memory memory = Memory(device)

    memory.handle = weir_buffer_ref(tensor.slice.buffer)
    return view_of(memory, tensor.slice.offset, tensor.slice.size, shape_of(tensor),
                   info.dtype(tensor.dtype))


def _create_instance(Instance instance not None, uint32_t flags):
    cdef int status

    call_begin()
    with nogil:
        status = weir_instance_create(instance.plan.handle, flags, &instance.handle)
        call_end()
    check_plan(status)


@cython.final
@cython.no_gc
cdef class Instance:
    """What the runs of a plan change: its inputs, outputs, state, shapes and scratch memory.

    run() only queues.  The runs of one instance must be ordered, by one stream or by fences.
    Without `binding`, runs are cheaper but use only the instance's own buffers.
    """

    cdef weir_instance *handle
    cdef readonly Plan plan
    cdef dict bound_shapes  # by the name of each input that is bound
    cdef object __weakref__

    def __cinit__(self, Plan plan not None, *, bint binding=True):
        self.plan, self.bound_shapes = plan, {}
        threads.interruptible(_create_instance, self, 0 if binding else WEIR_INSTANCE_NO_BINDING)

    def __dealloc__(self):
        weir_instance_unref(self.handle)

    cdef int query(self, weir_role role, bytes name, weir_tensor_info *tensor) except -1:
        clear_tensor(tensor)
        return check_plan(weir_instance_query(self.handle, role, c_string(name), tensor))

    cdef int resize(self, bytes name, tuple shape) except -1:
        cdef uint64_t sizes[WEIR_MAX_RANK]
        cdef Py_ssize_t i

        for i in range(min(len(shape), <Py_ssize_t>WEIR_MAX_RANK)):
            sizes[i] = shape[i]
        return check_plan(weir_instance_set_shape(self.handle, c_string(name), sizes, len(shape)))

    cdef int query_input(self, bytes name, tuple shape, weir_tensor_info *tensor) except -1:
        """Inputs that share a dimension change together, so one may have lost its @shape."""
        cdef uint32_t i

        self.query(WEIR_ROLE_INPUT, name, tensor)
        for i in range(tensor.rank):
            if tensor.shape[i] != <uint64_t>shape[i]:
                raise errors.InvalidArgument(
                    EINVAL, f"input {name.decode()!r} has the shape {list(shape)}, but the other "
                    f"inputs and dimensions make it {list(shape_of(tensor))}")
        return 0

    def set_dimension(self, name, value):
        """Sets a named size for the next runs."""
        key = encode(name)
        check_plan(weir_instance_set_dimension(self.handle, c_string(key), arrays.index(value)))

    def set_shape(self, name, shape):
        """Sets the dimensions that give an input this shape."""
        self.resize(encode(name), arrays.sizes(shape))

    cdef int bind(self, weir_role role, name, Buffer buffer) except -1:
        cdef bytes key = encode(name)
        cdef weir_slice memory

        if buffer is None:
            return check_plan(weir_instance_bind(self.handle, role, c_string(key), NULL))
        # Holding another device's buffer, the instance could come to have its last handle.
        if buffer.memory.device is not self.plan.device:
            raise ValueError(f"the buffer for {name!r} is on another device than the plan")
        for entry in self.plan.entries:
            for port in self.plan.ports(entry, role):
                if port.name == name:
                    arrays.check_type(buffer.dtype, port.dtype, f"{name!r}: ")
        if role == WEIR_ROLE_INPUT:
            self.resize(key, buffer.shape)
        memory = buffer.slice()
        return check_plan(weir_instance_bind(self.handle, role, c_string(key), &memory))

    def bind_input(self, name, Buffer buffer):
        """Makes a buffer an input, and sets that input's shape.  None undoes the binding."""
        self.bind(WEIR_ROLE_INPUT, name, buffer)
        if buffer is None:
            self.bound_shapes.pop(encode(name), None)
        else:
            self.bound_shapes[encode(name)] = buffer.shape

    def bind_output(self, name, Buffer buffer):
        """Makes a buffer, or the start of a larger one, an output.  None undoes the binding."""
        self.bind(WEIR_ROLE_OUTPUT, name, buffer)

    cdef Buffer find(self, weir_role role, name):
        cdef weir_tensor_info tensor

        self.query(role, encode(name), &tensor)
        if waits_for_result(&tensor):
            raise ValueError(f"the shape of {name!r} depends on a result: use Run.output()")
        return buffer_of(self.plan.device, &tensor)

    def input(self, name):
        """The buffer of an input, at the shape of the next run."""
        return self.find(WEIR_ROLE_INPUT, name)

    def output(self, name):
        """The buffer of an output, at the shape of the next run."""
        return self.find(WEIR_ROLE_OUTPUT, name)

    def state(self, name):
        """One of the buffers that are kept from run to run."""
        return self.find(WEIR_ROLE_STATE, name)

    def clear_state(self, Stream stream not None):
        """Queues the zeroing of all the state."""
        check_plan(weir_instance_clear_state(self.handle, stream.handle))

    cdef Run queue(self, Stream stream, bytes entry):
        cdef Run run = Run.__new__(Run, self.plan.device)

        check_plan(weir_instance_run(self.handle, c_string(entry), stream.handle, &run.handle))
        return run

    def run(self, Stream stream not None, entry=None):
        """Queues one run of this entry, or of the first."""
        cdef weir_tensor_info tensor
        cdef bytes key = encode(entry)
        cdef const weir_port *port
        cdef size_t i = 0

        while self.bound_shapes:
            port = weir_plan_port(self.plan.handle, c_string(key), WEIR_ROLE_INPUT, i)
            if not port:
                break
            shape = self.bound_shapes.get(<bytes>port.name)
            if shape is not None:
                self.query_input(port.name, shape, &tensor)
            i += 1
        return self.queue(stream, key)


@cython.final
@cython.no_gc
cdef class Run:
    """What Instance.run() queued.  Sizes that it computes are known after a later fence."""

    cdef weir_run *handle
    cdef Device device
    cdef object __weakref__

    def __cinit__(self, Device device not None):
        self.device = device

    def __dealloc__(self):
        weir_run_unref(self.handle)

    cdef int query(self, bytes name, weir_tensor_info *tensor) except -1:
        clear_tensor(tensor)
        return check_plan(weir_run_query(self.handle, WEIR_ROLE_OUTPUT, c_string(name), tensor))

    def output(self, name):
        """The buffer of an output, at the shape that this run gave it."""
        cdef weir_tensor_info tensor

        self.query(encode(name), &tensor)
        return buffer_of(self.device, &tensor)

    def dimension(self, name):
        """The value that a dimension has in this run."""
        cdef bytes key = encode(name)
        cdef int64_t value

        check_plan(weir_run_dimension(self.handle, c_string(key), &value))
        return value
