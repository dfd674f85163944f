# SPDX-License-Identifier: MIT
# The blocking runs of an InferenceSession.  A small run takes microseconds, so all of it is here.


@cython.final
@cython.internal
@cython.no_gc
cdef class Tensor:
    """An input or an output."""

    cdef str name
    cdef bytes key
    cdef object dtype

    def __cinit__(self, port):
        self.name, self.key, self.dtype = port.name, encode(port.name), port.dtype

    cdef object accept(self, value):
        """@value as a dense array of the right type, or as a Buffer."""
        if type(value) is ndarray and value.dtype is self.dtype and value.flags.c_contiguous:
            return value
        if isinstance(value, Buffer):
            (<Buffer>value).check_sized()
            arrays.check_type(value.dtype, self.dtype, f"input {self.name!r}: ")
            return value
        return arrays.convert(value, self.dtype, f"input {self.name!r}: ")


@cython.final
@cython.internal
@cython.no_gc
cdef class Entry:
    cdef bytes key
    cdef list inputs, outputs
    cdef dict output_by_name

    def __cinit__(self, Plan plan not None, name):
        self.key = encode(name)
        self.inputs = [Tensor(port) for port in plan.inputs(name)]
        self.outputs = [Tensor(port) for port in plan.outputs(name)]
        self.output_by_name = {(<Tensor>each).name: each for each in self.outputs}

    cdef list accept(self, feed):
        cdef list values = []

        for tensor in self.inputs:
            if (<Tensor>tensor).name not in feed:
                break
            values.append((<Tensor>tensor).accept(feed[(<Tensor>tensor).name]))
        if len(values) != len(self.inputs) or len(values) != len(feed):
            raise errors.wrong_inputs(feed, [(<Tensor>each).name for each in self.inputs])
        return values

    cdef list choose(self, names):
        if names is None or len(names) == 0:
            return self.outputs
        for name in names:
            if name not in self.output_by_name:
                raise errors.unknown("output", name, self.output_by_name)
        return [self.output_by_name[name] for name in names]


@cython.final
@cython.no_gc
cdef class Runner:
    """Takes the calls of any thread through one instance, one at a time."""

    cdef Instance instance
    cdef Device device
    cdef dict entries  # by name, and the first by None too
    cdef bint has_results
    cdef object lock
    cdef unsigned long holder  # of the lock
    cdef Stream default_stream
    # In the default stream's place, so that a failed run can be cleared and harms no other work.
    cdef Stream own_stream
    cdef bint unsettled  # a call has failed or was interrupted
    cdef Fence leftover  # ends with that call's work

    def __cinit__(self, Plan plan not None):
        self.instance, self.device = Instance(plan, binding=False), plan.device
        self.entries = {name: Entry(plan, name) for name in plan.entries}
        self.entries[None] = self.entries[plan.entries[0]]
        self.has_results = "result" in [each.kind for each in plan.dimensions.values()]
        self.lock = Lock()
        self.default_stream = self.device.default()
        self.own_stream = Stream(self.device, label="session")

    cdef int acquire(self) except -1:
        cdef unsigned long me = PyThread_get_thread_ident()

        if not self.lock.acquire(False):
            if self.holder == me:
                raise RuntimeError("the session was called from inside one of its own calls")
            while not self.lock.acquire(True, SIGNAL_INTERVAL / 1e9):
                PyErr_CheckSignals()
                # Its holder may have been left behind by a fork, or stopped by the exit.
                check(weir_device_status(self.device.handle))
                if is_finalizing():
                    raise RuntimeError("the session is in use by a thread that has been stopped")
        self.holder = me
        return 0

    cdef int release(self) except -1:
        self.holder = 0
        self.lock.release()
        return 0

    cdef Stream choose_stream(self):
        cdef Stream stream = self.device.entered()

        if self.unsettled:
            if self.leftover is not None:
                self.leftover.poll_until(WEIR_FOREVER)
                self.leftover.end_loans()
            self.device.ask(_reset_stream, (self.own_stream,))
            self.unsettled, self.leftover = False, None
        if stream is None:
            self.own_stream.follow_stream(self.default_stream)
            return self.own_stream
        stream.make_room()
        return stream

    cdef int abandon(self, Stream stream, memory) except -1:
        """The call is leaving, and its work may go on."""
        self.unsettled = True
        stream.lend(memory)
        if stream.captured is None:
            self.leftover = stream.fence()
        return 0

    def run(self, entry_name, names, feed, dimensions):
        """The outputs with these names, or else all, in a list."""
        cdef Entry entry = self.entries.get(entry_name)
        cdef Stream stream

        if entry is None:
            raise errors.unknown("entry", entry_name, self.instance.plan.entries)
        outputs, values, results = entry.choose(names), entry.accept(feed), []
        self.acquire()
        try:
            stream = self.choose_stream()
            try:
                self.write_inputs(stream, entry.inputs, values, dimensions)
                self.run_entry(stream, entry, outputs, results)
            except BaseException:
                self.abandon(stream, (values, results))
                raise
        finally:
            self.release()
        return results

    cdef int write_inputs(self, Stream stream, list inputs, list values, dimensions) except -1:
        cdef weir_tensor_info tensor
        cdef weir_slice to
        cdef list shapes = [value.shape for value in values]
        cdef Buffer buffer
        cdef Py_ssize_t i

        for i in range(len(inputs)):
            self.instance.resize((<Tensor>inputs[i]).key, shapes[i])
        if dimensions:
            for name, size in dimensions.items():
                self.instance.set_dimension(name, size)
        for i in range(len(inputs)):
            self.instance.query_input((<Tensor>inputs[i]).key, shapes[i], &tensor)
            to = tensor.slice
            if type(values[i]) is Buffer:
                buffer = values[i]
                stream.follow(buffer.memory.device)
                check(weir_stream_copy(stream.handle, to.buffer, to.offset, buffer.memory.handle,
                                       buffer.offset, to.size))
            else:
                check(weir_stream_write(stream.handle, to.buffer, to.offset,
                                        address_of(values[i], to.size), to.size))
        return 0

    cdef int run_entry(self, Stream stream, Entry entry, list outputs, list results) except -1:
        cdef weir_tensor_info tensor
        cdef Run run = None
        cdef bint waited = False

        if self.has_results:
            run = self.instance.queue(stream, entry.key)
        else:
            check_plan(weir_instance_run(self.instance.handle, entry.key, stream.handle, NULL))
        for output in outputs:
            self.instance.query(WEIR_ROLE_OUTPUT, (<Tensor>output).key, &tensor)
            if waits_for_result(&tensor):
                if not waited:
                    finish_run(stream, run)
                waited = True
                run.query((<Tensor>output).key, &tensor)
            read_tensor(stream, &tensor, (<Tensor>output).dtype, results)
        return finish_run(stream, run)

    def state(self, name):
        """A copy of a state buffer."""
        cdef weir_tensor_info tensor
        cdef Stream stream
        cdef list results = []

        self.instance.query(WEIR_ROLE_STATE, encode(name), &tensor)
        self.acquire()
        try:
            stream = self.choose_stream()
            try:
                read_tensor(stream, &tensor, info.dtype(tensor.dtype), results)
                stream.finish()
            except BaseException:
                self.abandon(stream, results)
                raise
        finally:
            self.release()
        return results[0]

    def clear_state(self):
        """Zeroes all the state."""
        cdef Stream stream

        self.acquire()
        try:
            stream = self.choose_stream()
            try:
                self.instance.clear_state(stream)
                stream.finish()
            except BaseException:
                self.abandon(stream, None)
                raise
        finally:
            self.release()


cdef int read_tensor(Stream stream, const weir_tensor_info *tensor, dtype, list results) except -1:
    """Queues a copy to a new array at the end of @results."""
    cdef weir_slice source = tensor.slice

    array = empty(shape_of(tensor), dtype)
    results.append(array)
    return check(weir_stream_read(stream.handle, source.buffer, source.offset,
                                  address_of(array, source.size), source.size))


cdef int finish_run(Stream stream, Run run) except -1:
    cdef Fence fence = stream.fence()
    cdef int status = fence.poll_until(WEIR_FOREVER)

    # Of a result that does not fit, the stream knows only that a callback failed.
    if run is not None and status in (-ERANGE, -EINVAL) and weir_run_status(run.handle) == status:
        raise plan_error_of(status)
    check(status)
    return fence.end_loans()
